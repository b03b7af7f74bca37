package csrgate.rules.node_listed_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.node_listed

test_deny_on_a_serving_request[name] if {
	some name, case in {
		"a Node is no record": {"want": [`"worker-1" has neither`]},
		"it has an entry": {"node": {"records": [fixtures.entry([])]}, "want": []},
		"it has a Machine": {"node": {"records": [fixtures.machine({})]}, "want": []},
	}

	messages := node_listed.deny with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
