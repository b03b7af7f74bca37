package csrgate.rules.signer_known_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.signer_known

test_deny_on_a_client_request[name] if {
	some name, case in {
		"the client signer": {"want": []},
		"the node client signer": {"input": {"signer": "kubernetes.io/kube-apiserver-client-kubelet"}, "want": []},
		"the serving signer": {"input": {"signer": "kubernetes.io/kubelet-serving"}, "want": []},
		"a signer with an empty entry": {"input": {"signer": "example.com/a", "signerSettings": {}}, "want": []},
		"an invented one under kubernetes.io": {
			"input": {"signer": "kubernetes.io/mine"},
			"want": [`"kubernetes.io/mine"`],
		},
	}

	messages := signer_known.deny with input as fixtures.client(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
