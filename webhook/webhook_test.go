package webhook_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/test/must"
	"github.com/csrgate/csrgate/webhook"
)

const reviewUID = "review-1"

var defaults = sync.OnceValue(func() *policy.Policy { return must.Get(policy.Load(nil, nil)) })

// approval is the review, in Kubernetes' own types, of alice's approval of a client certificate.
type approval struct {
	request  admissionv1.AdmissionRequest
	old, new *certificatesv1.CertificateSigningRequest
}

func approvalFor(commonName string) *approval {
	pending := &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: "csr-1", UID: "uid-1"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    must.Get(cases.Keys{}.Sign(cases.Request{CommonName: cases.Names{commonName}})),
			SignerName: csr.ClientSigner, Usages: []certificatesv1.KeyUsage{"client auth"}, Username: "bob",
		},
	}
	a := &approval{old: pending, new: pending.DeepCopy(), request: admissionv1.AdmissionRequest{
		UID: reviewUID, Name: pending.Name, Operation: admissionv1.Update, SubResource: "approval",
		Kind:     metav1.GroupVersionKind{Group: certificatesv1.GroupName, Version: "v1", Kind: "CertificateSigningRequest"},
		UserInfo: authenticationv1.UserInfo{Username: "alice"},
	}}
	a.new.Status = statusOf("Approved")
	return a
}

func good() *approval { return approvalFor("bob") }
func bad() *approval  { return approvalFor("system:admin") }

func statusOf(types ...certificatesv1.RequestConditionType) (status certificatesv1.CertificateSigningRequestStatus) {
	for _, kind := range types {
		status.Conditions = append(status.Conditions, certificatesv1.CertificateSigningRequestCondition{Type: kind, Status: "True"})
	}
	return status
}

func (a *approval) with(change func(*approval)) *approval {
	change(a)
	return a
}

func (a *approval) encode() []byte {
	request := a.request
	request.Object, request.OldObject = runtime.RawExtension{Object: a.new}, runtime.RawExtension{Raw: must.Get(json.Marshal(a.old))}
	return must.Get(json.Marshal(admissionv1.AdmissionReview{Request: &request}))
}

// paddedTo makes the review exactly that large, in a field that csrgate does not read.
func (a *approval) paddedTo(size int) []byte {
	a.new.GenerateName = "a"
	a.new.GenerateName += strings.Repeat("a", size-len(a.encode()))
	return a.encode()
}

// rig is the webhook with the default policy, unless a test changes its fields.
type rig struct {
	policy *policy.Policy
	// onAsk runs in the middle of each decision on a client certificate, and onRecord before each is recorded.
	onAsk, onRecord func()

	mu      sync.Mutex
	entries []audit.Entry
}

func newRig() *rig { return &rig{policy: defaults(), onAsk: func() {}, onRecord: func() {}} }

func (r *rig) Rights(context.Context, string, []string) (inventory.Rights, error) {
	r.onAsk()
	return inventory.Rights{}, nil
}

func (r *rig) Record(entry audit.Entry) {
	r.onRecord()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = append(r.entries, entry)
}

func (r *rig) recorded() []audit.Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.entries
}

func (r *rig) handler() http.Handler {
	return webhook.New(webhook.Options{
		Gate: &gate.Gate{Inventory: inventory.NewStore(), Authorizer: r}, Policy: func() *policy.Policy { return r.policy }, Recorder: r,
	})
}

func (r *rig) serve(t *testing.T) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(r.handler())
	t.Cleanup(server.Close)
	return server
}

func (r *rig) review(t *testing.T, path string, body []byte) *admissionv1.AdmissionResponse {
	t.Helper()
	return post(t, r.serve(t), path, bytes.NewReader(body))
}

// post is safe to call from any goroutine.
func post(t *testing.T, server *httptest.Server, path string, body io.Reader) *admissionv1.AdmissionResponse {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	response, err := server.Client().Do(must.Get(http.NewRequestWithContext(ctx, http.MethodPost, server.URL+path, body)))
	if err != nil {
		t.Errorf("no answer, which approves where the webhook fails open: %v", err)
		return &admissionv1.AdmissionResponse{}
	}
	defer response.Body.Close()
	return answerIn(t, response)
}

// answerIn checks all that the API server does before it counts a response as an answer.
func answerIn(t *testing.T, response *http.Response) *admissionv1.AdmissionResponse {
	t.Helper()
	var review admissionv1.AdmissionReview
	err := json.Unmarshal(must.Get(io.ReadAll(response.Body)), &review)
	if err != nil || response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "application/json" ||
		review.GroupVersionKind() != admissionv1.SchemeGroupVersion.WithKind("AdmissionReview") || review.Response == nil {
		t.Errorf("no proper answer: %s, %v, %v", response.Status, review, err)
		return &admissionv1.AdmissionResponse{}
	}
	return review.Response
}

// wantAnswer wants a refusal with the text, or without one that the review is allowed.
func wantAnswer(t *testing.T, got *admissionv1.AdmissionResponse, refusal string) {
	t.Helper()
	switch {
	case got.UID != reviewUID:
		t.Errorf("the uid is %q, so the API server would not count the answer", got.UID)
	case got.Allowed != (refusal == ""):
		t.Errorf("got %v, want the refusal %q", got, refusal)
	case !got.Allowed && (got.Result.Code != http.StatusForbidden || got.Result.Reason != metav1.StatusReasonForbidden || !strings.Contains(got.Result.Message, refusal)):
		t.Errorf("got %v, want 403 Forbidden with %q", got.Result, refusal)
	}
}

func TestOnlyARequestThatAddsApprovedIsJudged(t *testing.T) {
	const refusal = `csrgate refused CSR "csr-1": [reserved-identity] the common name "system:admin"`
	for _, c := range []struct {
		name     string
		review   *approval
		refusal  string
		recorded int
	}{
		{"a good approval", good(), "", 1},
		{"a bad one", bad(), refusal, 1},
		{"one among other conditions", bad().with(func(a *approval) { a.new.Status = statusOf("Reviewed", "Approved", "Failed") }), refusal, 1},
		{"one whose status is not True", bad().with(func(a *approval) { a.new.Status.Conditions[0].Status = "" }), refusal, 1},
		{"one without an old object", bad().with(func(a *approval) { a.old = nil }), refusal, 1},
		{"one that adds an annotation as it approves", good().with(func(a *approval) {
			a.new.Annotations = map[string]string{"experimental.cert-manager.io/request-is-ca": "true"}
		}), "[no-ca]", 1},
		{"a denial", bad().with(func(a *approval) { a.new.Status = statusOf("Denied") }), "", 0},
		{"a denial of what cannot be parsed", bad().with(func(a *approval) { a.new.Status, a.new.Spec.Request = statusOf("Denied"), nil }), "", 0},
		{"an update of an approved CSR", bad().with(func(a *approval) { a.old.Status = statusOf("Approved") }), "", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig()
			wantAnswer(t, r.review(t, "/approval", c.review.encode()), c.refusal)
			if got := len(r.recorded()); got != c.recorded {
				t.Errorf("%d decisions were recorded, want %d", got, c.recorded)
			}
		})
	}
}

func TestARefusalListsItsFindingsAsCauses(t *testing.T) {
	r := newRig()
	got := r.review(t, "/approval", bad().with(func(a *approval) { a.new.Spec.Usages = []certificatesv1.KeyUsage{"cert sign"} }).encode())
	var want []metav1.StatusCause
	for _, violation := range r.recorded()[0].Decision.Violations {
		want = append(want, metav1.StatusCause{Type: metav1.CauseType(violation.Rule), Message: violation.Message})
	}
	if len(want) < 2 || !reflect.DeepEqual(got.Result.Details.Causes, want) {
		t.Errorf("the causes are %v, want %v", got.Result.Details.Causes, want)
	}
}

func TestADryRunIsJudgedAndRecordedAsOne(t *testing.T) {
	for _, dryRun := range []bool{true, false} {
		r := newRig()
		wantAnswer(t, r.review(t, "/approval", bad().with(func(a *approval) { a.request.DryRun = &dryRun }).encode()), "[reserved-identity]")
		if e := r.recorded()[0]; e.DryRun != dryRun || e.Action != audit.Approve || e.Decision.Approver != "alice" || e.Caller == "" {
			t.Errorf("recorded %+v", e)
		}
	}
}

func TestTheAnswerTellsTheApproverAndTheAuditLog(t *testing.T) {
	const waiver = "exceptions: [{name: mine, reason: test, match: {commonName: '*', organizations: []}, waive: [reserved-identity]}]"
	for _, c := range []struct {
		settings, outcome, key string
		warnings               int
	}{
		{"", "refused", "violations", 0},
		{"mode: warn", "warned", "warnings", 1},
		{waiver, "allowed", "waived", 0},
	} {
		t.Run(c.outcome, func(t *testing.T) {
			r := newRig()
			r.policy = must.Get(policy.Load(policy.Files{{Name: policy.SettingsFile, Text: c.settings}}, nil))
			got := r.review(t, "/approval", approvalFor("system:\x1b[2J\n").with(func(a *approval) { a.new.Name = "\r" + strings.Repeat("n", 9000) }).encode())
			finding := got.AuditAnnotations[c.key]
			want := map[string]string{"outcome": c.outcome, "policy": r.policy.Hash, c.key: finding}
			if !reflect.DeepEqual(got.AuditAnnotations, want) || !strings.HasPrefix(finding, "[reserved-identity]") || len(got.Warnings) != c.warnings {
				t.Errorf("got %v", got)
			}
			shown := got.Warnings
			if !got.Allowed {
				shown = append(shown, got.Result.Message)
			}
			for _, line := range shown {
				if len(line) > 1024 || strings.ContainsAny(line, "\x1b\r\n") || !strings.Contains(line, `CSR "\rnnn`) || !strings.HasSuffix(line, finding) {
					t.Errorf("the approver would see %q", line)
				}
			}
		})
	}
}

func TestAReviewThatCannotBeReadIsRefused(t *testing.T) {
	whole := string(good().encode())
	edited := func(from, to string) string { return strings.Replace(whole, from, to, 1) }
	for _, c := range []struct{ name, body, want string }{
		{"it is cut short", whole[:len(whole)/2], "cannot be decoded"},
		{"it lacks its last brace", whole[:len(whole)-1], "cannot be decoded"},
		{"more follows it", whole + "{}", "cannot be decoded"},
		{"a field has the wrong type", edited(`"usages":["client auth"]`, `"usages":1`), "cannot be decoded"},
		{"the request is not base64", edited(`"request":"`, `"request":"!`), "cannot be decoded"},
		{"it nests without end", edited(`"spec":`, `"a":`+strings.Repeat("[", 200_000)), "cannot be decoded"},
		{"it has no object", edited(`"object"`, `"other"`), "no request.object"},
		{"it is of another kind", edited("CertificateSigningRequest", "Pod"), `"Pod"`},
		{"the request is not PEM", string(good().with(func(a *approval) { a.new.Spec.Request = []byte("a") }).encode()), "PEM block"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig()
			wantAnswer(t, r.review(t, "/approval", []byte(c.body)), c.want)
			if entries := r.recorded(); len(entries) != 1 || entries[0].Decision.Outcome() != gate.Error || entries[0].Decision.CSR != "csr-1" {
				t.Errorf("recorded %+v", entries)
			}
		})
	}
}

func TestReviewsAreJudgedUpToTheLimitAndRefusedPastIt(t *testing.T) {
	const tooLarge = `CSR "csr-1": [error] the review is larger than the limit of 1048576 bytes`
	server := newRig().serve(t)
	var senders sync.WaitGroup
	for size, refusal := range map[int]string{
		64<<10 - 1: "", 64 << 10: "", 64<<10 + 1: "", webhook.MaxReviewBytes: "", webhook.MaxReviewBytes + 1: tooLarge, 16 << 20: tooLarge,
	} {
		body := good().paddedTo(size)
		for range 2 {
			senders.Go(func() { wantAnswer(t, post(t, server, "/approval?timeout=30s", bytes.NewReader(body)), refusal) })
			// A reader of unknown length is sent in chunks.
			senders.Go(func() {
				wantAnswer(t, post(t, server, "/approval?timeout=30s", io.MultiReader(bytes.NewReader(body))), refusal)
			})
		}
	}
	senders.Wait()
}

func TestAPanicCostsNoAnswer(t *testing.T) {
	deciding, recording := newRig(), newRig()
	deciding.onAsk, recording.onRecord = func() { panic("a bug") }, func() { panic("a bug") }
	wantAnswer(t, deciding.review(t, "/approval", good().encode()), "internal error: a bug")
	wantAnswer(t, recording.review(t, "/approval", bad().encode()), "[reserved-identity]")
}

func TestStuckDecisionsAreRefusedAndTheWebhookRecovers(t *testing.T) {
	const many = 100 // More than are decided at once.
	r, released := newRig(), make(chan struct{})
	r.onAsk = func() { <-released }
	server, body := r.serve(t), good().encode()
	var senders sync.WaitGroup
	for range many {
		senders.Go(func() { wantAnswer(t, post(t, server, "/approval?timeout=300ms", bytes.NewReader(body)), "[error]") })
	}
	senders.Wait()
	close(released)
	wantAnswer(t, post(t, server, "/approval?timeout=30s", bytes.NewReader(body)), "")
	server.Close()
	if got := len(r.recorded()); got != many+1 {
		t.Errorf("%d decisions were recorded, want one for each of %d answers", got, many+1)
	}
}

func TestAReplicaWithoutAPolicyRefusesApprovalsAndPassesDenials(t *testing.T) {
	r := newRig()
	r.policy = nil
	wantAnswer(t, r.review(t, "/approval", good().encode()), "no policy yet")
	wantAnswer(t, r.review(t, "/approval", good().with(func(a *approval) { a.new.Status = statusOf("Denied") }).encode()), "")
}

func TestAnnotationsThatShapeTheCertificateAreFixedBetweenApprovalAndSigning(t *testing.T) {
	type annotations = map[string]string
	const prefix = "experimental.cert-manager.io/"
	const isCA, duration = prefix + "request-is-ca", prefix + "request-duration"
	approved, issued := statusOf("Approved"), statusOf("Approved")
	issued.Certificate = []byte("a")
	for _, c := range []struct {
		name          string
		status        certificatesv1.CertificateSigningRequestStatus
		before, after annotations
		refusal       string
	}{
		{"one is added", approved, nil, annotations{isCA: "true"}, isCA},
		{"one is changed", approved, annotations{duration: "1h"}, annotations{duration: "9h"}, duration},
		{"one is removed", approved, annotations{duration: "1h"}, nil, duration},
		{"an empty one is added", approved, nil, annotations{prefix + "private-key-secret-name": ""}, "private-key-secret-name"},
		{"Venafi's fields are added", approved, nil, annotations{"venafi." + prefix + "custom-fields": "[]"}, "custom-fields"},
		{"Venafi's signer notes its pickup", approved, annotations{duration: "1h"}, annotations{duration: "1h", "venafi." + prefix + "pickup-id": "a"}, ""},
		{"the CSR is still pending", statusOf(), nil, annotations{isCA: "true"}, ""},
		{"it is signed already", issued, nil, annotations{isCA: "true"}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := good()
			a.old.Status, a.old.Annotations, a.new.Annotations = c.status, c.before, c.after
			a.new.Status = issued // Only the old status counts.
			r := newRig()
			wantAnswer(t, r.review(t, "/annotations", a.encode()), c.refusal)
			if entries := r.recorded(); (c.refusal != "") != (len(entries) == 1 && entries[0].Action == audit.Annotate) {
				t.Errorf("recorded %+v", entries)
			}
		})
	}
	wantAnswer(t, newRig().review(t, "/annotations", good().paddedTo(webhook.MaxReviewBytes+1)), "larger than the limit")
}
