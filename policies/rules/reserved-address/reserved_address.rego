# METADATA
# title: No node serves the cluster's own addresses
# description: >-
#   Denies wildcards, `localhost`, loopback and unspecified IPs, `kubernetes[.default…]`, `*.svc` and `*.svc.*`, the
#   Service ranges and `reservedNames`. Denies the API server's addresses too, unless the Node is control-plane or its
#   entry in `nodes.inventory` lists them.
# custom:
#   signers: [kubernetes.io/kubelet-serving]
#   lookBack: true
package csrgate.rules.reserved_address

import data.csrgate.common

deny contains _reserved(name, "a wildcard, or a name of the local host or of a Service") if {
	some name in input.addresses.names
	regex.match(`\*|(^|\.)localhost$|^kubernetes(\.default(\..*)?)?$|\.svc(\.|$)`, name)
}

deny contains _reserved(ip, "a loopback or unspecified address") if {
	strings.any_prefix_match(input.addresses.ips, ["127.", "0.", "::"])
	some ip in input.addresses.ips
	regex.match(`^(127\..*|::1|0\.0\.0\.0|::)$`, ip)
}

deny contains _reserved(ip, sprintf("in the Service range %s", [cidr])) if {
	input.cluster.serviceRanges[0]
	some cidr in input.cluster.serviceRanges
	some ip in input.addresses.ips
	net.cidr_contains(cidr, ip)
}

deny contains sprintf("%q is in reservedNames", [address]) if {
	data.settings.reservedNames[0]
	some address in array.concat(input.addresses.names, input.addresses.ips)
	common.listed(address, data.settings.reservedNames)
}

deny contains message if {
	input.cluster.apiServer[0]
	not common.control_plane
	some address in input.cluster.apiServer
	address in array.concat(input.addresses.names, input.addresses.ips)
	not common.in_inventory(address)
	message := sprintf(
		"%q is an address of the API server: want a control-plane Node, or the address in its entry of nodes.inventory",
		[address],
	)
}

_reserved(address, kind) := sprintf("%q is %s, which only an entry of exceptions can allow a node", [address, kind])
