# The rules for the two client signers as a user of stock OPA would write them. To the peer's
# advantage it leaves out what needs the API server: admin-identity, and reading a Node live.
package clients

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {
	"uid": input.request.uid,
	"allowed": count(deny) == 0,
	"status": {"message": concat("; ", deny)},
}}

spec := input.request.object.spec

request := crypto.x509.parse_certificate_request(spec.request)

of_node if spec.signerName == "kubernetes.io/kube-apiserver-client-kubelet"

deny contains "usage" if {
	some usage in spec.usages
	not usage in {"digital signature", "key encipherment", "client auth"}
}

deny contains "reserved name" if {
	not of_node
	strings.any_prefix_match(request.Subject.CommonName, ["system:", "kubeadm:"])
}

deny contains "reserved group" if {
	not of_node
	strings.any_prefix_match([group | some group in request.Subject.Organization], ["system:", "kubeadm:"])
}

deny contains "subject" if {
	of_node
	not startswith(request.Subject.CommonName, "system:node:")
}

deny contains "organization" if {
	of_node
	request.Subject.Organization != ["system:nodes"]
}

deny contains "takeover" if {
	of_node
	spec.username != request.Subject.CommonName
	data.nodes[trim_prefix(request.Subject.CommonName, "system:node:")].metadata
}
