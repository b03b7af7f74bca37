package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

// allEvents returns csrgate's Events on CSRs. They are complete once the replicas have been stopped.
func allEvents(t *testing.T) []corev1.Event {
	t.Helper()
	list, err := cluster.Admin.CoreV1().Events(metav1.NamespaceDefault).List(t.Context(), metav1.ListOptions{LabelSelector: "csrgate.io/event=true"})
	check(t, err)
	return list.Items
}

// refuseMany has alice approve so many distinct bad CSRs, in a burst. Their names start with "burst-".
func refuseMany(t *testing.T, count int) {
	t.Helper()
	mallory, approver := cluster.As(controlplane.Person("mallory")), alice()
	inParallel := func(do func(int) error) {
		var group errgroup.Group
		group.SetLimit(16)
		for i := range count {
			group.Go(func() error { return do(i) })
		}
		check(t, group.Wait())
	}
	csrs := make([]*controlplane.CSR, count)
	inParallel(func(i int) (err error) {
		csrs[i], err = mallory.CreateCSR(t.Context(), controlplane.ClientRequest("system:admin").Named(fmt.Sprintf("burst-%d", i)))
		return err
	})
	inParallel(func(i int) error {
		_, err := approver.CSRs().UpdateApproval(t.Context(), csrs[i].Name, controlplane.WithApproval(csrs[i]), metav1.UpdateOptions{})
		return refusal(err, "[reserved-identity]")
	})
}

func wantOneEventEach(t *testing.T, count int) {
	t.Helper()
	events, csrs := allEvents(t), map[string]bool{}
	for _, event := range events {
		csrs[event.InvolvedObject.Name] = true
	}
	if len(events) != count || len(csrs) != count {
		t.Errorf("%d Events on %d CSRs, want %d of each", len(events), len(csrs), count)
	}
}

func TestWhichRefusalsLeaveEvents(t *testing.T) {
	replica := install(t, controlplane.GateOptions{}).Replica()
	refuse := func(approver string, csr *controlplane.CSR, dryRun ...string) {
		_, err := cluster.As(controlplane.Approver(approver)).CSRs().
			UpdateApproval(t.Context(), csr.Name, controlplane.WithApproval(csr), metav1.UpdateOptions{DryRun: dryRun})
		check(t, refusal(err, "[reserved-identity]"))
	}
	rehearsed, rehearsedThenTried, triedByTwo, allowed := badCSR(t), badCSR(t), badCSR(t), goodCSR(t)
	oddlyNamed := submit(t, controlplane.Person("mallory"), controlplane.ClientRequest("system:admin").Named("Odd:"+strings.Repeat("x", 300)))
	longWinded := submit(t, controlplane.Person("mallory"), controlplane.ClientRequest("system:"+strings.Repeat("é", 5000)))
	refuse("alice", rehearsed, metav1.DryRunAll)
	refuse("alice", rehearsedThenTried, metav1.DryRunAll)
	refuse("alice", rehearsedThenTried)
	refuse("alice", triedByTwo)
	refuse("bob", triedByTwo)
	refuse("alice", oddlyNamed)
	refuse("alice", longWinded)
	check(t, alice().Approve(t.Context(), allowed.Name))
	addNode(t, "worker-1", "10.0.0.11")
	retried := askToJoin(t, "worker-1")
	eventually(t, func() error {
		if tries := metric(t, replica, "csrgate_decisions_total", `signer="node-client"`, `outcome="refused"`); tries < 4 {
			return fmt.Errorf("kube-controller-manager has tried %v times", tries)
		}
		return nil
	})
	waitForEvents(t, triedByTwo, "ApprovalRefused", 2)
	if forged := metric(t, replica, "csrgate_unconfirmed_reviews_total"); forged > 0 {
		t.Errorf("%v of the API server's reviews were taken for another caller's", forged)
	}
	check(t, replica.Stop())

	for _, test := range []struct {
		name      string
		csr       *controlplane.CSR
		approvers []string
	}{
		{"an allowed approval leaves none", allowed, nil},
		{"a dry run leaves none", rehearsed, nil},
		{"a dry run does not hide the real attempt", rehearsedThenTried, []string{"alice"}},
		{"two approvers leave two", triedByTwo, []string{"alice", "bob"}},
		{"the controller manager's retries leave one", retried, []string{controllerManager}},
		{"a CSR whose name no Event may have gets one", oddlyNamed, []string{"alice"}},
		{"a very long message is no obstacle", longWinded, []string{"alice"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			events, err := cluster.Admin.Events(t.Context(), test.csr)
			check(t, err)
			if len(events) != len(test.approvers) {
				t.Fatalf("%d Events, want %d: %v", len(events), len(test.approvers), events)
			}
			var messages strings.Builder
			for _, event := range events {
				messages.WriteString(event.Message)
			}
			check(t, mentions(messages.String(), test.approvers...))
		})
	}
}

func TestAThousandRefusalsGiveAThousandEventsAndLogLines(t *testing.T) {
	const count = 1000
	replica := install(t, controlplane.GateOptions{}).Replica()
	refuseMany(t, count)
	eventually(t, func() error {
		if dropped := metric(t, replica, "csrgate_events_dropped_total"); dropped > 0 {
			t.Fatalf("%v Events were dropped", dropped)
		}
		if written := len(allEvents(t)); written < count {
			return fmt.Errorf("%d Events so far", written)
		}
		return nil
	})
	check(t, replica.Stop())
	wantOneEventEach(t, count)

	lines, logged := 0, map[string]bool{}
	for line := range strings.Lines(replica.Stdout()) {
		var entry struct{ CSR string }
		check(t, json.Unmarshal([]byte(line), &entry))
		logged[entry.CSR] = true
		lines++
	}
	if lines != count || len(logged) != count {
		t.Errorf("%d log lines on %d CSRs, want %d of each", lines, len(logged), count)
	}
}

func TestTroubleWithTheEventAPI(t *testing.T) {
	const count = 50
	isEvent := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/events") }
	setUp := func(t *testing.T) (*apiLink, *controlplane.Replica) {
		t.Helper()
		link := newAPILink(t)
		return link, install(t, controlplane.GateOptions{APIServer: link.URL}).Replica()
	}

	t.Run("while it hangs decisions go on, and a replica that is stopping waits to write its Events", func(t *testing.T) {
		link, replica := setUp(t)
		hanging := make(chan struct{})
		release := sync.OnceFunc(func() { close(hanging) })
		defer release()
		link.inject(func(r *http.Request) int {
			if isEvent(r) {
				<-hanging
			}
			return 0
		})
		refuseMany(t, count)
		check(t, alice().Approve(t.Context(), goodCSR(t).Name))
		wantOneEventEach(t, 0)

		stopped := make(chan error, 1)
		go func() { stopped <- replica.Stop() }()
		eventually(t, func() error {
			if replica.Ready(t.Context()) == nil {
				return fmt.Errorf("%s is still ready", replica.Name)
			}
			return nil
		})
		release()
		check(t, <-stopped)
		wantOneEventEach(t, count)
	})

	t.Run("while it fails decisions go on, are logged, and every lost Event is counted", func(t *testing.T) {
		link, replica := setUp(t)
		link.inject(func(r *http.Request) int {
			if isEvent(r) {
				return http.StatusForbidden
			}
			return 0
		})
		refuseMany(t, count)
		check(t, alice().Approve(t.Context(), goodCSR(t).Name))
		waitForMetric(t, replica, count, "csrgate_events_dropped_total")
		eventually(t, func() error { return mentions(replica.Stdout(), `"burst-0"`, fmt.Sprintf(`"burst-%d"`, count-1)) })
	})
}

func TestTheAPIServersAuditLogHoldsTheFindings(t *testing.T) {
	install(t, controlplane.GateOptions{Settings: `
rules: {self-approval: warn}
exceptions:
  - name: monitoring
    reason: The monitoring stack has a name of its own.
    match: {commonName: "system:monitoring", organizations: []}
    waive: [reserved-identity]
`})
	for _, test := range []struct {
		name, reason string
		csr          *controlplane.CSR
		want         []string
	}{
		{"of a refusal", "ApprovalRefused", badCSR(t), []string{"reserved-identity"}},
		{"of a warning", "ApprovalWarning", submit(t, controlplane.Person("alice"), controlplane.ClientRequest("alice")), []string{"self-approval"}},
		{"of a waiver", "RuleWaived", submit(t, controlplane.Person("dev"), controlplane.ClientRequest("system:monitoring")), []string{"reserved-identity", "monitoring"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if err := alice().Approve(t.Context(), test.csr.Name); (err != nil) != (test.reason == "ApprovalRefused") {
				t.Fatalf("approving: %v", err)
			}
			waitForEvents(t, test.csr, test.reason, 1)
			eventually(t, func() error { return mentions(auditAnnotations(t, test.csr), test.want...) })
		})
	}
}

// auditAnnotations returns what csrgate added to the API server's records of the CSR's approval.
func auditAnnotations(t *testing.T, csr *controlplane.CSR) string {
	t.Helper()
	log, err := os.ReadFile(cluster.AuditLog)
	check(t, err)
	var found strings.Builder
	for line := range strings.Lines(string(log)) {
		var record struct{ Annotations map[string]string }
		if !strings.Contains(line, "/"+csr.Name+"/approval") || json.Unmarshal([]byte(line), &record) != nil {
			continue
		}
		for key, value := range record.Annotations {
			if strings.HasPrefix(key, "approval.csrgate.io/") {
				fmt.Fprintf(&found, "%s=%s\n", key, value)
			}
		}
	}
	return found.String()
}
