package csrgate.rules.node_subject_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.node_subject

test_deny_on_a_join[name] if {
	some name, case in {
		"an ordinary join": {"want": []},
		"two common names": {
			"request": {"commonNames": ["admin", "system:node:worker-1"]},
			"want": ["want only one"],
		},
		"a name that no Node could have": {"node": {"validName": false}, "want": ["valid node name"]},
		"the pattern matches": {"settings": {"nodes": {"namePattern": `worker-\d`}}, "want": []},
		"one branch of the pattern matches only a part": {
			"settings": {"nodes": {"namePattern": "worker|1"}},
			"want": ["nodes.namePattern"],
		},
		"no organization": {"request": {"organizations": []}, "want": ["the organizations are []"]},
		"a second organization": {
			"request": {"organizations": ["system:nodes", "ops"]},
			"want": [`["ops", "system:nodes"]`],
		},
		"addresses": {
			"request": {"dnsNames": ["a"], "ipAddresses": ["10.0.0.11"]},
			"want": [`"a" has no place`, `"10.0.0.11" has no place`],
		},
	}

	messages := node_subject.deny with input as fixtures.join(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}

test_deny_on_a_serving_request[name] if {
	some name, case in {
		"an ordinary request": {"want": []},
		"a name alone": {"request": {"ipAddresses": []}, "want": []},
		"an IP alone": {"request": {"dnsNames": []}, "want": []},
		"no SAN": {"request": {"dnsNames": [], "ipAddresses": []}, "want": ["no DNS or IP SAN"]},
		"other forms": {
			"request": {"uris": ["a://b"], "emailAddresses": ["a@b"], "otherNames": ["x400Address"]},
			"want": ["a://b", "a@b", "x400Address"],
		},
	}

	messages := node_subject.deny with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
