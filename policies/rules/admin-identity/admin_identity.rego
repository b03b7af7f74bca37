# METADATA
# title: Client certificates make no cluster administrator
# description: Denies a user and groups that the cluster would allow every verb on every resource. Needs a cluster.
# custom:
#   signers: [kubernetes.io/kube-apiserver-client]
package csrgate.rules.admin_identity

import data.csrgate.common

deny contains message if {
	input.admin == true
	message := sprintf(
		"the user %q in the groups %s would be a cluster administrator, which only an entry of exceptions can allow",
		[input.request.commonName, common.quoted(input.request.organizations)],
	)
}
