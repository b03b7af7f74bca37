# METADATA
# title: Nobody approves their own request
# description: Denies an approver who is the requester.
# custom:
#   default: "off"
package csrgate.rules.self_approval

deny contains message if {
	input.approver.username == input.requester.username
	message := sprintf(
		"%q filed this request, so someone else must approve it, unless an entry of exceptions allows it",
		[input.approver.username],
	)
}
