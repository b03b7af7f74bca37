# METADATA
# title: DNS names are well formed
# description: >-
#   Denies a DNS SAN that is empty, or holds a space or a control character such as NUL, since a client may read it as
#   another name. In a node's serving certificate, each label holds only letters, digits, hyphens and underscores.
package csrgate.rules.dns_syntax

deny contains sprintf("the DNS SAN %q is not a DNS name", [name]) if {
	input.addresses.names[0]
	some name in input.addresses.names

	# reserved-address judges wildcards.
	not regex.match(`^[a-z0-9_*-]+(\.[a-z0-9_*-]+)*$`, name)
	not _tolerated(name)
}

_tolerated(name) if {
	input.judgedAs != "kubernetes.io/kubelet-serving"
	regex.match(`^[!-~]+$`, name)
}
