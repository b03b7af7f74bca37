# METADATA
# title: One person asks and another approves
# description: >-
#   Denies unless requester and approver are different users, both in `custom.twoPeople.group`. Without the group, one
#   person could ask with a service account's token and approve as themselves.
# custom:
#   signers: [clusterissuers.cert-manager.io/production]
package csrgate.rules.two_people

default _group := ""

_group := data.settings.custom.twoPeople.group

deny contains sprintf("%q filed this request, so someone else must approve it", [input.approver.username]) if {
	input.approver.username == input.requester.username
}

deny contains message if {
	some role, user in {"requester": input.requester, "approver": input.approver}
	not _person(user)
	message := sprintf("the %s %q is not a person in the group %q (custom.twoPeople.group)", [role, user.username, _group])
}

_person(user) if {
	_group in user.groups
	not startswith(user.username, "system:")
}
