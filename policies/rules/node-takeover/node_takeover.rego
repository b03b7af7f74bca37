# METADATA
# title: Nobody takes over a Node that exists
# description: >-
#   Denies anyone but the node itself the identity of a Node that exists, unless `nodes.rejoin` allows it. By default
#   that is once the Node has not been Ready for 10 minutes, and never for a control-plane Node.
# custom:
#   signers: [kubernetes.io/kube-apiserver-client-kubelet]
package csrgate.rules.node_takeover

import data.csrgate.common

_ten_minutes := 600000000000

deny contains message if {
	input.node.object
	not common.requester_is_the_node
	not _may_rejoin
	message := sprintf(
		"%q asks for the identity of Node %q, which %s: to rejoin it, delete the Node first or change nodes.rejoin (%s)",
		[input.requester.username, input.node.name, _state, data.settings.nodes.rejoin],
	)
}

_may_rejoin if data.settings.nodes.rejoin == "always"

_may_rejoin if {
	data.settings.nodes.rejoin == "whenNotReady"
	input.node.object.ready == false
	input.now - input.node.object.since >= _ten_minutes
	not common.control_plane
}

default _state := "has not been down for 10 minutes yet"

_state := "is Ready" if {
	input.node.object.ready
} else := "exists" if {
	data.settings.nodes.rejoin == "never"
} else := "is a control-plane Node" if {
	common.control_plane
}
