package inventory

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/tools/cache"

	"github.com/csrgate/csrgate/internal/address"
)

const apiServerService = "kubernetes"

// Add takes in a Kubernetes object, given as JSON. It passes over the kinds that say nothing of nodes or addresses.
func (s *Store) Add(kind schema.GroupVersionKind, object []byte) error {
	switch kind.GroupKind() {
	case schema.GroupKind{Kind: "Node"}:
		return add(object, s.putNode)
	case schema.GroupKind{Kind: "Service"}:
		return add(object, s.putService)
	case schema.GroupKind{Group: networkingv1.GroupName, Kind: "ServiceCIDR"}:
		return add(object, s.putServiceCIDR)
	case schema.GroupKind{Group: discoveryv1.GroupName, Kind: "EndpointSlice"}:
		return add(object, s.putEndpointSlice)
	case schema.GroupKind{Group: OpenShiftGroup, Kind: "Machine"}, schema.GroupKind{Group: ClusterAPIGroup, Kind: "Machine"}:
		var whole unstructured.Unstructured
		if err := json.Unmarshal(object, &whole.Object); err != nil {
			return err
		}
		whole.SetGroupVersionKind(kind)
		machine, err := trimMachine(&whole)
		s.setMachine(machineKey(kind.Group, cache.MetaObjectToName(&whole).String()), machine)
		return err
	default:
		return nil
	}
}

func add[T any, Pointer interface {
	*T
	metav1.Object
}](encoded []byte, put func(string, Pointer)) error {
	object := Pointer(new(T))
	if err := json.Unmarshal(encoded, object); err != nil {
		return err
	}
	put(cache.MetaObjectToName(object).String(), object)
	return nil
}

// SetAPIServerNames takes in the names and IPs in the API server's certificate.
func (s *Store) SetAPIServerNames(names []string) { s.setReserved(s.apiServer, "certificate", names) }

func (s *Store) putNode(_ string, node *corev1.Node) { s.setNode(node.Name, trimNode(node)) }

func (s *Store) putService(key string, service *corev1.Service) {
	ips := slices.DeleteFunc(append([]string{service.Spec.ClusterIP}, service.Spec.ClusterIPs...), func(ip string) bool {
		return ip == "" || ip == corev1.ClusterIPNone
	})
	s.setReserved(s.serviceIPs, key, ips)
}

func (s *Store) putServiceCIDR(key string, serviceCIDR *networkingv1.ServiceCIDR) {
	var ranges []netip.Prefix
	for _, cidr := range serviceCIDR.Spec.CIDRs {
		if parsed, err := address.Range(cidr); err == nil {
			ranges = append(ranges, parsed)
		}
	}
	s.setServiceRanges(key, ranges)
}

func (s *Store) putEndpointSlice(key string, slice *discoveryv1.EndpointSlice) {
	if slice.Namespace != metav1.NamespaceDefault || cmp.Or(slice.Labels[discoveryv1.LabelServiceName], slice.Name) != apiServerService {
		return
	}
	var addresses []string
	for _, endpoint := range slice.Endpoints {
		addresses = append(addresses, endpoint.Addresses...)
	}
	s.setReserved(s.apiServer, key, addresses)
}
