# METADATA
# title: Nodes are on record
# description: Denies a node that has neither an entry in `nodes.inventory` nor a Machine.
# custom:
#   default: "off"
#   signers: [kubernetes.io/kube-apiserver-client-kubelet, kubernetes.io/kubelet-serving]
package csrgate.rules.node_listed

deny contains message if {
	input.node.records == []
	message := sprintf("the node %q has neither a Machine nor an entry in nodes.inventory", [input.node.name])
}
