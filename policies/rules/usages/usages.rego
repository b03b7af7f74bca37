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

default _own := "client auth"

_own := "server auth" if input.judgedAs == "kubernetes.io/kubelet-serving"

deny contains message if {
	allowed := ["digital signature", "key encipherment", _own]
	some usage in input.usages
	not usage in allowed
	message := sprintf(`the usage %q is not "digital signature", "key encipherment" or %q`, [usage, _own])
}

deny contains sprintf("the usage %q is missing", [_own]) if not _own in input.usages
