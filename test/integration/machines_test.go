package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

// machineAPI is a kind of Machine, with a CRD that has only what csrgate reads.
type machineAPI struct{ group, version, namespace string }

const machineSettings = `
nodes:
  bootstrappers: {groups: [installers]}
  clusterAPI: {namespace: fleet, clusterName: prod}
`

// installer may bring in nodes, but kube-controller-manager approves nothing for it.
func installer() controlplane.User {
	return controlplane.User{Name: "installer", Groups: []string{"installers"}}
}

func (m machineAPI) serve(t *testing.T, on *controlplane.Cluster) {
	t.Helper()
	check(t, on.Admin.Apply(t.Context(), "{apiVersion: v1, kind: Namespace, metadata: {name: "+m.namespace+"}}"))
	definition := fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machines.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Machine, plural: machines}
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, m.group, m.version)
	check(t, on.Admin.Apply(t.Context(), definition))
	t.Cleanup(func() {
		_, err := on.Admin.Kubectl(context.Background(), "delete", "crd", "machines."+m.group)
		check(t, err)
	})
}

// put creates or replaces a Machine.
func (m machineAPI) put(t *testing.T, on *controlplane.Cluster, name, clusterName, status string) {
	t.Helper()
	eventually(t, func() error { // The CRD may not be served yet.
		return on.Admin.Apply(t.Context(), fmt.Sprintf("{apiVersion: %s/%s, kind: Machine, metadata: {namespace: %s, name: %s}, spec: {clusterName: %s}, status: %s}",
			m.group, m.version, m.namespace, name, clusterName, status))
	})
}

func unlinked(node string) string { return "{addresses: [{type: InternalDNS, address: " + node + "}]}" }

func linked(node, ip string) string {
	return "{nodeRef: {name: " + node + "}, addresses: [{type: InternalIP, address: " + ip + "}]}"
}

func TestMachinesThatArriveAfterStartUpAreEvidence(t *testing.T) {
	install(t, controlplane.GateOptions{Settings: machineSettings, Values: withApprover})
	apis := []machineAPI{
		{"machine.openshift.io", "v1beta1", "openshift-machine-api"},
		{"cluster.x-k8s.io", "v1beta1", "fleet"},
		{"cluster.x-k8s.io", "v1beta2", "fleet"},
	}
	var joins []*controlplane.CSR
	for i := range apis {
		joins = append(joins, submit(t, installer(), controlplane.NodeClientRequest(fmt.Sprint("worker-", i))))
	}
	for i, api := range apis {
		t.Run(api.group+" "+api.version, func(t *testing.T) {
			node, ip := fmt.Sprint("worker-", i), fmt.Sprint("10.0.0.1", i)
			wantAwaiting(t, joins[i], "a Machine or an entry in nodes.inventory")
			api.serve(t, cluster)
			api.put(t, cluster, "m", "prod", unlinked(node))
			wantAutoApproved(t, joins[i], `Machine "`+api.namespace+`/m" expects this node`)

			addNode(t, node, ip)
			serving := askToServe(t, node, node, ip)
			api.put(t, cluster, "m", "prod", linked(node, ip))
			wantAutoApproved(t, serving, "holds every requested address")
		})
	}
}

func TestAManagementClusterVouchesOnlyForThisClustersMachines(t *testing.T) {
	management, err := controlplane.Start(t.Context(), controlplane.Options{NoControllerManager: true})
	check(t, err)
	t.Cleanup(management.Stop)
	ours, elsewhere := machineAPI{"cluster.x-k8s.io", "v1beta2", "fleet"}, machineAPI{"cluster.x-k8s.io", "v1beta2", "default"}
	ours.serve(t, management)
	check(t, management.Admin.Apply(t.Context(), `
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: fleet, name: r}, rules: [{apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: fleet, name: r}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: reader}]}`))
	kubeconfig, err := management.As(controlplane.Person("reader")).Kubeconfig()
	check(t, err)
	ours.put(t, management, "other-cluster", "staging", linked("worker-2", "10.0.0.2"))
	elsewhere.put(t, management, "other-namespace", "prod", linked("worker-3", "10.0.0.3"))
	ours.put(t, management, "failed", "prod", "{phase: Failed, "+linked("worker-4", "10.0.0.4")[1:])

	install(t, controlplane.GateOptions{Settings: machineSettings, Values: withApprover, Flags: []string{"--machines-kubeconfig=" + kubeconfig}})
	var csrs []*controlplane.CSR
	for i := 1; i <= 4; i++ {
		addNode(t, fmt.Sprint("worker-", i), fmt.Sprint("10.0.0.", i))
		csrs = append(csrs, askToServe(t, fmt.Sprint("worker-", i), fmt.Sprint("10.0.0.", i)))
	}
	ours.put(t, management, "ours", "prod", linked("worker-1", "10.0.0.1"))
	wantAutoApproved(t, csrs[0], `"fleet/ours"`)
	for _, csr := range csrs[1:] {
		wantAwaiting(t, csr, "a Machine or an entry in nodes.inventory")
	}

	t.Run("a command reads them too, and says when it cannot", func(t *testing.T) {
		if d := decisionsOf(t, "--machines-kubeconfig="+kubeconfig); !d[csrs[0].Name].Approvable || d[csrs[1].Name].Approvable {
			t.Errorf("check gives %+v", d)
		}
		stdout, _, _ := runAs(t, cluster.Admin, "", "approve", "--all", "--dry-run")
		check(t, mentions(stdout, "see --machines-kubeconfig"))
	})
}

func TestARecordVouchesForOneKeyOfAJoiningNode(t *testing.T) {
	gate := installStopped(t, controlplane.GateOptions{
		Settings: "nodes: {bootstrappers: {groups: [installers]}, inventory: [{name: worker-1}]}", Values: withApprover,
	})
	join := controlplane.NodeClientRequest("worker-1")
	abandoned, newest := submit(t, installer(), join), submit(t, installer(), join)
	stranger := submit(t, controlplane.Person("mallory"), join)
	check(t, gate.Replica().Start())
	wantAutoApproved(t, newest, "nodes.inventory")
	second := submit(t, installer(), join)
	wantAwaiting(t, stranger, "[node-requester]")
	wantAwaiting(t, abandoned, "a later request")
	wantAwaiting(t, second, "another key is already approved", newest.Name)

	t.Run("deleting the approved CSR lets the later one through, and never the abandoned one", func(t *testing.T) {
		check(t, cluster.Admin.CSRs().Delete(t.Context(), newest.Name, metav1.DeleteOptions{}))
		wantAutoApproved(t, second)
		wantPending(t, abandoned)
	})
	t.Run("a node that has joined and been deleted may join again", func(t *testing.T) {
		addNode(t, "worker-1")
		check(t, cluster.Admin.CoreV1().Nodes().Delete(t.Context(), "worker-1", metav1.DeleteOptions{}))
		wantAutoApproved(t, submit(t, installer(), join))
		wantPending(t, abandoned)
	})
}

func TestMachinesThatCannotBeReadAllowNothing(t *testing.T) {
	const quarantine = `package csrgate.rules.quarantine

deny contains "its Machine is in quarantine" if {
	some record in input.node.records
	"10.9.9.9" in record.addresses
}
`
	api := machineAPI{"cluster.x-k8s.io", "v1beta2", "fleet"}
	api.serve(t, cluster)
	api.put(t, cluster, "sick", "prod", linked("sick", "10.9.9.9"))
	api.put(t, cluster, "well", "prod", linked("well", "10.0.0.1"))
	link := newAPILink(t)
	gate := install(t, controlplane.GateOptions{
		APIServer: link.URL, Rules: map[string]string{"quarantine.rego": quarantine},
		Settings: machineSettings + `
rules: {node-listed: enforce}
exceptions: [{name: sick, reason: test, match: {commonName: "system:node:sick"}, waive: [node-listed]}]
`,
	})
	join := func(node string) error {
		return alice().Approve(t.Context(), submit(t, installer(), controlplane.NodeClientRequest(node)).Name)
	}
	eventually(t, func() error { return refusal(join("sick"), "[quarantine]") })

	for _, test := range []struct {
		name          string
		watch, read   bool
		refusesAnyway string
	}{
		{name: "the watch works and reading fails", watch: true},
		{name: "the watch fails and reading works", read: true},
		{name: "both fail", refusesAnyway: "cannot read Machines"},
	} {
		t.Run(test.name, func(t *testing.T) {
			waitForMetric(t, gate.Replica(), 1, "csrgate_inventory_current")
			defer link.inject(func(r *http.Request) int {
				if !strings.Contains(r.URL.Path, "/fleet/machines") || isWatch(r) && test.watch || !isWatch(r) && test.read {
					return 0
				}
				return http.StatusUnauthorized
			})()
			if !test.watch {
				link.CloseClientConnections()
				waitForMetric(t, gate.Replica(), 0, "csrgate_inventory_current")
			}
			check(t, refusal(join("sick"), "[quarantine]"))
			if test.refusesAnyway == "" {
				check(t, join("well"))
			} else {
				check(t, refusal(join("well"), "[node-listed]", test.refusesAnyway))
			}
		})
	}
}

func TestAMachineAPIThatCannotBeReachedAtStartUpShowsInTheMetric(t *testing.T) {
	link := newAPILink(t)
	mend := link.inject(func(r *http.Request) int {
		if strings.HasPrefix(r.URL.Path, "/apis/cluster.x-k8s.io/") {
			return http.StatusUnauthorized
		}
		return 0
	})
	gate := install(t, controlplane.GateOptions{APIServer: link.URL, Settings: machineSettings})
	waitForMetric(t, gate.Replica(), 0, "csrgate_inventory_current")
	check(t, alice().Approve(t.Context(), submit(t, installer(), controlplane.NodeClientRequest("worker-1")).Name))
	mend()
	waitForMetric(t, gate.Replica(), 1, "csrgate_inventory_current")
}

func TestAReplicaIsNotReadyBeforeItHasLookedForThePolicysMachines(t *testing.T) {
	api := machineAPI{"cluster.x-k8s.io", "v1beta2", "fleet"}
	api.serve(t, cluster)
	api.put(t, cluster, "m", "prod", unlinked("worker-1"))
	link := newAPILink(t)
	gate := installStopped(t, controlplane.GateOptions{APIServer: link.URL, Settings: machineSettings + "rules: {node-listed: enforce}"})
	join := submit(t, installer(), controlplane.NodeClientRequest("worker-1"))
	link.inject(func(r *http.Request) int {
		if r.URL.Path == "/apis/cluster.x-k8s.io/v1beta2" {
			time.Sleep(500 * time.Millisecond)
		}
		return 0
	})
	check(t, gate.Replica().Start())
	check(t, gate.Replica().WaitReady(t.Context()))
	check(t, post(t.Context(), caller(nil), gate.Replica(), encode(t, reviewOf(join))))
}
