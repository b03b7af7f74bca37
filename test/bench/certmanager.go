package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/test/controlplane"
)

// certificateRequests compares an allowed CertificateRequest with an allowed serving request, on the same replica.
func (b *bench) certificateRequests(ctx context.Context) error {
	if err := b.cluster.Admin.Apply(ctx, "{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: internal}, spec: {ca: {secretName: ca}}}"); err != nil {
		return err
	}
	fmt.Printf("\nCertificateRequests, allowed, beside serving requests: %d Nodes, median of %d rounds.\n", b.nodes, b.rounds)
	return errors.Join(b.compareKinds(ctx, 1), b.compareKinds(ctx, teams), b.gate.SetPolicy(ctx, nil))
}

// compareKinds measures under a policy with a grant for each of that many teams, on requests from their namespaces.
func (b *bench) compareKinds(ctx context.Context, grants int) error {
	var settings strings.Builder
	settings.WriteString("signers:\n  clusterissuers.cert-manager.io/internal:\n    maxDuration: 2160h\n    grants:\n")
	for i := range grants {
		fmt.Fprintf(&settings, "    - {name: %[1]s, to: {namespaces: [%[1]s-*]}, dnsNames: [\"*.{namespace}.%[1]s.example.com\"]}\n", teamName(i))
	}
	if err := errors.Join(b.gate.SetPolicy(ctx, map[string]string{policy.SettingsFile: settings.String()}), b.restart(ctx), b.beConfirmed(ctx)); err != nil {
		return err
	}
	serving, err := b.newWorkload(ctx, servingAllowed())
	if err != nil {
		return err
	}
	servingReviews, err := serving.reviews(0)
	if err != nil {
		return err
	}
	reviews := make([][]byte, len(servingReviews))
	if err := inParallel(len(reviews), func(i int) (err error) {
		granted := i - i%teams + i%grants
		reviews[i], err = certificateRequestReview(namespaceName(granted), "web."+namespaceName(granted)+"."+teamName(granted)+".example.com")
		return err
	}); err != nil {
		return err
	}

	// The first round warms up, and is not counted.
	var own, yardstick []figures
	var reads float64
	for round := range b.rounds + 1 {
		f, servingErr := b.load(ctx, b.csrgate, serving, servingReviews)
		before, beforeErr := b.certManagerReads(ctx)
		g, ownErr := b.load(ctx, b.csrgate, serving, reviews)
		after, afterErr := b.certManagerReads(ctx)
		if err := errors.Join(servingErr, beforeErr, ownErr, afterErr); err != nil {
			return err
		}
		if round > 0 {
			own, yardstick, reads = append(own, g), append(yardstick, f), reads+after-before
		}
	}
	cpu := func(f figures) float64 { return micros(f.cpu) }
	peak, err := peakMiB(b.csrgate.process.PID())
	fmt.Printf("Grants %d: CPU (µs) CertificateRequest / serving = %s; %.0f API calls in %d decisions; peak %.0f MiB\n",
		grants, ratio(median(own, cpu), median(yardstick, cpu)), reads, b.rounds*serving.perRound, peak)
	return err
}

// certManagerReads is the API server's count of the requests that a decision on a CertificateRequest could cause.
func (b *bench) certManagerReads(ctx context.Context) (count float64, _ error) {
	for _, label := range []string{`group="cert-manager.io"`, `resource="namespaces"`, `resource="events"`} {
		all, allErr := b.cluster.RequestCount(ctx, label)
		watches, watchesErr := b.cluster.RequestCount(ctx, label, `verb="WATCH"`)
		if err := errors.Join(allErr, watchesErr); err != nil {
			return 0, err
		}
		count += all - watches
	}
	return count, nil
}

// certificateRequestReview is the review of cert-manager's approval of a request that it filed for a Certificate.
func certificateRequestReview(namespace, dnsName string) ([]byte, error) {
	now, groups := metav1.Now(), []string{"system:serviceaccounts", "system:serviceaccounts:cert-manager", "system:authenticated"}
	old := &cmapi.CertificateRequest{
		TypeMeta: metav1.TypeMeta{APIVersion: "cert-manager.io/v1", Kind: cmapi.CertificateRequestKind},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "web-1", UID: uuid.NewUUID(), ResourceVersion: "123456", CreationTimestamp: now,
			Annotations: map[string]string{
				cmapi.CertificateNameKey: "web", cmapi.CertificateRequestRevisionAnnotationKey: "1", cmapi.CertificateRequestPrivateKeyAnnotationKey: "web-abcde",
			},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "cert-manager.io/v1", Kind: cmapi.CertificateKind, Name: "web", UID: uuid.NewUUID()}},
			ManagedFields: []metav1.ManagedFieldsEntry{{
				Manager: "cert-manager", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "cert-manager.io/v1", Time: &now, FieldsType: "FieldsV1",
				FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{},"f:ownerReferences":{}},"f:spec":{"f:issuerRef":{},"f:request":{}}}`),
			}},
		},
		Spec: cmapi.CertificateRequestSpec{
			Request:   controlplane.Request{Addresses: []string{dnsName}}.CSR().Spec.Request,
			IssuerRef: cmmeta.IssuerReference{Kind: cmapi.ClusterIssuerKind, Name: "internal"}, Username: controlplane.CertManagerUser, Groups: groups,
		},
	}
	approved := old.DeepCopy()
	approved.Status.Conditions = []cmapi.CertificateRequestCondition{{
		Type: cmapi.CertificateRequestConditionApproved, Status: cmmeta.ConditionTrue, Reason: "cert-manager.io", LastTransitionTime: &now,
	}}
	kind := metav1.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: cmapi.CertificateRequestKind}
	resource := metav1.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: "certificaterequests"}
	return json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: uuid.NewUUID(), Kind: kind, Resource: resource, SubResource: "status",
			RequestKind: &kind, RequestResource: &resource, RequestSubResource: "status",
			Namespace: namespace, Name: old.Name, Operation: admissionv1.Update, DryRun: new(false),
			UserInfo: authenticationv1.UserInfo{Username: controlplane.CertManagerUser, Groups: groups},
			Object:   runtime.RawExtension{Object: approved}, OldObject: runtime.RawExtension{Object: old},
		},
	})
}
