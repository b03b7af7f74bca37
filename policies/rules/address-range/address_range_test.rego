package csrgate.rules.address_range_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.address_range

test_deny_on_a_serving_request[name] if {
	some name, case in {
		"nothing is declared": {"request": {"dnsNames": ["a.example.org"]}, "want": []},
		"the IP is in the second range": {
			"settings": {"nodes": {"addressRanges": ["fd00::/8", "10.0.0.0/24"]}},
			"want": [],
		},
		"the IP is outside": {
			"settings": {"nodes": {"addressRanges": ["10.0.1.0/24"]}},
			"want": [`"10.0.0.11" is outside ["10.0.1.0/24"]`],
		},
		"an IPv6 range holds no IPv4 address": {
			"settings": {"nodes": {"addressRanges": ["::/0"]}},
			"want": ["nodes.addressRanges"],
		},
		"names are under a domain, or undotted": {
			"request": {"dnsNames": ["a", "a.b.example.com", "example.com"]},
			"settings": {"nodes": {"domains": ["example.com"]}},
			"want": [],
		},
		"a domain matches on whole labels": {
			"request": {"dnsNames": ["a.badexample.com", "example.com.org"]},
			"settings": {"nodes": {"domains": ["example.com"]}},
			"want": [`"a.badexample.com" is outside`, "nodes.domains"],
		},
		"an exception lists the IP": {
			"input": {"addresses": {"ips": []}},
			"settings": {"nodes": {"addressRanges": ["10.0.1.0/24"]}},
			"want": [],
		},
	}

	messages := address_range.deny with input as fixtures.serving(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
