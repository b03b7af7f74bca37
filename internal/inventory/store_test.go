package inventory_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/csrgate/csrgate/internal/inventory"
)

func add(t *testing.T, store *inventory.Store, objects ...string) *inventory.Store {
	t.Helper()
	for _, object := range objects {
		var kind metav1.TypeMeta
		encoded, err := yaml.YAMLToJSON([]byte(object))
		if err == nil {
			err = yaml.Unmarshal(encoded, &kind)
		}
		if err == nil {
			err = store.Add(kind.GroupVersionKind(), encoded)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func node(name, ready, address string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s}, status: {conditions: [{type: Ready, status: %q}], addresses: [{address: %q}]}}`, name, ready, address)
}

func machine(apiVersion, metadata, status string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: Machine, metadata: {name: m, namespace: fleet, %s}, spec: {clusterName: prod}, status: {%s}}`, apiVersion, metadata, status)
}

func TestWhatIsKnownOfARequestedAddress(t *testing.T) {
	for name, c := range map[string]struct {
		objects []string
		address string
		want    inventory.Facts
	}{
		"another Node claims it however it spells it": {
			[]string{node("b", "True", "B.Example.COM.")}, "b.example.com", inventory.Facts{Claims: []inventory.Claim{{Address: "b.example.com", Node: "b", Ready: true}}},
		},
		"another Node claims its own name": {
			[]string{node("b", "False", "10.0.0.2")}, "b", inventory.Facts{Claims: []inventory.Claim{{Address: "b", Node: "b"}}},
		},
		"a Node that has moved claims it no longer": {[]string{node("b", "True", "10.0.0.1"), node("b", "True", "10.0.0.2")}, "10.0.0.1", inventory.Facts{}},
		"dead Nodes cannot crowd out a Ready one's claim": {
			[]string{node("b", "False", "x"), node("c", "False", "x"), node("d", "False", "x"), node("e", "False", "x"), node("f", "True", "x")}, "x",
			inventory.Facts{Claims: []inventory.Claim{{Address: "x", Node: "f", Ready: true}, {Address: "x", Node: "b"}, {Address: "x", Node: "c"}}},
		},
		"the API server's EndpointSlice, written by hand without its label, has it": {
			[]string{`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {namespace: default, name: kubernetes}, endpoints: [{addresses: [10.0.0.1]}]}`},
			"10.0.0.1", inventory.Facts{APIServer: []string{"10.0.0.1"}},
		},
		"a ServiceCIDR holds it": {
			[]string{`{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: s}, spec: {cidrs: [10.96.0.0/16]}}`}, "10.96.3.4",
			inventory.Facts{ServiceRanges: []string{"10.96.0.0/16"}},
		},
		"a Service has it": {
			[]string{`{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {clusterIP: 10.96.0.10}}`}, "10.96.0.10", inventory.Facts{ServiceRanges: []string{"10.96.0.10/32"}},
		},
		"the API server has it": {[]string{endpoints("default")}, "10.0.0.5", inventory.Facts{APIServer: []string{"10.0.0.5"}}},
		"a Service named kubernetes in another namespace is not the API server": {[]string{endpoints("team")}, "10.0.0.5", inventory.Facts{}},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := add(t, inventory.NewStore(), c.objects...).Lookup(t.Context(), inventory.Query{Node: "a", Addresses: []string{c.address}})
			if !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func endpoints(namespace string) string {
	return `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, endpoints: [{addresses: [10.0.0.5]}],
		metadata: {name: e, namespace: ` + namespace + `, labels: {kubernetes.io/service-name: kubernetes}}}`
}

func TestWhichMachinesAreANodesRecord(t *testing.T) {
	const (
		openShift, v1beta1, v1beta2 = "machine.openshift.io/v1beta1", "cluster.x-k8s.io/v1beta1", "cluster.x-k8s.io/v1beta2"
		linked, named               = "nodeRef: {name: a}, ", "addresses: [{type: Hostname, address: A}], "
	)
	for name, c := range map[string]struct {
		machine string
		record  bool
	}{
		"one that is linked to it":              {machine(v1beta2, "", linked), true},
		"an unlinked one with its host name":    {machine(openShift, "", named), true},
		"not one that is linked to another":     {machine(v1beta1, "", named+"nodeRef: {name: b}"), false},
		"not one that has the name as an IP":    {machine(v1beta1, "", "addresses: [{type: InternalIP, address: a}]"), false},
		"not one that is being deleted":         {machine(v1beta2, "deletionTimestamp: 2020-01-01T00:00:00Z", linked), false},
		"not one in the phase Failed":           {machine(v1beta2, "", linked+"phase: Failed"), false},
		"not OpenShift's with an error":         {machine(openShift, "", linked+"errorReason: CreateError"), false},
		"not one of v1beta1 with a failure":     {machine(v1beta1, "", linked+"failureReason: CreateError"), false},
		"not one of v1beta2 with an old fault":  {machine(v1beta2, "", linked+"deprecated: {v1beta1: {failureReason: CreateError}}"), false},
		"not another API's kind called Machine": {machine("example.com/v1", "", linked), false},
	} {
		t.Run(name, func(t *testing.T) {
			if got, _ := add(t, inventory.NewStore(), c.machine).Lookup(t.Context(), inventory.Query{Node: "a"}); (len(got.Machines) == 1) != c.record {
				t.Errorf("got %+v", got.Machines)
			}
		})
	}
}

func TestObserversHearOfChangesAndNotOfHeartbeats(t *testing.T) {
	store := add(t, inventory.NewStore(), node("a", "True", "10.0.0.1"), machine("cluster.x-k8s.io/v1beta2", "", "nodeRef: {name: b}"))
	var heard []string
	store.Observe(t.Context(), func(change inventory.Change) { heard = append(heard, change.Nodes...) })
	for _, step := range []struct {
		name, object string
		want         []string
	}{
		{"a heartbeat", node("a", "True", "10.0.0.1"), nil},
		{"a new address", node("a", "True", "10.0.0.2"), []string{"a"}},
		{"a loss of readiness", node("a", "Unknown", "10.0.0.2"), []string{"a"}},
		{"a Machine that moves", machine("cluster.x-k8s.io/v1beta2", "", "nodeRef: {name: c}"), []string{"b", "c"}},
		{"a Machine that fails", machine("cluster.x-k8s.io/v1beta2", "", "nodeRef: {name: c}, phase: Failed"), []string{"c"}},
	} {
		heard = nil
		if add(t, store, step.object); !slices.Equal(heard, step.want) {
			t.Errorf("%s is heard as %q, want %q", step.name, heard, step.want)
		}
	}
}

func TestANodePastALimitIsMarkedAndKeptSmall(t *testing.T) {
	many := func(format string, count int) string {
		entries := make([]string, count)
		for i := range entries {
			entries[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(entries, ", ")
	}
	long := strings.Repeat("x", 250)
	for name, c := range map[string]struct {
		labels, addresses string
		oversized         bool
	}{
		"1,024 of each are fine": {many("l%d: v", 1024), many("{address: a%d}", 1024), false},
		"one label more":         {many("l%d: v", 1025), "{address: a0}", true},
		"one address more":       {"", many("{address: a%d}", 1025), true},
		"long labels":            {many(long+"/l%d: v", 300), "{address: a0}", true},
		"long addresses":         {"", "{address: a0}, " + many("{address: "+long+"%d}", 300), true},
	} {
		t.Run(name, func(t *testing.T) {
			store := add(t, inventory.NewStore(), "{apiVersion: v1, kind: Node, metadata: {name: a, labels: {"+c.labels+"}}, status: {addresses: ["+c.addresses+"]}}")
			got := store.Nodes()[0]
			if (got.Err() != nil) != c.oversized || !slices.Contains(got.Addresses, "a0") {
				t.Errorf("got %v, and the addresses %.100q", got.Err(), strings.Join(got.Addresses, " "))
			}
			if size := len(got.Labels) + len(strings.Join(got.Addresses, "")); size > 64<<10 || len(got.Addresses) > 1024 {
				t.Errorf("it keeps %d bytes and %d addresses", size, len(got.Addresses))
			}
		})
	}
}
