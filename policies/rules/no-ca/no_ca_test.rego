package csrgate.rules.no_ca_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.no_ca

test_deny_on_a_client_request[name] if {
	some name, case in {
		"an ordinary request": {"want": []},
		"basic constraints": {"request": {"isCA": true}, "want": ["basic constraints"]},
		"the usages of the CSR": {
			"input": {"usages": ["cert sign", "crl sign"]},
			"want": [`"cert sign"`, `"crl sign"`],
		},
		"the usages in the request": {"request": {"keyUsages": ["cert sign"]}, "want": [`"cert sign"`]},
		"the annotation, in any case": {
			"input": {"annotations": {"experimental.cert-manager.io/request-is-ca": "True"}},
			"want": ["request-is-ca"],
		},
		"the annotation says no": {
			"input": {"annotations": {"experimental.cert-manager.io/request-is-ca": "false"}},
			"want": [],
		},
	}

	messages := no_ca.deny with input as fixtures.client(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
