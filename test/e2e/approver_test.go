//go:build e2e

package e2e

import (
	"crypto/x509"
	"fmt"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

func unattendedServingCertificates(t *testing.T, c *cluster) {
	c.install(t)
	c.forgetServingCertificate(t)
	first := c.awaitServingRequest(t)

	// What a node says of itself is no evidence, so its first certificate waits for a record.
	run(t, c.helmUpgrade(t, "--set=approver.enabled=true"))
	c.awaitEvent(t, first, "AwaitingEvidence", nodeName)
	run(t, c.helmUpgrade(t, "--set=approver.enabled=true",
		fmt.Sprintf(`--set-json=policy.settings.nodes.inventory=[{"name": %q, "addresses": [%q]}]`, nodeName, nodeIP)))
	awaitFreshCertificate(t, servingCertificate)
	c.awaitEvent(t, first, "AutoApproved", "recorded-node")

	// A renewal needs no settings: the kubelet shows the certificate that it has.
	run(t, c.helmUpgrade(t, "--set=approver.enabled=true"))
	c.restartKubelet(t, func() { c.ageCertificate(t, servingCertificate, time.Hour) })
	c.awaitEvent(t, c.requestBehind(t, awaitFreshCertificate(t, servingCertificate)), "AutoApproved", "serving-renewal")
	c.awaitLogs(t)
}

// requestBehind names the CSR that a serving certificate was issued for.
func (c *cluster) requestBehind(t *testing.T, certificate *x509.Certificate) string {
	t.Helper()
	list, err := c.Admin.CSRs().List(t.Context(), metav1.ListOptions{FieldSelector: "spec.signerName=" + certificatesv1.KubeletServingSignerName})
	check(t, err)
	for _, csr := range list.Items {
		if issued, err := cert.ParseCertsPEM(csr.Status.Certificate); err == nil && issued[0].Equal(certificate) {
			return csr.Name
		}
	}
	t.Fatal("no CSR holds the kubelet's certificate")
	return ""
}
