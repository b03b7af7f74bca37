package csrgate.rules.serving_addresses_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.serving_addresses

test_deny_on_a_serving_request[name] if {
	some name, case in {
		"every address is reported": {"want": []},
		"the node's name is not reported": {"node": {"unreported": ["worker-1"]}, "want": []},
		"addresses that nobody reports": {
			"node": {"unreported": ["worker-10", "10.0.0.1"]},
			"want": [`"worker-10"`, `"10.0.0.1"`],
		},
		"a record has the IP": {"node": {"unreported": ["10.0.0.11"], "records": [fixtures.machine({})]}, "want": []},
		"a record has another IP": {
			"node": {"unreported": ["10.0.0.12"], "records": [fixtures.machine({})]},
			"want": [`"10.0.0.12"`],
		},
	}

	messages := serving_addresses.deny with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
