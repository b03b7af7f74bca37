package properties

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/cli"
	"github.com/csrgate/csrgate/internal/cli/replay"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/test/must"
	"github.com/csrgate/csrgate/webhook"
)

func csrOf(s cases.Prepared) tree {
	return tree{"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": s.Request.CSR.Metadata, "spec": s.Request.CSR.Spec}
}

type lastEntry struct{ audit.Entry }

func (l *lastEntry) Record(entry audit.Entry) { l.Entry = entry }

// admit sends the prepared's approval to the webhook, and returns what that records.
func admit(t *testing.T, s cases.Prepared, p *policy.Policy) audit.Entry {
	t.Helper()
	approved := csrOf(s)
	approved["status"] = tree{"conditions": []tree{{"type": "Approved", "status": "True"}}}
	body := must.Get(json.Marshal(tree{"request": tree{"uid": "a", "userInfo": s.Request.Approver, "object": approved, "oldObject": csrOf(s)}}))
	var recorded lastEntry
	response := httptest.NewRecorder()
	webhook.New(webhook.Options{Gate: &gate.Gate{Inventory: s.Gate.Inventory}, Policy: func() *policy.Policy { return p }, Recorder: &recorded}).
		ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/approval", bytes.NewReader(body)))
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(response.Body.Bytes(), &review); err != nil || review.Response.Allowed != recorded.Decision.Allowed {
		t.Fatalf("answered %s after %+v", response.Body, recorded.Decision)
	}
	return recorded.Entry
}

func run(t *testing.T, input []byte, args ...string) (output []byte, status int) {
	t.Helper()
	var out, errOut bytes.Buffer
	status = cli.Run(t.Context(), append([]string{"csrgate"}, args...), genericiooptions.IOStreams{In: bytes.NewReader(input), Out: &out, ErrOut: &errOut})
	if status > 1 {
		t.Fatalf("%q: %s", args, &errOut)
	}
	return out.Bytes(), status
}

func (w world) policyDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, policy.SettingsFile), must.Get(json.Marshal(w.settings)), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTheWebhookAndCheckAgree(t *testing.T) {
	for seed := range uint64(40) {
		w := newWorld(seed, 0)
		prepared := w.stage()
		args := []string{"check", "-f", "-", "-o", "json", "--policy", w.policyDir(t), "--approver", w.Approver.Username}
		for _, group := range w.Approver.Groups {
			args = append(args, "--approver-group", group)
		}
		output, status := run(t, bytes.Join(append(prepared.Objects, must.Get(json.Marshal(csrOf(prepared)))), []byte("\n")), args...)
		var checked []gate.Decision
		if err := json.Unmarshal(output, &checked); err != nil || len(checked) != 1 {
			t.Fatalf("check printed %s", output)
		}
		if want := admit(t, prepared, prepared.Policy).Decision; verdict(checked[0]) != verdict(*want) || (status == 0) != want.Allowed {
			t.Errorf("world %d: check exits %d with\n%s\nbut the webhook says\n%s", seed, status, verdict(checked[0]), verdict(*want))
		}
	}
}

// The log is written under other settings, so anything of theirs in it would show.
func TestReplayAgreesWithAWebhookThatHasTheNewPolicy(t *testing.T) {
	var all []cases.Prepared
	var logged []gate.Decision
	var log []byte
	for seed := range uint64(worlds) {
		prepared := newWorld(seed, 0).stage()
		entry := admit(t, prepared, prepared.Policy)
		all, logged, log = append(all, prepared), append(logged, *entry.Decision), fmt.Appendf(log, "%s\n", must.Get(audit.Line(entry)))
	}
	for seed := range uint64(3) {
		next := newWorld(seed, 0)
		output, _ := run(t, log, "replay", "-", "-o", "json", "--policy", next.policyDir(t))
		replayed := map[string]string{}
		for line := range strings.Lines(string(output)) {
			var change replay.Change
			if err := json.Unmarshal([]byte(line), &change); err != nil {
				t.Fatal(err)
			}
			replayed[change.Before.CSR] = verdict(change.After)
		}
		if len(replayed) == 0 {
			t.Error("no decision changed")
		}
		for i, prepared := range all {
			want := admit(t, prepared, all[seed].Policy).Decision
			if got, listed := replayed[want.CSR]; listed != (want.Outcome() != logged[i].Outcome()) || listed && got != verdict(*want) {
				t.Errorf("world %d under the settings of %d: replay lists\n%s\nbut the webhook says\n%s\nand said\n%s", i, seed, got, verdict(*want), verdict(logged[i]))
			}
		}
	}
}
