//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

const (
	goodName = "dev"
	badName  = "system:admin"
	// badRefusal is how csrgate answers a request for badName.
	badRefusal  = "[reserved-identity]"
	outageGroup = "csrgate:outage"
)

// approveNew files a request for a client certificate and approves it, and returns the approval's error.
func approveNew(ctx context.Context, approver *controlplane.Client, commonName string) error {
	csr, err := approver.CreateCSR(ctx, controlplane.ClientRequest(commonName))
	if err != nil {
		return err
	}
	return approver.Approve(ctx, csr.Name)
}

// approvalsJudged returns nil if a good approval passes and csrgate refuses a bad one.
func (c *cluster) approvalsJudged(ctx context.Context) error {
	return errors.Join(approveNew(ctx, c.Admin, goodName), failsWith(approveNew(ctx, c.Admin, badName), badRefusal))
}

func submit(t *testing.T, requester *controlplane.Client, request controlplane.Request) *controlplane.CSR {
	t.Helper()
	csr, err := requester.CreateCSR(t.Context(), request)
	check(t, err)
	return csr
}

// awaitKubeletRequest waits until the real kubelet has a CSR for the signer pending, and returns its name.
func (c *cluster) awaitKubeletRequest(t *testing.T, signer string) (name string) {
	t.Helper()
	eventually(t, func() error {
		list, err := c.Admin.CSRs().List(t.Context(), metav1.ListOptions{FieldSelector: "spec.signerName=" + signer})
		if err != nil {
			return err
		}
		for _, csr := range list.Items {
			if len(csr.Status.Conditions) == 0 && len(csr.ManagedFields) > 0 && csr.ManagedFields[0].Manager == "kubelet" {
				name = csr.Name
				return nil
			}
		}
		return fmt.Errorf("the kubelet has no pending CSR for %s", signer)
	})
	return name
}

func (c *cluster) awaitServingRequest(t *testing.T) string {
	t.Helper()
	return c.awaitKubeletRequest(t, certificatesv1.KubeletServingSignerName)
}

// awaitEvent waits for an Event on the CSR with the reason, whose message holds the text.
func (c *cluster) awaitEvent(t *testing.T, csr, reason, text string) {
	t.Helper()
	eventually(t, func() error {
		events, err := c.Admin.CoreV1().Events(metav1.NamespaceDefault).List(t.Context(),
			metav1.ListOptions{FieldSelector: "involvedObject.name=" + csr + ",reason=" + reason})
		if err != nil {
			return err
		}
		var messages []string
		for _, event := range events.Items {
			messages = append(messages, event.Message)
		}
		return mentions(fmt.Sprintf("the Events %s on %s: %s", reason, csr, messages), text)
	})
}
