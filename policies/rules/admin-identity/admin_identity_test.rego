package csrgate.rules.admin_identity_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.admin_identity

test_deny_on_a_client_request[name] if {
	some name, case in {
		"nobody was asked": {"want": []},
		"the identity is no administrator": {"input": {"admin": false}, "want": []},
		"the identity is an administrator": {
			"input": {"admin": true},
			"want": [`"bob" in the groups ["developers"]`],
		},
	}

	messages := admin_identity.deny with input as fixtures.client(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
