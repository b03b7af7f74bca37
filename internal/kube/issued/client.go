package issued

import (
	"context"
	"errors"
	"fmt"
	"time"

	json "github.com/go-json-experiment/json/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/csrgate/csrgate/internal/kube/watcher"
)

const (
	group    = "csrgate.io"
	version  = "v1alpha1"
	kind     = "IssuedCertificate"
	resource = "issuedcertificates"
)

// ErrNoLedger says that the cluster does not serve IssuedCertificates.
var ErrNoLedger = errors.New("the cluster has no ledger of certificates: csrgate's chart installs it")

// Client reads and writes IssuedCertificates.
type Client struct {
	api      dynamic.ResourceInterface
	metadata metadata.ResourceInterface
}

// NewClient prepares to reach the ledger, and asks the cluster nothing yet.
func NewClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	certificates := schema.GroupVersionResource{Group: group, Version: version, Resource: resource}
	return &Client{api: client.Resource(certificates), metadata: metadataClient.Resource(certificates)}, nil
}

// List returns the certificates that have not expired. Its error may be ErrNoLedger.
func (c *Client) List(ctx context.Context, now time.Time) (live []*Certificate, _ error) {
	all, err := c.ListAll(ctx)
	for _, certificate := range all {
		if !now.After(certificate.Spec.NotAfter) {
			live = append(live, certificate)
		}
	}
	return live, err
}

// ListAll is List with the expired certificates that no leader has pruned yet.
func (c *Client) ListAll(ctx context.Context) (all []*Certificate, _ error) {
	var unreadable error
	err := watcher.New(c.api, watcher.Options[*unstructured.Unstructured]{
		Resource: resource,
		Put: func(_ string, object *unstructured.Unstructured) {
			if certificate, err := decode(object); err != nil {
				unreadable = err
			} else {
				all = append(all, certificate)
			}
		},
	}).Load(ctx)
	if apierrors.IsNotFound(err) {
		return nil, ErrNoLedger
	}
	return all, errors.Join(err, unreadable)
}

// Watcher follows the ledger.
func (c *Client) Watcher(put func(*Certificate), remove func(name string), current func(bool)) *watcher.Watcher {
	return watcher.New(c.api, watcher.Options[*unstructured.Unstructured]{
		Resource: resource, Remove: remove, Current: current,
		Put: func(_ string, object *unstructured.Unstructured) {
			if certificate, err := decode(object); err != nil {
				klog.Background().Error(err, "Cannot read an entry of the ledger")
			} else {
				put(certificate)
			}
		},
	})
}

// NameWatcher follows only which entries exist. An entry's name is the uid of its CSR.
func (c *Client) NameWatcher(put, remove func(name string)) *watcher.Watcher {
	return watcher.New(c.metadata, watcher.Options[*metav1.PartialObjectMetadata]{
		Resource: resource, Remove: remove, Put: func(name string, _ *metav1.PartialObjectMetadata) { put(name) },
	})
}

// Get returns the entry of the CSR with that uid.
func (c *Client) Get(ctx context.Context, uid string) (*Certificate, error) {
	object, err := c.api.Get(ctx, uid, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return decode(object)
}

// Create adds an entry.
func (c *Client) Create(ctx context.Context, certificate *Certificate) error {
	object, err := encode(certificate)
	if err == nil {
		_, err = c.api.Create(ctx, object, metav1.CreateOptions{})
	}
	return err
}

// UpdateStatus stores the status of an entry from Get, and fails with a conflict if the entry has changed since.
func (c *Client) UpdateStatus(ctx context.Context, certificate *Certificate) error {
	type precondition struct {
		ResourceVersion string `json:"resourceVersion"`
	}
	// A patch keeps the fields that a newer release has written.
	patch, err := json.Marshal(struct {
		Metadata precondition `json:"metadata"`
		Status   Status       `json:"status"`
	}{precondition{certificate.ResourceVersion}, certificate.Status})
	if err == nil {
		_, err = c.api.Patch(ctx, certificate.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// Delete removes the entry of the CSR with that uid.
func (c *Client) Delete(ctx context.Context, uid string) error {
	return c.api.Delete(ctx, uid, metav1.DeleteOptions{})
}

func encode(certificate *Certificate) (*unstructured.Unstructured, error) {
	encoded, err := json.Marshal(certificate)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(encoded)
}

func decode(object *unstructured.Unstructured) (*Certificate, error) {
	certificate := &Certificate{}
	object.SetManagedFields(nil)
	encoded, err := json.Marshal(object.Object)
	if err == nil {
		err = json.Unmarshal(encoded, certificate)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", kind, object.GetName(), err)
	}
	return certificate, nil
}
