# METADATA
# title: Client certificates name their requester
# description: >-
#   Denies a client certificate for anyone but the user who asks. Controllers that ask for others, as OpenShift's do,
#   need an entry in `exceptions`.
# custom:
#   signers: [kubernetes.io/kube-apiserver-client]
package csrgate.rules.own_name

deny contains message if {
	input.request.commonName != input.requester.username
	message := sprintf("%q asks for a certificate for %q", [input.requester.username, input.request.commonName])
}
