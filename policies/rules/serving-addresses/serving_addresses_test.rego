package csrgate.rules.serving_addresses_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.serving_addresses

test_deny_on_a_serving_request[name] if {
	some name, case in {
		"the node's name and a reported IP": {"want": []},
		"a subset": {"node": {"object": {"addresses": ["10.0.0.11", "10.0.0.12"]}}, "want": []},
		"addresses that nobody reports": {
			"request": {"dnsNames": ["worker-10"], "ipAddresses": ["10.0.0.1"]},
			"want": [`"worker-10"`, `"10.0.0.1"`],
		},
		"a record has the IP": {"node": {"object": {"addresses": []}, "records": [fixtures.machine({})]}, "want": []},
		"there is no Node": {"without": ["node/object"], "want": [`"10.0.0.11"`]},
		"an exception lists the IP": {
			"node": {"object": {"addresses": []}},
			"input": {"addresses": {"ips": []}},
			"want": [],
		},
	}

	messages := serving_addresses.deny with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
