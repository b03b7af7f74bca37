package integration

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/csrgate/csrgate/test/controlplane"
)

const requestIsCA = "experimental.cert-manager.io/request-is-ca"

// certManagerCSR files a request that nothing here signs, so that it stays between approval and issuance.
func certManagerCSR(t *testing.T, annotations map[string]string) *controlplane.CSR {
	t.Helper()
	request := controlplane.ClientRequest("dev")
	request.Signer, request.Annotations = certManagerSigner, annotations
	return submit(t, controlplane.Person("dev"), request)
}

// annotationRoutes are the subresources through which a CSR's annotations can be written.
func annotationRoutes() map[string][]string {
	return map[string][]string{"the CSR": nil, "its status": {"status"}, "its approval": {"approval"}}
}

// annotate sets an annotation to a JSON value; null removes it.
func annotate(t *testing.T, csr *controlplane.CSR, route []string, key, value string) error {
	t.Helper()
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %s}}}`, key, value)
	_, err := cluster.Admin.CSRs().Patch(t.Context(), csr.Name, types.MergePatchType, patch, metav1.PatchOptions{}, route...)
	return err
}

func TestNoCACanBeHadByAnnotating(t *testing.T) {
	const duration = "experimental.cert-manager.io/request-duration"
	install(t, controlplane.GateOptions{})

	for name, route := range annotationRoutes() {
		t.Run("after approval, through "+name, func(t *testing.T) {
			csr := certManagerCSR(t, map[string]string{duration: "1h"})
			check(t, alice().Approve(t.Context(), csr.Name))
			for _, change := range [][2]string{
				{requestIsCA, `"true"`},
				{duration, `"8760h"`},
				{duration, "null"},
				{"experimental.cert-manager.io/private-key-secret-name", `"other"`},
				{"venafi.experimental.cert-manager.io/custom-fields", `"[]"`},
			} {
				check(t, refusal(annotate(t, csr, route, change[0], change[1]), change[0]))
			}
			check(t, annotate(t, csr, route, "venafi.experimental.cert-manager.io/pickup-id", `"17"`))
			if got := reread(t, csr).Annotations; len(got) != 2 || got[duration] != "1h" {
				t.Errorf("annotations are %v, want the approved duration and the pickup id", got)
			}
		})
	}

	t.Run("before approval", func(t *testing.T) {
		csr := certManagerCSR(t, nil)
		check(t, annotate(t, csr, nil, requestIsCA, `"true"`))
		check(t, refusal(alice().Approve(t.Context(), csr.Name), "[no-ca]"))
	})

	t.Run("within the approving request", func(t *testing.T) {
		csr := controlplane.WithApproval(certManagerCSR(t, nil))
		csr.Annotations = map[string]string{requestIsCA: "true"}
		_, err := alice().CSRs().UpdateApproval(t.Context(), csr.Name, csr, metav1.UpdateOptions{})
		check(t, refusal(err, "[no-ca]"))
	})
}
