package integration

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/csrgate/csrgate/test/controlplane"
)

const certManagerSigner = "clusterissuers.cert-manager.io/internal"

func TestEveryWayToApproveIsJudged(t *testing.T) {
	install(t, controlplane.GateOptions{})
	const conditions = `[{"type": "Approved", "status": "True"}]`
	patch := func(kind types.PatchType, body string) func(*controlplane.CSR) error {
		return func(csr *controlplane.CSR) error {
			_, err := alice().CSRs().Patch(t.Context(), csr.Name, kind, []byte(body), metav1.PatchOptions{FieldManager: "test"}, "approval")
			return err
		}
	}
	for name, approve := range map[string]func(*controlplane.CSR) error{
		"PUT":                     func(csr *controlplane.CSR) error { return alice().Approve(t.Context(), csr.Name) },
		"a merge patch":           patch(types.MergePatchType, `{"status": {"conditions": `+conditions+`}}`),
		"a strategic merge patch": patch(types.StrategicMergePatchType, `{"status": {"conditions": `+conditions+`}}`),
		"a JSON patch":            patch(types.JSONPatchType, `[{"op": "add", "path": "/status/conditions", "value": `+conditions+`}]`),
		"server-side apply": patch(types.ApplyPatchType,
			`{"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "status": {"conditions": `+conditions+`}}`),
		"a PUT that carries a harmless spec": func(csr *controlplane.CSR) error {
			disguised := controlplane.WithApproval(csr)
			disguised.Spec = controlplane.ClientRequest("dev").CSR().Spec
			_, err := alice().CSRs().UpdateApproval(t.Context(), csr.Name, disguised, metav1.UpdateOptions{})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			good, bad := goodCSR(t), badCSR(t)
			check(t, approve(good))
			wantIssued(t, good)
			check(t, refusal(approve(bad), fmt.Sprintf("csrgate refused CSR %q: ", bad.Name), "[reserved-identity]", `"system:admin"`))
			wantPending(t, bad)
		})
	}
}

func TestWhatKubectlShows(t *testing.T) {
	install(t, controlplane.GateOptions{})

	t.Run("a refusal names the CSR and the rule, and describe shows its Event", func(t *testing.T) {
		csr := badCSR(t)
		output, err := alice().Kubectl(t.Context(), "certificate", "approve", csr.Name)
		if err == nil {
			t.Fatalf("kubectl succeeded: %s", output)
		}
		check(t, mentions(output, "Forbidden", csr.Name, "[reserved-identity]"))
		waitForEvents(t, csr, "ApprovalRefused", 1)
		output, err = alice().Kubectl(t.Context(), "describe", "csr", csr.Name)
		check(t, err)
		check(t, mentions(output, "Warning", "ApprovalRefused", "alice", "reserved-identity"))
	})

	t.Run("denying passes", func(t *testing.T) {
		csr := badCSR(t)
		_, err := alice().Kubectl(t.Context(), "certificate", "deny", csr.Name)
		check(t, err)
		if conditions := reread(t, csr).Status.Conditions; len(conditions) != 1 || conditions[0].Type != certificatesv1.CertificateDenied {
			t.Errorf("conditions are %v, want Denied", conditions)
		}
	})

	t.Run("a requester's control codes reach neither the terminal nor the Event", func(t *testing.T) {
		csr := submit(t, controlplane.Person("mallory\x1b[2J"), controlplane.ClientRequest("system:\x1b[2J\napproved").Named("csr\x1b[2J"))
		err := alice().Approve(t.Context(), csr.Name)
		check(t, refusal(err, "[reserved-identity]"))
		for _, text := range []string{err.Error(), waitForEvents(t, csr, "ApprovalRefused", 1)[0].Message} {
			if strings.ContainsAny(text, "\x1b\n") {
				t.Errorf("control codes in %q", text)
			}
		}
	})
}

// Each of these is issued when there is no gate: see TestAStockClusterIssuesDangerousCertificates.
func submitDangerousRequests(t *testing.T) map[string]*controlplane.CSR {
	t.Helper()
	mallory, kubelet := controlplane.Person("mallory"), controlplane.Kubelet("worker-1")
	addNode(t, "worker-1", "10.0.0.11", "10.0.0.12", "kubernetes.default.svc", "*.example.com")
	addNode(t, "worker-2", "10.0.0.12")
	weak := controlplane.ClientRequest("dev")
	var err error
	weak.Key, err = rsa.GenerateKey(rand.Reader, 1024)
	check(t, err)
	return map[string]*controlplane.CSR{
		"reserved-identity for kubeadm's administrators": submit(t, mallory, controlplane.ClientRequest("mallory", "kubeadm:cluster-admins")),
		"reserved-identity for the controller manager":   submit(t, mallory, controlplane.ClientRequest("system:kube-controller-manager")),
		"reserved-identity for a service account":        submit(t, mallory, controlplane.ClientRequest("system:serviceaccount:kube-system:default")),
		"reserved-identity for a node":                   submit(t, mallory, controlplane.ClientRequest("system:node:worker-1", "system:nodes")),
		"key-strength for RSA-1024":                      submit(t, mallory, weak),
		"node-requester for another's node":              submit(t, mallory, controlplane.ServingRequest("worker-1", "10.0.0.11")),
		"reserved-address for the API server's name":     submit(t, kubelet, controlplane.ServingRequest("worker-1", "kubernetes.default.svc")),
		"reserved-address for a wildcard":                submit(t, kubelet, controlplane.ServingRequest("worker-1", "*.example.com")),
		"reserved-address for the API server's Service":  submit(t, kubelet, controlplane.ServingRequest("worker-1", "10.96.0.1")),
		"address-conflict for another node's address":    submit(t, kubelet, controlplane.ServingRequest("worker-1", "10.0.0.12")),
		"serving-addresses for an unreported address":    submit(t, kubelet, controlplane.ServingRequest("worker-1", "10.0.0.99")),
	}
}

func TestTheDefaultsRefuseWhatAStockClusterIssues(t *testing.T) {
	install(t, controlplane.GateOptions{})
	for name, csr := range submitDangerousRequests(t) {
		t.Run(name, func(t *testing.T) {
			check(t, refusal(alice().Approve(t.Context(), csr.Name), "["+strings.Fields(name)[0]+"]"))
		})
	}
}

func TestAnIdentityBoundToClusterAdminIsRefused(t *testing.T) {
	install(t, controlplane.GateOptions{})
	check(t, alice().Approve(t.Context(), submit(t, controlplane.Person("dev"), controlplane.ClientRequest("dev", "platform-team")).Name))

	const binding = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: platform-admins}
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: platform-team}, {kind: User, name: carol}]`
	check(t, cluster.Admin.Apply(t.Context(), binding))
	defer func() { check(t, cluster.Admin.Delete(t.Context(), binding)) }()
	check(t, cluster.WaitForAccess(t.Context(), controlplane.Person("carol"), authorizationv1.ResourceAttributes{Verb: "delete", Resource: "nodes"}, true))
	for name, request := range map[string]controlplane.Request{
		"by its group": controlplane.ClientRequest("dev", "platform-team"),
		"by its name":  controlplane.ClientRequest("carol"),
	} {
		t.Run(name, func(t *testing.T) {
			check(t, refusal(alice().Approve(t.Context(), submit(t, controlplane.Person("dev"), request).Name), "[admin-identity]"))
		})
	}
}

func TestWhatCannotBeParsedOrEvaluatedIsRefusedWithItsCause(t *testing.T) {
	gate := install(t, controlplane.GateOptions{Rules: map[string]string{"fragile.rego": `package csrgate.rules.fragile

deny contains "too high" if to_number(input.annotations.level) > 3
`}})
	annotated := func(signer, key, value string) controlplane.Request {
		request := controlplane.ClientRequest("dev")
		request.Signer, request.Annotations = signer, map[string]string{key: value}
		return request
	}
	for _, test := range []struct {
		name    string
		request controlplane.Request
		cause   string
	}{
		{"a rule meets text that is no number", annotated(certificatesv1.KubeAPIServerClientSignerName, "level", "high"), "to_number"},
		{"a duration is none", annotated(certManagerSigner, "experimental.cert-manager.io/request-duration", "soon"), "soon"},
	} {
		t.Run(test.name, func(t *testing.T) {
			csr := submit(t, controlplane.Person("dev"), test.request)
			check(t, refusal(alice().Approve(t.Context(), csr.Name), "[error]", test.cause))
			check(t, mentions(waitForEvents(t, csr, "ApprovalRefused", 1)[0].Message, test.cause))
		})
	}
	waitForMetric(t, gate.Replica(), 2, "csrgate_decisions_total", `outcome="error"`)

	// The API server lets none of these through, so they go straight to the port.
	notPEM := controlplane.ClientRequest("dev").Named("garbled").CSR()
	notPEM.Spec.Request = []byte("hello")
	whole := encode(t, reviewOf(controlplane.ClientRequest("dev").Named("cut-short").CSR()))
	for name, body := range map[string][]byte{
		"a request that is not PEM":  encode(t, reviewOf(notPEM)),
		"a review that is cut short": whole[:len(whole)/2],
		"a review with no request":   []byte(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}`),
		"an empty body":              nil,
	} {
		t.Run(name, func(t *testing.T) {
			check(t, refusal(post(t.Context(), caller(nil), gate.Replica(), body), "[error]"))
		})
	}
	check(t, alice().Approve(t.Context(), goodCSR(t).Name))
}

type warnings []string

func (w *warnings) HandleWarningHeader(_ int, _, text string) { *w = append(*w, text) }

func TestInWarnModeABadApprovalPassesWithAWarning(t *testing.T) {
	install(t, controlplane.GateOptions{Settings: "mode: warn"})
	var seen warnings
	config := rest.CopyConfig(alice().Config)
	config.WarningHandler = &seen
	csr := submit(t, controlplane.Person("mallory"), controlplane.ClientRequest("system:two\nlines")) // the API server drops a warning with a newline
	_, err := kubernetes.NewForConfigOrDie(config).CertificatesV1().CertificateSigningRequests().
		UpdateApproval(t.Context(), csr.Name, controlplane.WithApproval(csr), metav1.UpdateOptions{})
	check(t, err)
	check(t, mentions(strings.Join(seen, "\n"), "reserved-identity"))
	waitForEvents(t, csr, "ApprovalWarning", 1)
	wantIssued(t, csr)
}
