package csrgate.rules.approver_allowed_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.approver_allowed

test_deny_on_a_client_request[name] if {
	some name, case in {
		"the signer has no entry": {"want": []},
		"the entry names no approvers": {"input": {"signerSettings": {}}, "want": []},
		"the approver is listed": {
			"input": {"signerSettings": {"approvers": {"users": ["alice"], "groups": []}}},
			"want": [],
		},
		"the approver's group is listed": {
			"input": {"signerSettings": {"approvers": {"users": [], "groups": ["ops"]}}},
			"want": [],
		},
		"only the requester is listed": {
			"input": {"signerSettings": {"approvers": {"users": ["bob"], "groups": []}}},
			"want": [`the approver "alice"`],
		},
		"empty lists allow nobody": {
			"input": {"signerSettings": {"approvers": {"users": [], "groups": []}}},
			"want": [".approvers"],
		},
	}

	messages := approver_allowed.deny with input as fixtures.client(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
