// Package manifest reads CSRs, and the facts around them, from saved Kubernetes objects and bare PKCS#10 requests.
package manifest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/inventory/rbac"
	"github.com/csrgate/csrgate/internal/inventory/revocation"
	"github.com/csrgate/csrgate/internal/policy/document"
)

// MaxListDepth is the limit on Lists and arrays inside each other. Each level reads all that it holds once more.
const MaxListDepth = 8

var errNoObject = errors.New("not a Kubernetes object: want YAML or JSON with apiVersion and kind, as kubectl get -o yaml prints, or a request in PEM or DER")

// Set is the objects read so far.
type Set struct {
	// Defaults fills in what a bare request or a manifest does not say. Set it before reading.
	Defaults Defaults

	// CSRs are in the order read, with converted CertificateRequests among them. Of several copies of one, the last counts.
	CSRs []*certificatesv1.CertificateSigningRequest
	// Certificates are the requests that cert-manager would file for the Certificates that were read.
	Certificates []*certificatesv1.CertificateSigningRequest
	Store        *inventory.Store
	RBAC         *rbac.Store
	// Revocations are those that a ClusterFacts lists.
	Revocations revocation.List
	// Platforms are the profiles that the cluster which these objects came from would have turned on.
	Platforms []string

	// Unreadable has an error, with its file and line, for each object that could not be read. The others still count.
	Unreadable []error
	// Notes tell of requests that were read, but that Kubernetes would not take as they are.
	Notes []string
	// SkippedKinds counts the objects that no decision reads, and SkippedFiles the files of a directory that were passed over.
	SkippedKinds map[string]int
	SkippedFiles int
	// Defaulted says that Defaults added something to a CSR.
	Defaulted bool

	kinds     kinds
	keys      Keys
	positions map[identity]int
	admins    map[string]bool
	// complete is true for each kind whose objects were all readable, false if one was not, and unset if there were none.
	complete map[string]bool
}

// NewSet returns an empty Set.
func NewSet() *Set {
	return &Set{
		Store: inventory.NewStore(), RBAC: rbac.NewStore(), SkippedKinds: map[string]int{},
		kinds: wantedKinds(), positions: map[identity]int{}, admins: map[string]bool{}, complete: map[string]bool{},
	}
}

// Add takes in one object, a List, or an array of objects, given as JSON.
func (s *Set) Add(object []byte) error {
	var problems []error
	s.add(object, metav1.TypeMeta{}, nil, func(err *fieldError) { problems = append(problems, err) })
	return errors.Join(problems...)
}

// add takes in the JSON that is at the path in its document, and reports each object in it that cannot be read.
func (s *Set) add(object []byte, implied metav1.TypeMeta, path document.Path, report func(*fieldError)) {
	if len(object) == 0 || string(object) == "null" {
		return
	}
	if depth := len(slices.DeleteFunc(slices.Clone(path), func(step string) bool { return step == "items" })); depth > MaxListDepth {
		report(&fieldError{path, fmt.Errorf("lists are nested deeper than the limit of %d levels", MaxListDepth)})
		return
	}
	addItems := func(items []jsontext.Value, implied metav1.TypeMeta, path document.Path) {
		for i, item := range items {
			s.add(item, implied, path.Index(i), report)
		}
	}
	var items []jsontext.Value
	if object[0] == '[' && split(object, &items) == nil {
		addItems(items, metav1.TypeMeta{}, path)
		return
	}
	h := header{TypeMeta: implied}
	var err error
	if object[0] != '{' {
		err = errNoObject
	} else if err = split(object, &h); err != nil {
		err = explain(err, object, &header{})
	} else if itemType, isList := h.itemType(); isList {
		addItems(h.Items, itemType, path.Key("items"))
		if len(h.Items) == 0 {
			err = checkFieldNames(object, nil, "items")
		}
	} else {
		err = s.addObject(&h, object)
	}
	if err != nil {
		report(inObjectAt(path, err))
	}
}

func (s *Set) addObject(h *header, object []byte) error {
	kind := h.GroupVersionKind()
	if !s.kinds.has(kind.GroupKind()) || h.APIVersion == "" {
		err := s.kinds.checkNearMiss(h, object)
		if err == nil {
			s.SkippedKinds[kind.Kind]++
		}
		return err
	}
	err := s.addWanted(kind, object)
	if _, seen := s.complete[kind.Kind]; !seen || err != nil {
		s.complete[kind.Kind] = err == nil
	}
	if err != nil {
		return explain(err, object, emptyObject(kind))
	}
	return nil
}

func (s *Set) addWanted(kind schema.GroupVersionKind, object []byte) error {
	switch {
	case kind.Kind == csrKind:
		return s.addCSR(object, kind.Version)
	case kind.Kind == csr.CertificateRequestKind:
		return s.addCertificateRequest(object)
	case kind.Kind == certificateKind:
		return s.addCertificate(object)
	case kind.Kind == factsKind:
		return s.addFacts(object)
	case kind.Kind == clusterVersionKind:
		s.Platforms = []string{openShiftProfile}
		return nil
	case kind.Group == rbacv1.GroupName:
		return s.RBAC.Add(kind.Kind, object)
	default:
		return s.Store.Add(kind, object)
	}
}

// IsBundle tells whether the objects came from csrgate gather.
func (s *Set) IsBundle() bool { return s.complete[factsKind] }
