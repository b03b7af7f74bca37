package integration

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/test/controlplane"
)

const (
	againstPolicy       = "ApprovedAgainstPolicy"
	againstPolicyMetric = "csrgate_approved_against_policy_total"
)

// approveUnseen approves while no replica is up.
func approveUnseen(t *testing.T, csr *controlplane.CSR) *controlplane.CSR {
	t.Helper()
	check(t, cluster.As(controlplane.Approver("mallory", "csrgate:outage")).Approve(t.Context(), csr.Name))
	return csr
}

// issuedLines returns what the replica has logged of the CSR's certificate, once that is at least so many lines.
func issuedLines(t *testing.T, replica *controlplane.Replica, csr *controlplane.CSR, atLeast int) (found []audit.Issued) {
	t.Helper()
	eventually(t, func() error {
		found = nil
		for line := range strings.Lines(replica.Stdout()) {
			var issued audit.Issued
			if json.Unmarshal([]byte(line), &issued) == nil && issued.Format == "csrgate.issued.v1" && issued.UID == string(csr.UID) {
				found = append(found, issued)
			}
		}
		if len(found) < atLeast {
			return fmt.Errorf("%s has logged the certificate of %q %d times, want %d", replica.Name, csr.Name, len(found), atLeast)
		}
		return nil
	})
	return found
}

// wantFlagged fails unless exactly these CSRs have an ApprovedAgainstPolicy Event, and one each.
func wantFlagged(t *testing.T, csrs ...*controlplane.CSR) {
	t.Helper()
	var got, want []string
	for _, event := range allEvents(t) {
		if event.Reason == againstPolicy {
			got = append(got, event.InvolvedObject.Name)
		}
	}
	for _, csr := range csrs {
		want = append(want, csr.Name)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s Events are on %q, want %q", againstPolicy, got, want)
	}
}

func TestLookBack(t *testing.T) {
	gate, ctx := install(t, controlplane.GateOptions{Settings: "rules: {max-duration: warn}\nsigners: {kubernetes.io/kube-apiserver-client: {maxDuration: 1h}}"}), t.Context()
	leader := gate.Replica()

	joined := askToJoin(t, "worker-1")
	wantIssued(t, joined)
	addNode(t, "worker-1", "10.1.0.1")
	check(t, leader.Stop())
	bad, onlyWarned := approveUnseen(t, badCSR(t)), approveUnseen(t, goodCSR(t))
	wildcard := approveUnseen(t, submit(t, controlplane.Kubelet("worker-1"), controlplane.ServingRequest("worker-1", "*.example.com")))
	crowded := controlplane.ServingRequest("worker-1")
	for i := range 300 {
		crowded.Addresses = append(crowded.Addresses, fmt.Sprintf("name-%d.example.com", i))
	}
	padded := approveUnseen(t, submit(t, controlplane.Kubelet("worker-1"), crowded))
	check(t, leader.Start())

	t.Run("approvals in an outage that break an enforced rule or a limit get a Warning and are counted", func(t *testing.T) {
		for rule, csr := range map[string]*controlplane.CSR{"reserved-identity": bad, "reserved-address": wildcard, "error": padded} {
			event := waitForEvents(t, csr, againstPolicy, 1)[0]
			check(t, mentions(event.Type+event.Message, "Warning", "["+rule+"]"))
			waitForMetric(t, leader, 1, againstPolicyMetric, `rule="`+rule+`"`)
			if breaks := issuedLines(t, leader, csr, 1)[0].Breaks; !slices.Equal(breaks, []string{rule}) {
				t.Errorf("the certificate of %q is logged as breaking %q, want %s", csr.Name, breaks, rule)
			}
		}
	})

	t.Run("the log describes the certificate that was issued", func(t *testing.T) {
		certificate, err := cluster.Admin.WaitForCertificate(ctx, wildcard.Name)
		check(t, err)
		got := issuedLines(t, leader, wildcard, 1)[0]
		if got.CSR != wildcard.Name || strings.TrimLeft(got.Serial, "0") != fmt.Sprintf("%X", certificate.SerialNumber) ||
			got.KeySHA256 != fmt.Sprintf("%x", sha256.Sum256(certificate.RawSubjectPublicKeyInfo)) || !got.NotAfter.Equal(certificate.NotAfter) ||
			got.Subject != "CN=system:node:worker-1,O=system:nodes" || !slices.Equal(got.Names, []string{"*.example.com"}) {
			t.Errorf("logged %+v", got)
		}
	})

	t.Run("a node that has joined since, and a rule that only warns, are not flagged, and a restart adds no Event", func(t *testing.T) {
		issuedLines(t, leader, joined, 1)
		issuedLines(t, leader, onlyWarned, 1)
		check(t, leader.Stop())
		check(t, leader.Start())
		for _, csr := range []*controlplane.CSR{bad, wildcard, padded} {
			issuedLines(t, leader, csr, 2)
		}
		wantFlagged(t, bad, wildcard, padded)
	})

	follower, err := gate.AddReplica()
	check(t, err)
	check(t, follower.WaitReady(ctx))

	t.Run("only the leader counts what waits, and no signer's name becomes a series", func(t *testing.T) {
		foreign := controlplane.ClientRequest("dev")
		foreign.Signer = "example.com/nobody"
		check(t, alice().Approve(ctx, submit(t, controlplane.Person("dev"), foreign).Name))
		waiting := goodCSR(t)
		waitForMetric(t, leader, 1, "csrgate_unsigned_csrs", `signer="other"`)
		waitForMetric(t, leader, 1, "csrgate_pending_csrs", `signer="client"`)
		if age := metric(t, leader, "csrgate_oldest_pending_csr_age_seconds", `signer="client"`); age <= 0 {
			t.Errorf("the oldest pending CSR is %v s old", age)
		}
		check(t, cluster.Admin.CSRs().Delete(ctx, waiting.Name, metav1.DeleteOptions{}))
		waitForMetric(t, leader, 0, "csrgate_pending_csrs")
		page, err := follower.Metrics(ctx)
		check(t, err)
		for _, name := range []string{"pending_csr", "unsigned_csrs", againstPolicyMetric} {
			if strings.Contains(page, name) {
				t.Errorf("the follower has a metric %s", name)
			}
		}
	})

	t.Run("a new leader adds no Event but for what a stricter policy refuses", func(t *testing.T) {
		check(t, leader.Stop())
		waitForMetric(t, follower, 3, againstPolicyMetric)
		check(t, gate.SetPolicy(ctx, map[string]string{"settings.yaml": "signers: {kubernetes.io/kube-apiserver-client: {maxDuration: 1h}}"}))
		check(t, mentions(waitForEvents(t, onlyWarned, againstPolicy, 1)[0].Message, "[max-duration]"))
		if dropped := metric(t, follower, "csrgate_events_dropped_total"); dropped > 0 {
			t.Errorf("%v Events count as dropped", dropped)
		}
		check(t, follower.Stop()) // It flushes its Events.
		wantFlagged(t, bad, wildcard, padded, onlyWarned)
	})
}
