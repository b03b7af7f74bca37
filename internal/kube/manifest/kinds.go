package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/inventory/rbac"
	"github.com/csrgate/csrgate/internal/policy/document"
)

const (
	csrKind            = "CertificateSigningRequest"
	csrAPIVersion      = "certificates.k8s.io/v1"
	certificateKind    = "Certificate"
	nodeKind           = "Node"
	machineKind        = "Machine"
	serviceKind        = "Service"
	serviceCIDRKind    = "ServiceCIDR"
	endpointSliceKind  = "EndpointSlice"
	clusterVersionKind = "ClusterVersion"
	listKind           = "List"

	openShiftProfile = "openshift"
)

// kinds are types of object, each with its usual version.
type kinds []schema.GroupVersionKind

// wantedKinds are those that a decision reads.
func wantedKinds() kinds {
	const rbacAPIVersion = "rbac.authorization.k8s.io/v1"
	kind := schema.FromAPIVersionAndKind
	return kinds{
		kind(csrAPIVersion, csrKind),
		kind("v1", nodeKind), kind("v1", serviceKind),
		kind("networking.k8s.io/v1", serviceCIDRKind), kind("discovery.k8s.io/v1", endpointSliceKind),
		kind(inventory.OpenShiftGroup+"/v1beta1", machineKind), kind(inventory.ClusterAPIGroup+"/v1beta2", machineKind),
		kind(rbacAPIVersion, rbac.RoleKind), kind(rbacAPIVersion, rbac.RoleBindingKind),
		kind(rbacAPIVersion, rbac.ClusterRoleKind), kind(rbacAPIVersion, rbac.ClusterRoleBindingKind),
		kind("v1", "Namespace"), kind("cert-manager.io/v1", "Issuer"), kind("cert-manager.io/v1", "ClusterIssuer"),
		kind("cert-manager.io/v1", csr.CertificateRequestKind), kind("cert-manager.io/v1", certificateKind),
		kind("config.openshift.io/v1", clusterVersionKind),
		NewClusterFacts().GroupVersionKind(),
	}
}

func (k kinds) has(kind schema.GroupKind) bool {
	return slices.ContainsFunc(k, func(wanted schema.GroupVersionKind) bool { return wanted.GroupKind() == kind })
}

// header is what tells the type of an object or a list.
type header struct {
	metav1.TypeMeta
	Items []jsontext.Value `json:"items"`
}

// itemType tells whether the object is a list, and the type of its items. The API's own lists leave that off each item.
func (h *header) itemType() (metav1.TypeMeta, bool) {
	kind, isList := strings.CutSuffix(h.Kind, listKind)
	if kind == "" {
		return metav1.TypeMeta{}, isList
	}
	return metav1.TypeMeta{APIVersion: h.APIVersion, Kind: kind}, isList
}

// checkNearMiss returns an error for an object of no wanted kind, unless it is clearly of some other kind.
// Skipping a misspelt CSR would pass it unjudged, and skipping a misspelt Node would hide its addresses.
func (k kinds) checkNearMiss(h *header, object []byte) error {
	typed := h.GroupVersionKind()
	if scheme.Scheme.Recognizes(typed) {
		return nil
	}
	var shape struct {
		Metadata jsontext.Value
		Spec     struct{ Request, SignerName jsontext.Value }
	}
	_ = json.Unmarshal(object, &shape) // What has another shape is no CSR.
	if h.APIVersion == "" && shape.Metadata == nil && shape.Spec.Request == nil {
		return errNoObject // Other files have a kind too, such as the input of a rule.
	}
	candidates := append(slices.Clone(k), schema.FromAPIVersionAndKind("v1", listKind))
	if i := slices.IndexFunc(candidates, func(wanted schema.GroupVersionKind) bool { return isNearMiss(typed, wanted) }); i >= 0 {
		return nearMissError(h, candidates[i])
	}
	switch {
	case strings.EqualFold(h.Kind, "csr"), shape.Spec.Request != nil && shape.Spec.SignerName != nil:
		return nearMissError(h, schema.FromAPIVersionAndKind(csrAPIVersion, csrKind))
	case len(h.Items) > 0 && h.APIVersion != "":
		return nearMissError(h, schema.FromAPIVersionAndKind(h.APIVersion, listKind))
	case h.Kind == "" || h.APIVersion == "":
		return errNoObject
	default:
		return nil
	}
}

// isNearMiss leaves other projects their own kinds: Knative has a Service, and Longhorn a Node.
func isNearMiss(typed, wanted schema.GroupVersionKind) bool {
	builtIn := typed.Group == "core" || scheme.Scheme.IsGroupRegistered(typed.Group)
	return isNear(typed.Kind, wanted.Kind) &&
		(wanted.Kind == csrKind || isNear(typed.Group, wanted.Group) || builtIn && strings.EqualFold(typed.Kind, wanted.Kind))
}

func isNear(typed, wanted string) bool {
	_, near := document.Nearest(typed, []string{wanted})
	return near || typed == wanted
}

func nearMissError(h *header, meant schema.GroupVersionKind) error {
	field, typed, want := "apiVersion", h.APIVersion, meant.GroupVersion().String()
	if h.Kind != meant.Kind {
		field, typed, want = "kind", h.Kind, meant.Kind
	}
	if typed == "" {
		return &fieldError{document.Path{field}, fmt.Errorf("is missing: did you mean %q?", want)}
	}
	return &fieldError{document.Path{field}, fmt.Errorf("is %.100q: did you mean %q?", typed, want)}
}

// checkFieldNames returns an error for a key of the JSON object that is almost one of the known ones.
func checkFieldNames(object []byte, path document.Path, known ...string) error {
	var fields map[string]jsontext.Value
	_ = split(object, &fields) // Decoding the whole object reports a wrong type.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if meant, near := document.Nearest(name, known); near && !slices.Contains(known, name) {
			return &fieldError{path.Key(name), fmt.Errorf("is no field: did you mean %q?", meant)}
		}
	}
	return nil
}
