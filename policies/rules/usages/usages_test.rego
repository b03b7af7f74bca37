package csrgate.rules.usages_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.usages

test_deny_on_a_client_request[name] if {
	some name, case in {
		"all three usages": {
			"input": {"usages": ["client auth", "key encipherment", "digital signature"]},
			"want": [],
		},
		"the signer's own alone": {"input": {"usages": ["client auth"]}, "want": []},
		"none": {"input": {"usages": []}, "want": [`"client auth" is missing`]},
		"one more": {"input": {"usages": ["client auth", "server auth"]}, "want": [`"server auth" is not`]},
	}

	messages := usages.deny with input as fixtures.client(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}

test_deny_on_a_serving_request[name] if {
	some name, case in {
		"an ordinary request": {"want": []},
		"the usage of a client": {
			"input": {"usages": ["client auth"]},
			"want": [`"client auth" is not`, `"server auth" is missing`],
		},
	}

	messages := usages.deny with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
