# METADATA
# title: Node certificates name one node and nothing else
# description: >-
#   Denies anything but one common name `system:node:NAME`, with a valid name that matches `nodes.namePattern`, and the
#   one organization `system:nodes`. A client certificate has no SAN; a serving one has DNS or IP SANs and no others.
# custom:
#   signers: [kubernetes.io/kube-apiserver-client-kubelet, kubernetes.io/kubelet-serving]
package csrgate.rules.node_subject

import data.csrgate.common

deny contains message if {
	count(input.request.commonNames) > 1
	message := sprintf("the common names are %s, want only one", [common.quoted(input.request.commonNames)])
}

deny contains message if {
	not _valid_name
	message := sprintf(`the common name %q is not "system:node:" and a valid node name`, [input.request.commonName])
}

deny contains message if {
	data.settings.nodes.namePattern != ""
	not common.name_matches_pattern
	message := sprintf(
		"the node name %q does not match %q (nodes.namePattern)",
		[input.node.name, data.settings.nodes.namePattern],
	)
}

deny contains message if {
	input.request.organizations != ["system:nodes"]
	message := sprintf(`the organizations are %s, want only "system:nodes"`, [common.quoted(input.request.organizations)])
}

deny contains sprintf("the SAN %q has no place in a node's client certificate", [address]) if {
	input.judgedAs == "kubernetes.io/kube-apiserver-client-kubelet"
	some address in common.requested
}

deny contains "the request has no DNS or IP SAN, want at least one" if {
	input.judgedAs == "kubernetes.io/kubelet-serving"
	input.request.dnsNames == []
	input.request.ipAddresses == []
}

deny contains sprintf("the SAN %q is neither a DNS name nor an IP", [san]) if some san in common.other_sans

_valid_name if {
	count(input.node.name) <= 253
	regex.match(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`, input.node.name)
}
