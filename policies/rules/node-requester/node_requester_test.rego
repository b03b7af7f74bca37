package csrgate.rules.node_requester_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.node_requester

test_deny_on_a_serving_request[name] if {
	some name, case in {
		"the node asks": {"want": []},
		"another node asks": {
			"input": {"requester": {"username": "system:node:worker-2"}},
			"want": [`"system:node:worker-2" is not`],
		},
		"the name comes without the group": {"input": {"requester": {"groups": []}}, "want": ["system:nodes"]},
		"a bootstrapper asks": {
			"input": {"requester": {"username": "token", "groups": ["system:bootstrappers"]}},
			"want": [`"token" is not`],
		},
	}

	messages := node_requester.deny with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}

test_deny_on_a_join[name] if {
	some name, case in {
		"a bootstrapper asks": {"want": []},
		"the node asks": {
			"input": {"requester": {"username": "system:node:worker-1", "groups": ["system:nodes"]}},
			"want": [],
		},
		"a stranger asks": {"input": {"requester": {"groups": []}}, "want": ["nodes.bootstrappers"]},
		"a listed user asks": {
			"input": {"requester": {"username": "kubelet", "groups": []}},
			"settings": {"nodes": {"bootstrappers": {"users": ["kubelet"]}}},
			"want": [],
		},
		"the bootstrapper is another node": {
			"input": {"requester": {"username": "system:node:worker-2"}},
			"want": ["no other node"],
		},
	}

	messages := node_requester.deny with input as fixtures.join(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
