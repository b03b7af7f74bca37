# METADATA
# title: Only a signer's approvers approve
# description: Where the signer has `approvers`, denies any other approver.
package csrgate.rules.approver_allowed

import data.csrgate.common

deny contains message if {
	approvers := input.signerSettings.approvers
	not common.among(input.approver, approvers)
	message := sprintf(
		"the approver %q is not among the users %s or in the groups %s (signers[%q].approvers)",
		[input.approver.username, common.quoted(approvers.users), common.quoted(approvers.groups), input.signer],
	)
}
