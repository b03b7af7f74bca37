# METADATA
# title: No node serves another's address
# description: >-
#   Denies a SAN that is the name or an address of another Ready Node, or in another node's entry of `nodes.inventory`,
#   unless it is in this node's entry or in `nodes.sharedAddresses`.
# custom:
#   signers: [kubernetes.io/kubelet-serving]
package csrgate.rules.address_conflict

import data.csrgate.common

deny contains message if {
	input.node.claims[0]
	some claim in common.contested
	claim.address in array.concat(input.addresses.names, input.addresses.ips)
	message := sprintf(
		"%q belongs to %s: if it is this node's, list it in nodes.inventory, or if shared, in nodes.sharedAddresses",
		[claim.address, _owner(claim)],
	)
}

_owner(claim) := sprintf("the Ready Node %q", [claim.node]) if claim.ready

_owner(claim) := sprintf("%q by nodes.inventory", [claim.node]) if claim.source == "inventory"
