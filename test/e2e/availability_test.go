//go:build e2e

package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

func rollingUpgrade(t *testing.T, c *cluster) {
	c.install(t)
	c.dropsNoApproval(t, func() {
		run(t, c.helmUpgrade(t, "--set=image.tag="+nextTag))
		for _, pod := range c.awaitReplicas(t, 2) {
			check(t, mentions(pod.Spec.Containers[0].Image, ":"+nextTag))
		}
	})
}

func failedUpgrade(t *testing.T, c *cluster) {
	c.install(t)
	c.dropsNoApproval(t, func() {
		_, err := output(c.helmUpgrade(t, missingImage, "--timeout=5s"))
		check(t, failsWith(err, "UPGRADE FAILED"))
		c.awaitReplicas(t, 2)

		broken := writeFile(t, filepath.Join(t.TempDir(), "broken.rego"), "package csrgate.rules.broken\n\ndeny contains input.misspelt\n")
		_, err = output(c.helmUpgrade(t, "--reuse-values", "--set-file=policy.rules.broken="+broken))
		check(t, failsWith(err, "UPGRADE FAILED", "broken.rego:3"))
	})
}

// gracefulStop evicts both replicas as a drain does: as fast as the PodDisruptionBudget allows.
func gracefulStop(t *testing.T, c *cluster) {
	c.install(t)
	c.dropsNoApproval(t, func() {
		for _, pod := range c.awaitReplicas(t, 2) {
			eventually(t, func() error {
				return c.Admin.CoreV1().Pods(namespace).EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}})
			})
		}
		c.awaitReplicas(t, 2)
	})
}

func killedReplica(t *testing.T, c *cluster) {
	c.install(t)
	// Each in turn, as the API server's connections may all lead to one of them.
	for _, victim := range c.awaitReplicas(t, 2) {
		approvals := c.startStream(t, controlplane.Approver("alice"), controlplane.Approver("bob"))
		container := victim.Status.ContainerStatuses[0]
		run(t, killContainer(strings.TrimPrefix(container.ContainerID, "containerd://")))
		c.kubectl(t, "wait", "--namespace="+namespace, "pod", victim.Name, "--timeout=2m",
			fmt.Sprintf("--for=jsonpath={.status.containerStatuses[0].restartCount}=%d", container.RestartCount+1))
		c.awaitReplicas(t, 2)

		result := approvals.finish(t)
		disturbed := result.lastFault.Sub(result.firstFault)
		t.Logf("approvals were disturbed for %s", disturbed.Round(time.Millisecond))
		if disturbed > 30*time.Second {
			t.Errorf("good approvals should recover within seconds; the last fault: %v", result.faults[len(result.faults)-1])
		}
	}
}

func certificateRenewal(t *testing.T, c *cluster) {
	c.install(t)
	replicas := c.awaitReplicas(t, 2)
	c.dropsNoApproval(t, func() {
		oldCA := c.injectedCA(t)
		old, err := servedCertificate(replicas[0], oldCA)
		check(t, err)

		// The new serving certificate brings the new CA to the API server, which then connects afresh.
		c.renew(t, release+"-ca")
		c.renew(t, release)
		eventually(t, func() error {
			ca := c.injectedCA(t)
			if bytes.Equal(ca, oldCA) {
				return errors.New("cert-manager has not injected the new CA")
			}
			for _, pod := range replicas {
				if served, err := servedCertificate(pod, ca); err != nil {
					return err
				} else if served.Equal(old) {
					return fmt.Errorf("%s still serves the old certificate", pod.Name)
				}
			}
			return nil
		})
	})
}

// renew does what `cmctl renew` does, and waits for the new certificate.
func (c *cluster) renew(t *testing.T, certificate string) {
	t.Helper()
	onCertificate := func(verb string, flags ...string) string {
		return c.kubectl(t, append([]string{verb, "--namespace=" + namespace, "certificate", certificate}, flags...)...)
	}
	var revision int
	_, err := fmt.Sscan(onCertificate("get", "--output=jsonpath={.status.revision}"), &revision)
	check(t, err)
	onCertificate("patch", "--subresource=status", "--type=json", fmt.Sprintf(
		`--patch=[{"op": "add", "path": "/status/conditions/-", "value": {"type": "Issuing", "status": "True", "reason": "ManuallyTriggered", "lastTransitionTime": %q}}]`,
		time.Now().UTC().Format(time.RFC3339)))
	onCertificate("wait", "--timeout=2m", fmt.Sprintf("--for=jsonpath={.status.revision}=%d", revision+1))
}

func (c *cluster) injectedCA(t *testing.T) []byte {
	t.Helper()
	configuration, err := c.Admin.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), release, metav1.GetOptions{})
	check(t, err)
	return configuration.Webhooks[0].ClientConfig.CABundle
}

// servedCertificate returns a replica's certificate, verified as the API server verifies it.
func servedCertificate(pod corev1.Pod, ca []byte) (*x509.Certificate, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	connection, err := tls.Dial("tcp", net.JoinHostPort(pod.Status.PodIP, webhookPort), &tls.Config{RootCAs: roots, ServerName: serviceName})
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	return connection.ConnectionState().PeerCertificates[0], nil
}
