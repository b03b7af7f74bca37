package csrgate.rules.self_approval_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.self_approval

test_deny_on_a_client_request[name] if {
	some name, case in {
		"someone else approves": {"want": []},
		"the requester approves": {"input": {"approver": {"username": "bob"}}, "want": [`"bob" filed this request`]},
	}

	messages := self_approval.deny with input as fixtures.client(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
