# METADATA
# title: The declared ranges vouch for the node
# description: >-
#   Where both `nodes.addressRanges` and `nodes.namePattern` are set, approves a request that has an IP, has all IPs in
#   the ranges, and has no DNS name but the node's first label, alone or directly under one of `nodes.domains`.
# custom:
#   signers: [kubernetes.io/kubelet-serving]
package csrgate.rules.node_in_range

import data.csrgate.common
import data.settings.nodes

approve contains "the name matches nodes.namePattern and every IP is in nodes.addressRanges" if {
	_configured
	common.name_matches_pattern
	common.uncontested_serving_request
	input.request.ipAddresses != []
	every ip in input.request.ipAddresses {
		common.listed(ip, nodes.addressRanges)
	}
	every name in input.request.dnsNames {
		name in _own_names
	}
}

awaits contains "the settings nodes.addressRanges and nodes.namePattern" if not _configured

awaits contains "a request with an IP" if {
	_configured
	input.request.ipAddresses == []
}

awaits contains sprintf("a request without %q, which is none of %s", [name, common.quoted(_own_names)]) if {
	_configured
	some name in input.request.dnsNames
	not name in _own_names
}

_configured if {
	nodes.addressRanges != []
	nodes.namePattern != ""
}

_first_label := split(input.node.name, ".")[0]

_own_names contains _first_label

_own_names contains concat(".", [_first_label, domain]) if some domain in nodes.domains
