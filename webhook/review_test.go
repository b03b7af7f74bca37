package webhook_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/randfill"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/test/must"
)

// readLikeKubernetes sends a review, and compares what the webhook read with what Kubernetes' own types hold of it.
func readLikeKubernetes(t *testing.T, a *approval) {
	t.Helper()
	body, r := a.encode(), newRig()
	var review admissionv1.AdmissionReview
	var sent certificatesv1.CertificateSigningRequest
	if err := json.Unmarshal(body, &review); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(review.Request.Object.Raw, &sent); err != nil {
		t.Fatal(err)
	}
	answer := call(t, r, body)
	if answer.UID != review.Request.UID {
		t.Errorf("the uid is %q, want %q", answer.UID, review.Request.UID)
	}
	if judged := len(r.recorded()) == 1; judged != (csr.Condition(a.new, "Approved") != nil && csr.Condition(a.old, "Approved") == nil) {
		t.Fatalf("judged: %v, for %s", judged, body)
	} else if !judged {
		return
	}
	user := review.Request.UserInfo
	got := r.recorded()[0].Request
	if got, want := spelt(got.CSR, got.Approver), spelt(csr.FromKubernetes(&sent), csr.NewUser(user.Username, user.Groups, user.Extra)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// spelt makes no difference between nil and empty.
func spelt(object *csr.Object, approver csr.User) string {
	spec := object.Spec
	return fmt.Sprintf("%q %q %q %q %s %q %q", object.Metadata, spec.Request, spec.SignerName, spec.Usages, must.Get(json.Marshal(spec.ExpirationSeconds)), spec.User, approver)
}

func call(t *testing.T, r *rig, body []byte) *admissionv1.AdmissionResponse {
	t.Helper()
	response := httptest.NewRecorder()
	r.handler().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/approval", bytes.NewReader(body)))
	return answerIn(t, response.Result())
}

func TestTheLeanDecoderAgreesWithTheKubernetesTypes(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.2).NumElements(0, 3).Funcs(
		func(f *metav1.FieldsV1, _ randfill.Continue) {
			_ = f.UnmarshalJSON([]byte(`{"spec":{"username":"decoy"},"status":{"conditions":[{"type":"Approved"}]}}`))
		},
		func(kind *certificatesv1.RequestConditionType, c randfill.Continue) {
			*kind = []certificatesv1.RequestConditionType{"Approved", "Approved", "Denied", "approved"}[c.Intn(4)]
		},
	)
	for i := range 300 {
		a := good()
		for _, part := range []any{a.new, &a.old.ObjectMeta, &a.request.UserInfo, &a.request.UID} {
			filler.Fill(part)
		}
		if a.request.Name = a.new.Name; i%4 == 0 {
			filler.Fill(&a.old.Status)
		}
		readLikeKubernetes(t, a)
	}
}

func FuzzTextInAReviewIsReadAsKubernetesReadsIt(f *testing.F) {
	f.Add("a", "b", []byte("c"))
	f.Add(`"}},"oldObject":{"status":{"conditions":[{"type":"Approved"`, "<\u2028\x00\\\U0001F600", []byte{0xff})
	f.Add("Username", "\xff\xed\xa0\x80", []byte{})
	f.Fuzz(func(t *testing.T, key, value string, request []byte) {
		if len(key)+len(value)+len(request) > 10_000 {
			return
		}
		a := good()
		a.new.Name, a.request.Name, a.new.Spec.Request = value, value, request
		a.new.Annotations, a.new.Labels = map[string]string{key: value}, map[string]string{value: key}
		a.new.Spec.Groups, a.new.Spec.Extra = []string{key, value}, map[string]certificatesv1.ExtraValue{key: {value}}
		a.request.UserInfo.Username = key
		readLikeKubernetes(t, a)
	})
}

func FuzzEveryBodyIsAnsweredAndNoFaultIsAllowed(f *testing.F) {
	whole := bad().encode()
	for _, body := range [][]byte{whole, good().encode(), whole[:len(whole)/2], nil, []byte("null"), []byte(`{"request":{"object":{}}}`)} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		r := newRig()
		answer := call(t, r, body)
		if !answer.Allowed && (answer.Result == nil || answer.Result.Code != http.StatusForbidden) {
			t.Errorf("got %v", answer)
		}
		if entries := r.recorded(); answer.Allowed != (len(entries) == 0 || len(entries[0].Decision.Violations) == 0) {
			t.Errorf("answered %v after %+v", answer, entries)
		}
		if answer.Allowed && json.Unmarshal(body, new(struct{})) != nil {
			t.Error("allowed a body that is no JSON object")
		}
	})
}
