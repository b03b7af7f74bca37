package csrgate.rules.serving_renewal_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.serving_renewal

_current := {
	"commonName": "system:node:worker-1",
	"organizations": ["system:nodes"],
	"dnsNames": ["worker-1"],
	"ipAddresses": ["10.0.0.11"],
}

_served(changes) := {"servedCertificate": object.union(_current, changes)}

test_approve_on_a_serving_request[name] if {
	some name, case in {
		"the kubelet was not asked": {"want": []},
		"it serves the same": {"input": _served({}), "want": ["already serves"]},
		"it serves more": {"input": _served({"dnsNames": ["a", "worker-1"]}), "want": ["already serves"]},
		"it serves another node's certificate": {
			"input": _served({"commonName": "system:node:worker-2"}),
			"want": [],
		},
		"it serves another organization's": {"input": _served({"organizations": []}), "want": []},
		"the name is new": {"input": _served({"dnsNames": []}), "want": []},
		"it has the IP only as a name": {
			"input": _served({"dnsNames": ["worker-1", "10.0.0.11"], "ipAddresses": []}),
			"want": [],
		},
		"a Node that is down claims the IP": {
			"input": _served({}),
			"node": {"claims": [fixtures.claim("node", false)]},
			"want": [],
		},
	}

	messages := serving_renewal.approve with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}

test_awaits_on_a_serving_request[name] if {
	some name, case in {
		"the kubelet was not asked": {"want": []},
		"it serves another node's certificate": {
			"input": _served({"commonName": "other"}),
			"want": [`not for "other"`],
		},
		"the name is new": {"input": _served({"dnsNames": []}), "want": [`["worker-1"] in the kubelet's`]},
	}

	messages := serving_renewal.awaits with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
