//go:build e2e

package e2e

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/csrgate/csrgate/test/controlplane"
)

const missingImage = "--set=image.repository=localhost/no-such-image"

func installWithoutCertManager(t *testing.T, c *cluster) {
	c.removeCertManager(t)
	_, err := output(c.helmInstall(t))
	check(t, failsWith(err, "cert-manager is not installed", "certificate.existingSecret"))
	c.awaitNoGate(t)
}

func wrongImage(t *testing.T, c *cluster) {
	c.uninstall(t)
	c.startCertManager(t)
	_, err := output(c.helmInstall(t, missingImage, "--timeout=5s"))
	check(t, failsWith(err, "uninstall"))
	c.awaitNoGate(t)
}

// blockedPort has a firewall between the API server and replicas that are ready.
func blockedPort(t *testing.T, c *cluster) {
	c.uninstall(t)
	c.startCertManager(t)
	firewall := func(action string) {
		run(t, exec.Command("iptables", "--wait", action, "OUTPUT", "-p", "tcp", "--dport", webhookPort, "-j", "REJECT"))
	}
	firewall("--insert")
	defer firewall("--delete")
	_, err := output(c.helmInstall(t, "--set=statusCheck.timeout=2s"))
	check(t, failsWith(err, "uninstall", "post-install"))
	c.awaitNoGate(t)
}

func servingRequests(t *testing.T, c *cluster) {
	c.forgetServingCertificate(t)
	c.install(t)
	eventually(t, func() error {
		_, err := output(c.logs(t))
		return failsWith(err, "tls: internal error")
	})

	own := c.awaitServingRequest(t)
	c.retryKubectl(t, "certificate", "approve", own)
	c.awaitLogs(t, own) // in the decision log

	bad := submit(t, c.As(controlplane.Kubelet(nodeName)), controlplane.ServingRequest(nodeName, nodeIP, apiServerIP))
	_, err := output(c.command(t, "kubectl", "certificate", "approve", bad.Name))
	check(t, failsWith(err, "csrgate refused", bad.Name, "[reserved-address]", apiServerIP))
	c.awaitEvent(t, bad.Name, "ApprovalRefused", "reserved-address")
	check(t, mentions(c.kubectl(t, "describe", "csr", bad.Name), "Pending", "ApprovalRefused"))
	c.kubectl(t, "delete", "csr", bad.Name)
}

func healthChecks(t *testing.T, c *cluster) {
	c.install(t)
	check(t, mentions(run(t, c.helm(t, "test", release)), "Succeeded"))
	var report struct{ Replicas []struct{ Policy string } }
	printed := run(t, c.command(t, "csrgate", "status", "--output=json"))
	check(t, json.Unmarshal([]byte(printed), &report))
	if len(report.Replicas) != 2 || report.Replicas[0].Policy == "" || report.Replicas[0] != report.Replicas[1] {
		t.Errorf("want two replicas with one policy, got %s", printed)
	}
}

func rollback(t *testing.T, c *cluster) {
	c.install(t)
	run(t, c.helmUpgrade(t, "--reuse-values", "--set=policy.settings.rules.self-approval=enforce"))
	eventually(t, func() error { return failsWith(approveNew(t.Context(), c.Admin, goodName), "[self-approval]") })

	run(t, c.helm(t, "rollback", release, "--wait"))
	eventually(t, func() error { return c.approvalsJudged(t.Context()) })
}

func uninstallation(t *testing.T, c *cluster) {
	c.install(t)
	c.uninstall(t)
	c.awaitNoGate(t)
}

// awaitNoGate waits until nothing of the release is left, and even a bad request is approved and signed.
func (c *cluster) awaitNoGate(t *testing.T) {
	t.Helper()
	left := c.kubectl(t, "get", "validatingwebhookconfigurations,clusterroles,clusterrolebindings,deployments,roles,rolebindings",
		"--all-namespaces", "--selector=app.kubernetes.io/instance="+release, "--output=name")
	if left != "" || c.installed(t) {
		t.Fatalf("the release is still there:\n%s", left)
	}
	csr := submit(t, c.Admin, controlplane.ClientRequest(badName))
	c.retryKubectl(t, "certificate", "approve", csr.Name)
	_, err := c.Admin.WaitForCertificate(t.Context(), csr.Name)
	check(t, err)
}

// logs prepares a `kubectl logs` of the replicas, which works only if the kubelet has a valid serving certificate.
func (c *cluster) logs(t *testing.T) *exec.Cmd {
	return c.command(t, "kubectl", "logs", "--namespace="+namespace, "--selector=pod-template-hash", "--tail=-1")
}

func (c *cluster) awaitLogs(t *testing.T, wanted ...string) {
	t.Helper()
	eventually(t, func() error {
		logs, err := output(c.logs(t))
		if err != nil {
			return err
		}
		return mentions(logs, wanted...)
	})
}
