package main

import (
	"context"
	"encoding/json"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/csrgate/csrgate/test/controlplane"
)

// workload is distinct CSRs that all get one verdict.
type workload struct {
	name     string
	allowed  bool
	csrs     []*controlplane.CSR
	perRound int
	// refile, if set, replaces the CSRs with new ones before each round.
	refile func() error
}

// kind describes a workload's i-th CSR.
type kind struct {
	name    string
	allowed bool
	// callsAPI marks a kind for which csrgate asks or writes to the API server, and so goes at its pace.
	callsAPI bool
	// justFiled marks a kind whose CSRs are new in each round. The others are refused again, as when a controller retries.
	justFiled bool
	request   func(i int) (controlplane.User, controlplane.Request)
}

func servingAllowed() kind {
	return kind{name: "serving, allowed", allowed: true, request: func(i int) (controlplane.User, controlplane.Request) {
		return controlplane.Kubelet(nodeName(i)), controlplane.ServingRequest(nodeName(i), append(nodeAddresses(i), nodeName(i))...)
	}}
}

func kinds() []kind {
	bootstrapper := controlplane.User{Name: "system:bootstrap:abcdef", Groups: []string{"system:bootstrappers"}}
	unreported := func(i int) (controlplane.User, controlplane.Request) {
		return controlplane.Kubelet(nodeName(i)), controlplane.ServingRequest(nodeName(i), nodeName(i), "203.0.113.7")
	}
	return []kind{
		servingAllowed(),
		{name: "node client, allowed", allowed: true, request: func(i int) (controlplane.User, controlplane.Request) {
			return controlplane.Kubelet(nodeName(i)), controlplane.NodeClientRequest(nodeName(i))
		}},
		{name: "serving, refused", callsAPI: true, request: unreported},
		{name: "the same, just filed", callsAPI: true, justFiled: true, request: unreported},
		{name: "node client, refused", callsAPI: true, request: func(i int) (controlplane.User, controlplane.Request) {
			return bootstrapper, controlplane.NodeClientRequest(nodeName(i))
		}},
		{name: "client, refused", callsAPI: true, request: func(i int) (controlplane.User, controlplane.Request) {
			return controlplane.Person("dev"), controlplane.ClientRequest("system:"+developerName(i), "developers")
		}},
		// Last, because a minute later the replica asks what has become of these CSRs, for the ledger.
		{name: "client, allowed", allowed: true, callsAPI: true, request: func(i int) (controlplane.User, controlplane.Request) {
			return controlplane.Person("dev"), controlplane.ClientRequest(developerName(i), "developers")
		}},
	}
}

// newWorkload spreads its CSRs over the Nodes. Refused ones are really filed, since csrgate writes Events only for those.
func (b *bench) newWorkload(ctx context.Context, k kind) (*workload, error) {
	w := &workload{name: k.name, allowed: k.allowed, csrs: make([]*controlplane.CSR, usualNodes), perRound: 2 * usualNodes}
	if k.callsAPI {
		w.csrs, w.perRound = w.csrs[:1000], 1000
	}
	fill := func() error {
		return inParallel(len(w.csrs), func(i int) (err error) {
			requester, request := k.request(i % b.nodes)
			if w.csrs[i] = unfiled(i, requester, request); !k.allowed {
				w.csrs[i], err = b.file(ctx, requester, request)
			}
			return err
		})
	}
	if k.justFiled {
		w.refile = fill
		return w, nil
	}
	return w, fill()
}

// file files a CSR as the requester, over the administrator's connection.
func (b *bench) file(ctx context.Context, requester controlplane.User, request controlplane.Request) (*controlplane.CSR, error) {
	filed := &controlplane.CSR{}
	err := b.cluster.Admin.CertificatesV1().RESTClient().Post().Resource("certificatesigningrequests").
		SetHeader("Impersonate-User", requester.Name).SetHeader("Impersonate-Group", requester.Groups...).Body(request.CSR()).Do(ctx).Into(filed)
	filed.TypeMeta = request.CSR().TypeMeta
	return filed, err
}

// unfiled returns a CSR as the API server would have stored it.
func unfiled(i int, requester controlplane.User, request controlplane.Request) *controlplane.CSR {
	c := request.CSR()
	c.Name, c.UID, c.ResourceVersion, c.CreationTimestamp = fmt.Sprintf("csr-%05d", i), uuid.NewUUID(), "123456", metav1.Now()
	c.Spec.Username, c.Spec.Groups = requester.Name, append([]string{"system:authenticated"}, requester.Groups...)
	c.ManagedFields = []metav1.ManagedFieldsEntry{{
		Manager: "kubelet", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: c.APIVersion, Time: &c.CreationTimestamp, FieldsType: "FieldsV1",
		FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:generateName":{}},"f:spec":{"f:request":{},"f:signerName":{},"f:usages":{}}}`),
	}}
	return c
}

// reviews returns a review of each CSR. Each round has an approver of its own, so that no refusal is a mere repeat.
func (w *workload) reviews(round int) ([][]byte, error) {
	if w.refile != nil {
		if err := w.refile(); err != nil {
			return nil, err
		}
	}
	kind := metav1.GroupVersionKind{Group: "certificates.k8s.io", Version: "v1", Kind: "CertificateSigningRequest"}
	resource := metav1.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: "certificatesigningrequests"}
	reviews := make([][]byte, len(w.csrs))
	return reviews, inParallel(len(reviews), func(i int) (err error) {
		reviews[i], err = json.Marshal(admissionv1.AdmissionReview{
			TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
			Request: &admissionv1.AdmissionRequest{
				UID: uuid.NewUUID(), Kind: kind, Resource: resource, SubResource: "approval",
				RequestKind: &kind, RequestResource: &resource, RequestSubResource: "approval",
				Name: w.csrs[i].Name, Operation: admissionv1.Update, DryRun: new(false),
				UserInfo:  authenticationv1.UserInfo{Username: fmt.Sprintf("approver-%d", round), Groups: []string{"approvers", "system:authenticated"}},
				Object:    runtime.RawExtension{Object: controlplane.WithApproval(w.csrs[i])},
				OldObject: runtime.RawExtension{Object: w.csrs[i]},
				Options:   runtime.RawExtension{Raw: []byte(`{"kind":"UpdateOptions","apiVersion":"meta.k8s.io/v1"}`)},
			},
		})
		return err
	})
}
