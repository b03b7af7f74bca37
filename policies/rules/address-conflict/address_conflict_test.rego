package csrgate.rules.address_conflict_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.address_conflict

test_deny_on_a_serving_request[name] if {
	some name, case in {
		"nobody else claims the address": {"want": []},
		"another Ready Node claims it": {
			"node": {"claims": [fixtures.claim("node", true)]},
			"want": [`"10.0.0.11" belongs to the Ready Node "worker-2"`],
		},
		"another node's entry has it": {
			"node": {"claims": [fixtures.claim("inventory", false)]},
			"want": [`"worker-2" by nodes.inventory`],
		},
		"the other Node is not Ready": {"node": {"claims": [fixtures.claim("node", false)]}, "want": []},
		"this node's entry outweighs the claim": {
			"node": {"claims": [fixtures.claim("node", true)], "records": [fixtures.entry(["10.0.0.11"])]},
			"want": [],
		},
		"a Machine does not outweigh it": {
			"node": {"claims": [fixtures.claim("node", true)], "records": [fixtures.machine({})]},
			"want": ["belongs to"],
		},
		"it is in a shared range": {
			"node": {"claims": [fixtures.claim("node", true)]},
			"settings": {"nodes": {"sharedAddresses": ["10.0.0.0/28"]}},
			"want": [],
		},
		"an exception lists it": {
			"node": {"claims": [fixtures.claim("node", true)]},
			"input": {"addresses": {"ips": []}},
			"want": [],
		},
	}

	messages := address_conflict.deny with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
