package integration

// What csrgate takes for granted about Kubernetes. These tests run without a gate: when one
// fails on a new release, the design needs another look.

import (
	"context"
	"encoding/pem"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

func withoutGate(t *testing.T) {
	t.Helper()
	t.Cleanup(func() { check(t, cluster.Reset(context.Background())) })
}

func TestAStockClusterIssuesDangerousCertificates(t *testing.T) {
	withoutGate(t)
	for name, csr := range submitDangerousRequests(t) {
		t.Run("without "+name, func(t *testing.T) {
			check(t, alice().Approve(t.Context(), csr.Name))
			wantIssued(t, csr)
		})
	}
	t.Run("a bootstrap token gets a running node's identity unattended", func(t *testing.T) {
		wantIssued(t, askToJoin(t, "worker-1"))
	})
}

func TestOnlyTheApprovalSubresourceApproves(t *testing.T) {
	withoutGate(t)
	csrs := cluster.Admin.CSRs()
	csr, err := csrs.Create(t.Context(), controlplane.WithApproval(controlplane.ClientRequest("dev").CSR()), metav1.CreateOptions{})
	check(t, err)
	wantPending(t, csr)
	_, err = csrs.Update(t.Context(), controlplane.WithApproval(csr), metav1.UpdateOptions{})
	check(t, err)
	wantPending(t, csr)
	if _, err = csrs.UpdateStatus(t.Context(), controlplane.WithApproval(reread(t, csr)), metav1.UpdateOptions{}); !apierrors.IsInvalid(err) {
		check(t, err)
	}
	wantPending(t, csr)
}

func TestAnApprovalIsPermanent(t *testing.T) {
	withoutGate(t)
	csr := certManagerCSR(t, nil)
	check(t, alice().Approve(t.Context(), csr.Name))
	csr = reread(t, csr)
	csr.Status.Conditions = nil
	if _, err := cluster.Admin.CSRs().UpdateApproval(t.Context(), csr.Name, csr, metav1.UpdateOptions{}); !apierrors.IsInvalid(err) {
		t.Errorf("taking the approval back: got %v, want Invalid", err)
	}
}

func TestARequesterChoosesNeitherItsNameNorAnotherOnesKey(t *testing.T) {
	withoutGate(t)
	mallory := cluster.As(controlplane.Person("mallory"))
	csr := controlplane.ClientRequest("dev").CSR()
	csr.Spec.Username, csr.Spec.Groups = "system:node:worker-1", []string{"system:nodes"}
	stored, err := mallory.CSRs().Create(t.Context(), csr, metav1.CreateOptions{})
	check(t, err)
	if stored.Spec.Username != "mallory" || strings.Join(stored.Spec.Groups, ",") != "system:authenticated" {
		t.Errorf("the requester is %q in %q", stored.Spec.Username, stored.Spec.Groups)
	}

	block, _ := pem.Decode(csr.Spec.Request)
	block.Bytes[len(block.Bytes)-1]++ // the signature's last byte
	csr.Spec.Request = pem.EncodeToMemory(block)
	if _, err := mallory.CSRs().Create(t.Context(), csr, metav1.CreateOptions{}); !apierrors.IsInvalid(err) {
		t.Errorf("a request with a wrong signature: got %v, want Invalid", err)
	}
}

func TestTheSignerReadsTheFirstPEMBlockAndIgnoresTextAroundIt(t *testing.T) {
	withoutGate(t)
	csr := controlplane.ClientRequest("first").CSR()
	csr.Spec.Request = slices.Concat([]byte("a note\n"), csr.Spec.Request, controlplane.ClientRequest("second").CSR().Spec.Request)
	check(t, cluster.Admin.Objects.Create(t.Context(), csr))
	check(t, alice().Approve(t.Context(), csr.Name))
	certificate, err := cluster.Admin.WaitForCertificate(t.Context(), csr.Name)
	check(t, err)
	if name := certificate.Subject.CommonName; name != "first" {
		t.Errorf("the certificate is for %q", name)
	}
}

func TestAnnotationsCanBeWrittenAfterApproval(t *testing.T) {
	withoutGate(t)
	for name, route := range annotationRoutes() {
		t.Run("through "+name, func(t *testing.T) {
			csr := certManagerCSR(t, nil)
			check(t, alice().Approve(t.Context(), csr.Name))
			check(t, annotate(t, csr, route, requestIsCA, `"true"`))
			if got := reread(t, csr).Annotations; got[requestIsCA] != "true" {
				t.Errorf("annotations are %v", got)
			}
		})
	}
}

func TestTheControllerManagersMessageTellsARenewalFromAJoin(t *testing.T) {
	withoutGate(t)
	renewal, join := submit(t, controlplane.Kubelet("worker-1"), controlplane.NodeClientRequest("worker-1")), askToJoin(t, "worker-2")
	for csr, want := range map[*controlplane.CSR]bool{renewal: true, join: false} {
		wantIssued(t, csr)
		message := reread(t, csr).Status.Conditions[0].Message
		if strings.HasPrefix(message, "Auto approving self kubelet client certificate") != want {
			t.Errorf("the request of %s was approved with %q", csr.Spec.Username, message)
		}
	}
}

func TestANodeWritesItsAddressesButNotItsRole(t *testing.T) {
	withoutGate(t)
	nodes := cluster.As(controlplane.Kubelet("worker-1")).CoreV1().Nodes()
	node := addNode(t, "worker-1", "10.0.0.11")
	node.Status = controlplane.Node("worker-1", "10.96.0.1").Status
	node, err := nodes.UpdateStatus(t.Context(), node, metav1.UpdateOptions{})
	check(t, err)
	if !slices.Contains(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: "10.96.0.1"}) {
		t.Errorf("addresses are %v", node.Status.Addresses)
	}
	for _, label := range []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"} {
		node.Labels = map[string]string{label: ""}
		if _, err := nodes.Update(t.Context(), node, metav1.UpdateOptions{}); !apierrors.IsForbidden(err) {
			t.Errorf("setting %s: got %v, want Forbidden", label, err)
		}
	}
}
