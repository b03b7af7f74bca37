package csrgate.rules.two_people_test

import data.csrgate.rules.two_people

test_a_missing_setting_refuses_both if {
	users := {"requester": {"username": "bob", "groups": ["a"]}, "approver": {"username": "alice", "groups": ["a"]}}
	count(two_people.deny) == 2 with input as users with data.settings.custom as {}
}
