package integration

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

// The made-up Nodes of these tests report no kubelet port, so nothing dials them.
const (
	withApprover = "approver: {enabled: true}"
	inRange      = `nodes: {namePattern: "worker-[0-9]+", addressRanges: [10.0.0.0/16]}`
	autoApproved = "csrgate_auto_approved_total"
)

// wantAutoApproved waits for the approver's approval, which must be the CSR's only condition.
func wantAutoApproved(t *testing.T, csr *controlplane.CSR, words ...string) {
	t.Helper()
	wantIssued(t, csr)
	conditions := reread(t, csr).Status.Conditions
	if len(conditions) != 1 || conditions[0].Reason != "AutoApprovedByCsrgate" {
		t.Fatalf("CSR %q has the conditions %v", csr.Name, conditions)
	}
	check(t, mentions(conditions[0].Message, words...))
}

// wantAwaiting waits until the approver has judged the CSR and said what it lacks.
func wantAwaiting(t *testing.T, csr *controlplane.CSR, words ...string) {
	t.Helper()
	events := waitForEvents(t, csr, "AwaitingEvidence", 1)
	if len(events) != 1 {
		t.Fatalf("CSR %q has %d AwaitingEvidence Events", csr.Name, len(events))
	}
	check(t, mentions(events[0].Message, words...))
	wantPending(t, csr)
}

func wantNoEvents(t *testing.T, csr *controlplane.CSR) {
	t.Helper()
	events, err := cluster.Admin.Events(t.Context(), csr)
	if check(t, err); len(events) > 0 {
		t.Errorf("CSR %q has the Event %s: %s", csr.Name, events[0].Reason, events[0].Message)
	}
}

func updateNode(t *testing.T, node *corev1.Node) {
	t.Helper()
	_, err := cluster.Admin.CoreV1().Nodes().UpdateStatus(t.Context(), node, metav1.UpdateOptions{})
	check(t, err)
}

func isApprovalOf(r *http.Request, name string) bool {
	return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/"+name+"/approval")
}

func TestApproverClearsExactlyTheGoodOnesOfABacklog(t *testing.T) {
	const nodes, each, bad = 233, 3, 300
	gate := installStopped(t, controlplane.GateOptions{Settings: inRange, Values: withApprover})
	// Signing, at its pace, is not what is tested.
	cluster.ControllerManager.Kill()
	t.Cleanup(func() { check(t, cluster.ControllerManager.Start()) })
	var filing errgroup.Group
	filing.SetLimit(8)
	for i := range nodes {
		filing.Go(func() error {
			node, ip := fmt.Sprint("worker-", i), fmt.Sprint("10.0.1.", i)
			kubelet := cluster.As(controlplane.Kubelet(node))
			_, err := cluster.Admin.CreateNode(t.Context(), node, ip)
			for n := 0; n < each && err == nil; n++ {
				_, err = kubelet.CreateCSR(t.Context(), controlplane.ServingRequest(node, node, ip).Named(fmt.Sprintf("good-%d-%d", i, n)))
			}
			for n := i; n < bad && err == nil; n += nodes {
				extra := []string{fmt.Sprint("10.0.1.", (i+1)%nodes), "kubernetes.default.svc", "192.0.2.1"}[n%3]
				_, err = kubelet.CreateCSR(t.Context(), controlplane.ServingRequest(node, ip, extra).Named(fmt.Sprint("bad-", n)))
			}
			return err
		})
	}
	check(t, filing.Wait())

	check(t, gate.Replica().Start())
	check(t, gate.Replica().WaitReady(t.Context()))
	waitForMetric(t, gate.Replica(), nodes*each, autoApproved, `signer="serving"`)
	eventually(t, func() error {
		count := map[string]int{}
		for _, event := range allEvents(t) {
			kind, _, _ := strings.Cut(event.InvolvedObject.Name, "-")
			count[kind+" "+event.Reason]++
		}
		if len(count) != 2 || count["good AutoApproved"] != nodes*each || count["bad AwaitingEvidence"] != bad {
			time.Sleep(500 * time.Millisecond) // The list is long.
			return fmt.Errorf("the Events are %v", count)
		}
		return nil
	})

	list, err := cluster.Admin.CSRs().List(t.Context(), metav1.ListOptions{})
	check(t, err)
	written := map[string]int{}
	for _, csr := range list.Items {
		if approved := controlplane.Approved(&csr); approved != strings.HasPrefix(csr.Name, "good-") {
			t.Errorf("CSR %s is approved: %t", csr.Name, approved)
		}
		var version int
		_, err := fmt.Sscan(csr.ResourceVersion, &version)
		check(t, err)
		written[csr.Name] = version
	}
	for i := range nodes {
		if newest := written[fmt.Sprintf("good-%d-2", i)]; newest > min(written[fmt.Sprintf("good-%d-1", i)], written[fmt.Sprintf("good-%d-0", i)]) {
			t.Errorf("an older CSR of worker-%d was approved before its newest", i)
		}
	}
	if judged := metric(t, gate.Replica(), "csrgate_decisions_total"); judged != nodes*each {
		t.Errorf("the webhook judged %v approvals, want each good one once and no bad one", judged)
	}
}

func TestApproverTriesAgainWhenTheFactsChange(t *testing.T) {
	gate := install(t, controlplane.GateOptions{Settings: inRange, Values: withApprover})
	addNode(t, "worker-2")
	addNode(t, "worker-3", "10.0.0.3")
	stale := controlplane.Node("worker-99", "10.0.0.3")
	stale.Status.Conditions = nil
	_, err := cluster.Admin.CoreV1().Nodes().Create(t.Context(), stale, metav1.CreateOptions{})
	check(t, err)
	addNode(t, "worker-4", "10.1.0.4")
	renewal := submit(t, controlplane.Kubelet("worker-4"), controlplane.NodeClientRequest("worker-4"))
	person := goodCSR(t)

	cases := []struct {
		name   string
		csr    *controlplane.CSR
		lacks  string
		change func()
	}{
		{"its Node arrives", askToServe(t, "worker-1", "10.0.0.1"), "[node-known]", func() { addNode(t, "worker-1", "10.0.0.1") }},
		{"its addresses arrive", askToServe(t, "worker-2", "10.0.0.2"), "[serving-addresses]", func() { updateNode(t, controlplane.Node("worker-2", "10.0.0.2")) }},
		{"a dead Node gives up its address", askToServe(t, "worker-3", "10.0.0.3"), `"worker-99"`, func() {
			check(t, cluster.Admin.CoreV1().Nodes().Delete(t.Context(), stale.Name, metav1.DeleteOptions{}))
		}},
		{"the policy changes", askToServe(t, "worker-4", "10.1.0.4"), "[address-range]", func() {
			check(t, gate.SetPolicy(t.Context(), map[string]string{"settings.yaml": strings.Replace(inRange, "/16", "/15", 1)}))
		}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			wantAwaiting(t, c.csr, c.lacks)
			c.change()
			wantAutoApproved(t, c.csr, "[node-in-range]")
			check(t, mentions(waitForEvents(t, c.csr, "AutoApproved", 1)[0].Message, "[node-in-range]"))
		})
	}
	t.Run("what another approver takes, or no rule could approve, gets no Event", func(t *testing.T) {
		wantIssued(t, renewal)
		// On a very busy machine kube-controller-manager may take longer than the moment that it is given.
		if reread(t, renewal).Status.Conditions[0].LastUpdateTime.Sub(renewal.CreationTimestamp.Time) <= time.Second {
			wantNoEvents(t, renewal)
		}
		wantNoEvents(t, person)
		wantPending(t, person)
	})
}

func TestApproverYieldsToWhoeverGetsThereFirst(t *testing.T) {
	link := newAPILink(t)
	gate := install(t, controlplane.GateOptions{Settings: inRange, Values: withApprover, APIServer: link.URL})
	addNode(t, "worker-1", "10.0.0.1")
	kubectl := func(args ...string) error {
		_, err := cluster.Admin.Kubectl(t.Context(), args...)
		return err
	}
	cases := map[string]struct {
		meanwhile  func() error
		conditions []certificatesv1.RequestConditionType
	}{
		"approved": {func() error { return alice().Approve(t.Context(), "approved") }, []certificatesv1.RequestConditionType{"Approved"}},
		"denied":   {func() error { return kubectl("certificate", "deny", "denied") }, []certificatesv1.RequestConditionType{"Denied"}},
		"deleted":  {func() error { return kubectl("delete", "csr", "deleted") }, nil},
		// The version that was judged is not approved, and the new one is refused.
		"changed": {func() error { return kubectl("annotate", "csr", "changed", requestIsCA+"=true") }, nil},
	}
	var mu sync.Mutex
	writes := map[string]int{}
	link.inject(func(r *http.Request) int {
		for name, c := range cases {
			if isApprovalOf(r, name) {
				mu.Lock()
				writes[name]++
				mu.Unlock()
				if err := c.meanwhile(); err != nil {
					t.Error(err)
				}
			}
		}
		return 0
	})
	filed := map[string]*controlplane.CSR{}
	for _, name := range []string{"approved", "denied", "deleted", "changed"} {
		filed[name] = submit(t, controlplane.Kubelet("worker-1"), controlplane.ServingRequest("worker-1", "10.0.0.1").Named(name))
	}
	// By the time of the last one's Event, a retry loop would have shown.
	wantAwaiting(t, filed["changed"], "[no-ca]")
	wantIssued(t, filed["approved"])
	eventually(t, func() error {
		if _, err := cluster.Admin.CSRs().Get(t.Context(), "deleted", metav1.GetOptions{}); !apierrors.IsNotFound(err) || len(reread(t, filed["denied"]).Status.Conditions) == 0 {
			return errors.New("the approver has not come to every CSR")
		}
		return nil
	})

	mu.Lock()
	defer mu.Unlock()
	for name, c := range cases {
		if writes[name] != 1 {
			t.Errorf("the approver wrote %d times to the CSR that was %s meanwhile", writes[name], name)
		}
		if name == "deleted" {
			continue
		}
		if conditions := reread(t, filed[name]).Status.Conditions; len(conditions) != len(c.conditions) || len(conditions) > 0 && conditions[0].Type != c.conditions[0] {
			t.Errorf("the CSR that was %s meanwhile has the conditions %v", name, conditions)
		}
	}
	if count := metric(t, gate.Replica(), autoApproved); count != 0 {
		t.Errorf("the approver counts %v approvals as its own", count)
	}
}

func TestApproverOutlastsFailures(t *testing.T) {
	link := newAPILink(t)
	gate := install(t, controlplane.GateOptions{Settings: inRange, Values: withApprover, APIServer: link.URL})
	addNode(t, "worker-1", "10.0.0.1")

	t.Run("an approval that fails, as while the webhook cannot be reached, is tried again", func(t *testing.T) {
		var failures atomic.Int32
		defer link.inject(func(r *http.Request) int {
			if isApprovalOf(r, "early") && failures.Add(1) <= 3 {
				return http.StatusInternalServerError
			}
			return 0
		})()
		wantAutoApproved(t, submit(t, controlplane.Kubelet("worker-1"), controlplane.ServingRequest("worker-1", "10.0.0.1").Named("early")))
	})
	t.Run("losing the Lease stops the approver, and never the webhook", func(t *testing.T) {
		mend := link.inject(func(r *http.Request) int {
			if strings.Contains(r.URL.Path, "/leases") {
				return http.StatusServiceUnavailable
			}
			return 0
		})
		eventually(t, func() error { return mentions(gate.Replica().Stderr(), "No longer leading") })
		csr := askToServe(t, "worker-1", "10.0.0.1")
		check(t, refusal(alice().Approve(t.Context(), badCSR(t).Name)))
		wantPending(t, csr)
		mend()
		wantAutoApproved(t, csr)
	})
}

func TestAKilledLeaderLosesNothing(t *testing.T) {
	gate := install(t, controlplane.GateOptions{Settings: inRange, Values: withApprover, Replicas: 3})
	leader := func() (leader *controlplane.Replica) {
		eventually(t, func() error {
			lease, err := cluster.Admin.CoordinationV1().Leases(controlplane.GateNamespace).Get(t.Context(), "csrgate", metav1.GetOptions{})
			for _, replica := range gate.Replicas() {
				if err == nil && replica.Running() && strings.HasPrefix(*lease.Spec.HolderIdentity, replica.Name+"_") {
					leader = replica
					return nil
				}
			}
			return fmt.Errorf("no running replica leads: %v %w", lease, err)
		})
		return leader
	}
	addNode(t, "worker-1", "10.0.0.1")
	waiting, hopeless := askToServe(t, "worker-2", "10.0.0.2"), askToServe(t, "worker-3", "10.0.0.3")
	wantAwaiting(t, hopeless)

	stopped := leader()
	check(t, stopped.Stop())
	lease, err := cluster.Admin.CoordinationV1().Leases(controlplane.GateNamespace).Get(t.Context(), "csrgate", metav1.GetOptions{})
	if check(t, err); strings.HasPrefix(*lease.Spec.HolderIdentity, stopped.Name) {
		t.Error("a leader that was stopped has kept the Lease")
	}

	leader().Kill()
	filed := askToServe(t, "worker-1", "10.0.0.1")
	addNode(t, "worker-2", "10.0.0.2")
	wantAutoApproved(t, filed)
	wantAutoApproved(t, waiting)
	waitForMetric(t, leader(), 2, autoApproved)
	// The new leader has had its say on the older CSR once it has on a later one.
	wantAwaiting(t, askToServe(t, "worker-3", "10.0.0.3"))
	wantAwaiting(t, hopeless)
}

const ticketApproves = `package csrgate.rules.ticket

approve contains "it has a ticket" if input.annotations.ticket

awaits contains "a ticket" if not input.annotations.ticket
`

func TestOwnRulesApproveForGrantedSignersWithNoWebhook(t *testing.T) {
	link := newAPILink(t)
	var ungrantedWrites atomic.Int32
	link.inject(func(r *http.Request) int {
		if isApprovalOf(r, "ungranted") {
			ungrantedWrites.Add(1)
		}
		return 0
	})
	gate := install(t, controlplane.GateOptions{
		Settings: "rules: {no-ca: warn}", Rules: map[string]string{"ticket.rego": ticketApproves}, APIServer: link.URL,
		Values: `{approver: {enabled: true, signers: ["example.com/*"]}, webhook: {enabled: false}}`,
	})
	file := func(name, signer string, annotations map[string]string) *controlplane.CSR {
		request := controlplane.ClientRequest("dev").Named(name)
		request.Signer, request.Annotations = signer, annotations
		return submit(t, controlplane.Person("dev"), request)
	}
	ungranted := file("ungranted", "example.org/web", map[string]string{"ticket": "1"})
	warned := file("warned", "example.com/web", map[string]string{"ticket": "2", requestIsCA: "true"})
	bare := file("bare", "example.com/web", nil)
	granted := file("granted", "example.com/web", map[string]string{"ticket": "3"})
	large := file("large", "example.com/web", map[string]string{"ticket": "4", "note": strings.Repeat("n", 100<<10)})

	waitForMetric(t, gate.Replica(), 2, autoApproved, `signer="other"`)
	for _, csr := range []*controlplane.CSR{granted, large} {
		if now := reread(t, csr); !controlplane.Approved(now) || len(now.Annotations) != len(csr.Annotations) {
			t.Errorf("CSR %s has the conditions %v and %d annotations", csr.Name, now.Status.Conditions, len(now.Annotations))
		}
	}
	wantAwaiting(t, warned, "[no-ca]")
	wantAwaiting(t, bare, "[ticket] a ticket")
	wantPending(t, ungranted)
	wantNoEvents(t, ungranted)
	if count := ungrantedWrites.Load(); count > 0 {
		t.Errorf("the approver tried %d times to approve for a signer that it was not granted", count)
	}
}

func TestLargeCSRsNeitherFillTheLeadersMemoryNorStopAGoodOne(t *testing.T) {
	gate := installStopped(t, controlplane.GateOptions{Settings: inRange, Values: withApprover})
	addNode(t, "worker-1", "10.0.0.1")
	flooder := cluster.As(controlplane.Kubelet("worker-2"))
	var filing errgroup.Group
	filing.SetLimit(4)
	for range 64 {
		filing.Go(func() error {
			csr := controlplane.ServingRequest("worker-2", "10.0.0.2").CSR()
			csr.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", UID: "1", Name: strings.Repeat("n", 1<<20)}}
			_, err := flooder.CSRs().Create(t.Context(), csr, metav1.CreateOptions{})
			return err
		})
	}
	check(t, filing.Wait())
	good := askToServe(t, "worker-1", "10.0.0.1")
	check(t, gate.Replica().Start())
	wantAutoApproved(t, good)
	wantPeakMemoryUnderCap(t, gate.Replica())
}
