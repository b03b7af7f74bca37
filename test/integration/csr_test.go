package integration

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

// submit files a CSR as the requester.
func submit(t *testing.T, requester controlplane.User, request controlplane.Request) *controlplane.CSR {
	t.Helper()
	csr, err := cluster.As(requester).CreateCSR(t.Context(), request)
	check(t, err)
	return csr
}

// goodCSR and badCSR file a request that the defaults allow, and one that breaks reserved-identity.
func goodCSR(t *testing.T) *controlplane.CSR {
	t.Helper()
	return submit(t, controlplane.Person("dev"), controlplane.ClientRequest("dev"))
}

func badCSR(t *testing.T) *controlplane.CSR {
	t.Helper()
	return submit(t, controlplane.Person("mallory"), controlplane.ClientRequest("system:admin"))
}

func reread(t *testing.T, csr *controlplane.CSR) *controlplane.CSR {
	t.Helper()
	csr, err := cluster.Admin.CSRs().Get(t.Context(), csr.Name, metav1.GetOptions{})
	check(t, err)
	return csr
}

func wantPending(t *testing.T, csr *controlplane.CSR) {
	t.Helper()
	if conditions := reread(t, csr).Status.Conditions; len(conditions) > 0 {
		t.Fatalf("CSR %q is no longer Pending: %v", csr.Name, conditions)
	}
}

func wantIssued(t *testing.T, csr *controlplane.CSR) {
	t.Helper()
	_, err := cluster.Admin.WaitForCertificate(t.Context(), csr.Name)
	check(t, err)
}

// askToServe files a node's request for a serving certificate.
func askToServe(t *testing.T, node string, addresses ...string) *controlplane.CSR {
	t.Helper()
	return submit(t, controlplane.Kubelet(node), controlplane.ServingRequest(node, addresses...))
}
