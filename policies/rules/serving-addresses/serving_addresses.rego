# METADATA
# title: Nodes serve only their own addresses
# description: Denies a SAN that is not the node's name, reported by its Node, or in its record. A subset is fine.
# custom:
#   signers: [kubernetes.io/kubelet-serving]
package csrgate.rules.serving_addresses

deny contains message if {
	input.node.unreported[0]
	some address in input.node.unreported
	address != input.node.name
	not _recorded(address)
	message := sprintf(
		"%q is not the name of Node %q, nor in its status.addresses, its Machine or its entry in nodes.inventory",
		[address, input.node.name],
	)
}

_recorded(address) if {
	some record in input.node.records
	address in record.addresses
}
