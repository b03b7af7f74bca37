package csrgate.rules.reserved_identity_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.reserved_identity

_approvers := {"signers": {"a.io/*": {"approvers": {"users": ["carol"], "groups": ["ops"]}}, "b.io/c": {}}}

test_deny_on_a_client_request[name] if {
	some name, case in {
		"an ordinary identity": {"settings": _approvers, "want": []},
		"names that only look reserved": {
			"request": {"commonName": "systems:a", "organizations": ["my:system:masters"]},
			"want": [],
		},
		"a reserved common name": {
			"request": {"commonName": "system:kube-scheduler"},
			"want": [`common name "system:kube-scheduler"`],
		},
		"one that is not the last": {"request": {"commonNames": ["kubeadm:a", "bob"]}, "want": ["kubeadm:a"]},
		"reserved groups": {
			"request": {"organizations": ["system:a", "kubeadm:b", "csrgate:outage"]},
			"want": ["system:a", "kubeadm:b", "csrgate:outage"],
		},
		"space hides nothing": {
			"request": {"commonName": "front-proxy-client ", "organizations": [" system:masters"]},
			"want": ["front-proxy-client", "system:masters"],
		},
		"a client of the control plane": {
			"request": {"commonName": "kube-apiserver-kubelet-client"},
			"want": ["the control plane"],
		},
		"a bootstrapper": {
			"settings": {"nodes": {"bootstrappers": {"users": ["bob"], "groups": ["developers"]}}},
			"want": [`"bob" is reserved for nodes.bootstrappers`, "developers"],
		},
		"an approver of any signer": {
			"request": {"commonName": "carol", "organizations": ["ops"]},
			"settings": _approvers,
			"want": [`"carol" is reserved for signers["a.io/*"]`, `"ops"`],
		},
	}

	messages := reserved_identity.deny with input as fixtures.client(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
