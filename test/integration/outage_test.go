package integration

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/csrgate/csrgate/test/controlplane"
)

// installStopped returns a gate with no replica up.
func installStopped(t *testing.T, options controlplane.GateOptions) *controlplane.Gate {
	t.Helper()
	gate := install(t, options)
	gate.Replica().Kill()
	return gate
}

// stoppedBy returns nil if err says that the entry could not be called.
func stoppedBy(entry string, err error) error {
	return mentions(fmt.Sprint(err), fmt.Sprintf("failed calling webhook %q", entry))
}

func submitJoin(t *testing.T, node string) *controlplane.CSR {
	t.Helper()
	bootstrapper, err := cluster.Bootstrapper(t.Context())
	check(t, err)
	csr, err := bootstrapper.CreateCSR(t.Context(), controlplane.NodeClientRequest(node))
	check(t, err)
	return csr
}

func waitUntilIssued(t *testing.T, csr *controlplane.CSR) {
	t.Helper()
	_, err := cluster.Admin.WaitForCertificate(t.Context(), csr.Name)
	check(t, err)
}

func TestWithNoReplicaUp(t *testing.T) {
	gate, dev := installStopped(t, controlplane.GateOptions{}), controlplane.Person("dev")
	ctx := t.Context()
	approveInOutage := func(csr *controlplane.CSR) (string, error) {
		return cluster.Admin.Kubectl(ctx, "certificate", "approve", csr.Name, "--as=alice", "--as-group=system:masters", "--as-group=csrgate:outage")
	}

	t.Run("a good approval stops, an administrator's too", func(t *testing.T) {
		csr := submit(t, dev, controlplane.ClientRequest("dev"))
		check(t, stoppedBy(closedEntry, alice().Approve(ctx, csr.Name)))
		check(t, stoppedBy(closedEntry, cluster.Admin.Approve(ctx, csr.Name)))
	})
	t.Run("a denial passes", func(t *testing.T) {
		_, err := alice().Kubectl(ctx, "certificate", "deny", submit(t, dev, controlplane.ClientRequest("dev")).Name)
		check(t, err)
	})
	t.Run("the outage group's approval is issued", func(t *testing.T) {
		csr := submit(t, dev, controlplane.ClientRequest("dev"))
		_, err := approveInOutage(csr)
		check(t, err)
		waitUntilIssued(t, csr)
	})
	t.Run("a node's renewal is issued", func(t *testing.T) {
		waitUntilIssued(t, submit(t, controlplane.Kubelet("worker-1"), controlplane.NodeClientRequest("worker-1")))
	})
	t.Run("an approved CSR can be annotated, but not so as to become a CA", func(t *testing.T) {
		request := controlplane.ClientRequest("dev")
		request.Signer = "issuers.cert-manager.io/default.ca"
		csr := submit(t, dev, request)
		_, err := approveInOutage(csr)
		check(t, err)
		annotate := func(key string, subresource ...string) error {
			patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "true"}}}`, key)
			_, err := cluster.Admin.CSRs().Patch(ctx, csr.Name, types.MergePatchType, patch, metav1.PatchOptions{}, subresource...)
			return err
		}
		for _, route := range [][]string{nil, {"status"}, {"approval"}} {
			check(t, stoppedBy("annotations.csrgate.io", annotate("experimental.cert-manager.io/request-is-ca", route...)))
		}
		check(t, annotate("venafi.experimental.cert-manager.io/pickup-id"))
	})
	t.Run("the policy can be edited", func(t *testing.T) {
		check(t, gate.SetPolicy(ctx, map[string]string{"settings.yaml": "mode: enforce"}))
	})
	t.Run("a join waits for a replica, and then the outage group is judged like anyone", func(t *testing.T) {
		join := submitJoin(t, "worker-2")
		eventually(t, func() error {
			audit, err := os.ReadFile(cluster.AuditLog)
			check(t, err)
			for line := range strings.Lines(string(audit)) {
				if mentions(line, join.Name, "certificate-controller", "failed calling webhook") == nil {
					return nil
				}
			}
			return errors.New("the controller manager's approval has not been stopped")
		})
		check(t, gate.Replica().Start())
		defer gate.Replica().Kill()
		check(t, gate.Replica().WaitReady(ctx))
		waitUntilIssued(t, join)
		output, _ := approveInOutage(submit(t, dev, controlplane.ClientRequest("system:admin")))
		check(t, mentions(output, "csrgate refused", "[reserved-identity]"))
	})
	t.Run("one command takes the gate out", func(t *testing.T) {
		csr := submit(t, dev, controlplane.ClientRequest("dev"))
		_, err := cluster.Admin.Kubectl(ctx, "delete", "validatingwebhookconfiguration", "-l", "csrgate.io/webhook=true")
		check(t, err)
		eventually(t, func() error { return alice().Approve(ctx, csr.Name) })
	})
}

func TestWithNoReplicaUpAJoinPassesIfTheChartSaysSo(t *testing.T) {
	installStopped(t, controlplane.GateOptions{Values: "outage: {nodeBootstrap: {enabled: true}}"})
	waitUntilIssued(t, submitJoin(t, "worker-1"))
}

func TestWithNoReplicaUpWarnModeStopsNothing(t *testing.T) {
	installStopped(t, controlplane.GateOptions{Settings: "mode: warn"})
	check(t, alice().Approve(t.Context(), submit(t, controlplane.Person("dev"), controlplane.ClientRequest("system:admin")).Name))
}
