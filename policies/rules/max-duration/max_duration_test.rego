package csrgate.rules.max_duration_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.max_duration

test_deny_on_a_client_request[name] if {
	some name, case in {
		"there is no limit": {"input": {"durationSeconds": 999999999}, "want": []},
		"the entry has no limit": {"input": {"signerSettings": {}}, "want": []},
		"the duration is at the limit": {
			"input": {"durationSeconds": 3600, "signerSettings": {"maxDurationSeconds": 3600}},
			"want": [],
		},
		"it is a second over": {
			"input": {"durationSeconds": 3601, "signerSettings": {"maxDurationSeconds": 3600}},
			"want": ["3601 s, want at most 3600 s"],
		},
		"none is stated": {
			"input": {"signerSettings": {"maxDurationSeconds": 3600}},
			"want": ["no duration is stated"],
		},
	}

	messages := max_duration.deny with input as fixtures.client(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}

test_deny_on_a_serving_request[name] if {
	some name, case in {
		"a kubelet states none": {"input": {"signerSettings": {"maxDurationSeconds": 3600}}, "want": []},
		"a kubelet states too much": {
			"input": {"durationSeconds": 3601, "signerSettings": {"maxDurationSeconds": 3600}},
			"want": ["maxDuration"],
		},
	}

	messages := max_duration.deny with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}

test_deny_on_a_join[name] if {
	some name, case in {
		"a kubelet states none": {"input": {"signerSettings": {"maxDurationSeconds": 3600}}, "want": []},
		"a kubelet states less": {
			"input": {"durationSeconds": 600, "signerSettings": {"maxDurationSeconds": 3600}},
			"want": [],
		},
	}

	messages := max_duration.deny with input as fixtures.join(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
