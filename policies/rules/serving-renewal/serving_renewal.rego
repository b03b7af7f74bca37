# METADATA
# title: The kubelet's current certificate vouches for the next
# description: >-
#   Approves a request if the kubelet already serves an unexpired certificate of the cluster's signer with that subject
#   and all these names. Needs a cluster.
# custom:
#   signers: [kubernetes.io/kubelet-serving]
package csrgate.rules.serving_renewal

import data.csrgate.common

approve contains "the kubelet already serves a certificate of the cluster's signer for these addresses" if {
	common.uncontested_serving_request
	_same_subject
	_new_addresses == set()
}

awaits contains sprintf("a current certificate for this node, not for %q", [input.servedCertificate.commonName]) if {
	not _same_subject
}

awaits contains sprintf("%s in the kubelet's current certificate", [common.quoted(_new_addresses)]) if {
	_same_subject
	_new_addresses != set()
}

_same_subject if {
	input.servedCertificate.commonName == input.request.commonName
	sort(input.servedCertificate.organizations) == sort(input.request.organizations)
}

# A name vouches for no IP of the same spelling, nor the reverse.
_new_addresses contains name if {
	some name in input.request.dnsNames
	not name in input.servedCertificate.dnsNames
}

_new_addresses contains ip if {
	some ip in input.request.ipAddresses
	not ip in input.servedCertificate.ipAddresses
}
