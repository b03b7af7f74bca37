# METADATA
# title: Usages fit the signer
# description: >-
#   Denies any usage but `digital signature`, `key encipherment` and the signer's own, `client auth` or `server auth`,
#   which must be there.
# custom:
#   signers:
#   - kubernetes.io/kube-apiserver-client
#   - kubernetes.io/kube-apiserver-client-kubelet
#   - kubernetes.io/kubelet-serving
package csrgate.rules.usages

deny contains _unfit(usage, "server auth") if {
	input.judgedAs == "kubernetes.io/kubelet-serving"
	some usage in input.usages
	not usage in {"digital signature", "key encipherment", "server auth"}
}

deny contains `the usage "server auth" is missing` if {
	input.judgedAs == "kubernetes.io/kubelet-serving"
	not "server auth" in input.usages
}

deny contains _unfit(usage, "client auth") if {
	input.judgedAs in {"kubernetes.io/kube-apiserver-client", "kubernetes.io/kube-apiserver-client-kubelet"}
	some usage in input.usages
	not usage in {"digital signature", "key encipherment", "client auth"}
}

deny contains `the usage "client auth" is missing` if {
	input.judgedAs in {"kubernetes.io/kube-apiserver-client", "kubernetes.io/kube-apiserver-client-kubelet"}
	not "client auth" in input.usages
}

_unfit(usage, own) := sprintf(`the usage %q is not "digital signature", "key encipherment" or %q`, [usage, own])
