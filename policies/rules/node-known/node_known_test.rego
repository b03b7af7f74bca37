package csrgate.rules.node_known_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.node_known

test_deny_on_a_serving_request[name] if {
	some name, case in {
		"the Node exists": {"want": []},
		"the Node is not Ready": {"node": {"object": {"ready": false}}, "want": []},
		"a record is no Node": {
			"node": {"exists": false, "records": [fixtures.entry([])]},
			"want": [`no Node "worker-1"`],
		},
	}

	messages := node_known.deny with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
