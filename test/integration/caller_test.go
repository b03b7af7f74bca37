package integration

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/csrgate/csrgate/test/controlplane"
)

// reviewOf returns what the API server would send if alice approved the CSR.
func reviewOf(csr *controlplane.CSR) *admissionv1.AdmissionReview {
	const group = "certificates.k8s.io"
	return &admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID:         uuid.NewUUID(),
			Kind:        metav1.GroupVersionKind{Group: group, Version: "v1", Kind: "CertificateSigningRequest"},
			Resource:    metav1.GroupVersionResource{Group: group, Version: "v1", Resource: "certificatesigningrequests"},
			SubResource: "approval", Name: csr.Name, Operation: admissionv1.Update,
			UserInfo:  authenticationv1.UserInfo{Username: "alice"},
			Object:    runtime.RawExtension{Object: controlplane.WithApproval(csr)},
			OldObject: runtime.RawExtension{Object: csr},
		},
	}
}

// caller connects to a replica's port anew for each request.
func caller(certificates []tls.Certificate) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: cluster.CA.Pool(), Certificates: certificates},
	}}
}

// post sends a body to /approval. Like an approval, it returns nil if that is allowed, and a refusal as a status error.
func post(ctx context.Context, client *http.Client, replica *controlplane.Replica, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+replica.Address+"/approval?timeout=10s", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(response.Body).Decode(&review); err != nil || response.StatusCode != http.StatusOK || review.Response == nil {
		return fmt.Errorf("%s with no verdict", response.Status)
	}
	if review.Response.Allowed {
		return nil
	}
	return &apierrors.StatusError{ErrStatus: *review.Response.Result}
}

func postReview(t *testing.T, client *http.Client, replica *controlplane.Replica, review *admissionv1.AdmissionReview) error {
	t.Helper()
	return post(t.Context(), client, replica, encode(t, review))
}

func TestADirectCallerForgesNoEventAndIsNoticed(t *testing.T) {
	replica := install(t, controlplane.GateOptions{}).Replica()
	addNode(t, "worker-1", "10.0.0.11")
	invented := func(request controlplane.Request, requester controlplane.User) *controlplane.CSR {
		csr := request.CSR()
		csr.UID, csr.Spec.Username, csr.Spec.Groups = uuid.NewUUID(), requester.Name, requester.Groups
		return csr
	}
	framed := goodCSR(t)
	framed.Spec.Request = controlplane.ClientRequest("system:admin").CSR().Spec.Request
	misattributed := badCSR(t)
	misattributed.Spec.Username = "dev"
	dryRun := reviewOf(invented(controlplane.NodeClientRequest("worker-1").Named("dry-probe"), controlplane.Person("mallory")))
	dryRun.Request.DryRun = new(true)

	for i, test := range []struct {
		name   string
		review *admissionv1.AdmissionReview
	}{
		{"it invents a CSR", reviewOf(invented(controlplane.ClientRequest("system:admin").Named("invented"), controlplane.Person("dev")))},
		{"it puts a bad request into a real CSR", reviewOf(framed)},
		{"it puts another requester on a real CSR", reviewOf(misattributed)},
		{"it asks whether a Node exists, as a dry run", dryRun},
	} {
		t.Run(test.name, func(t *testing.T) {
			check(t, refusal(postReview(t, caller(nil), replica, test.review)))
			waitForMetric(t, replica, float64(i+1), "csrgate_unconfirmed_reviews_total")
			eventually(t, func() error { return mentions(replica.Stdout(), test.review.Request.Name) })
		})
	}

	t.Run("it confirms a Node's address by a review that is allowed", func(t *testing.T) {
		probe := invented(controlplane.ServingRequest("worker-1", "10.0.0.11").Named("quiet-probe"), controlplane.Kubelet("worker-1"))
		check(t, postReview(t, caller(nil), replica, reviewOf(probe)))
		eventually(t, func() error { return mentions(replica.Stdout(), "quiet-probe") })
	})

	check(t, replica.Stop())
	if events := allEvents(t); len(events) > 0 {
		t.Errorf("forged Events: %v", events)
	}
}

// Without a client CA this much remains: the API server can confirm a CSR, but not who tried to approve it.
func TestADirectCallerThatNamesAFalseApproverOfARealCSRIsLoggedByAddress(t *testing.T) {
	replica := install(t, controlplane.GateOptions{}).Replica()
	csr := badCSR(t)
	review := reviewOf(csr)
	review.Request.UserInfo.Username = "bystander"
	check(t, refusal(postReview(t, caller(nil), replica, review), "[reserved-identity]"))
	check(t, mentions(waitForEvents(t, csr, "ApprovalRefused", 1)[0].Message, "bystander"))
	eventually(t, func() error { return mentions(replica.Stdout(), `"approver":"bystander"`, `"caller":"127.0.0.1"`) })
	wantPending(t, csr)
}

func TestWithAClientCAOnlyTheAPIServerIsAnswered(t *testing.T) {
	replica := install(t, controlplane.GateOptions{
		Flags: []string{"--client-ca-file=" + cluster.CA.CertFile, "--client-name=" + controlplane.APIServerClientName},
	}).Replica()
	check(t, alice().Approve(t.Context(), goodCSR(t).Name))
	check(t, refusal(alice().Approve(t.Context(), badCSR(t).Name), "[reserved-identity]"))

	apiServer := controlplane.Person(controlplane.APIServerClientName)
	check(t, postReview(t, caller(cluster.CA.Issue(apiServer).TLS()), replica, reviewOf(goodCSR(t))))

	otherCA, err := controlplane.NewAuthority(t.TempDir(), "ca")
	check(t, err)
	for name, certificates := range map[string][]tls.Certificate{
		"not a caller without a certificate":           nil,
		"not another client of the same CA":            cluster.CA.Issue(controlplane.Kubelet("worker-1")).TLS(),
		"not the API server's name from some other CA": otherCA.Issue(apiServer).TLS(),
	} {
		t.Run(name, func(t *testing.T) {
			csr := goodCSR(t)
			if err := postReview(t, caller(certificates), replica, reviewOf(csr)); err == nil || apierrors.IsForbidden(err) {
				t.Errorf("it got a verdict: %v", err)
			}
			if strings.Contains(replica.Stdout(), csr.Name) {
				t.Error("its review was judged")
			}
		})
	}
}
