package preflight

import (
	"cmp"
	"context"
	"net/netip"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"github.com/csrgate/csrgate/internal/address"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
)

// specimen is a node to try a policy on, and the Inventory that knows it.
type specimen struct {
	node  *inventory.Node
	store *inventory.Store
	// machine is a record that the store lacks.
	machine *inventory.Machine
	// joining leaves the Node out, as before its join.
	joining bool
}

func (s specimen) Lookup(ctx context.Context, q inventory.Query) (inventory.Facts, error) {
	facts, err := s.store.Lookup(ctx, q)
	if facts.Node = s.node; s.joining {
		facts.Node = nil
	}
	if s.machine != nil {
		facts.Machines = append(facts.Machines, s.machine)
	}
	return facts, err
}

// herd is the nodes that a policy is tried on.
type herd struct {
	specimens []specimen
	// kind says in the plural what they are. It is empty for made-up ones, which are guesses at one node.
	kind string
}

// newHerd takes the cluster's Nodes, else the entries of nodes.inventory, else nodes made up to fit the settings.
func newHerd(p *policy.Policy, store *inventory.Store) (h herd) {
	for _, node := range store.Nodes() {
		h.specimens, h.kind = append(h.specimens, specimen{node: node, store: store}), "Nodes"
	}
	if len(h.specimens) > 0 {
		return h
	}
	nodes := &p.Settings.Nodes
	for _, entry := range nodes.Inventory {
		h.specimens, h.kind = append(h.specimens, specimen{node: readyNode(entry.Name, entry.Addresses), store: store}), "entries of nodes.inventory"
	}
	if len(h.specimens) > 0 {
		return h
	}
	name := nameMatching(nodes.NamePattern)
	for _, ip := range ipsIn(nodes.AddressRanges) {
		node := readyNode(name, []string{ip})
		h.specimens = append(h.specimens, specimen{node: node, store: store, machine: machineOf(node, &p.Settings)})
	}
	return h
}

func readyNode(name string, addresses []string) *inventory.Node {
	return &inventory.Node{
		Name: name, Ready: true, Since: time.Now().Add(-time.Hour), Addresses: address.Set(addresses),
		Labels: inventory.Labels("kubernetes.io/arch=amd64,kubernetes.io/hostname=" + name + ",kubernetes.io/os=linux"),
	}
}

// machineOf gives a made-up node a Machine, unless the settings rule out that the cluster has any.
func machineOf(node *inventory.Node, settings *policy.Settings) *inventory.Machine {
	machine := &inventory.Machine{Name: node.Name, Addresses: node.Addresses, Created: node.Since}
	switch api := settings.Nodes.ClusterAPI; {
	case api != inventory.ClusterAPI{}:
		machine.Group, machine.Namespace, machine.Cluster = inventory.ClusterAPIGroup, api.Namespace, api.ClusterName
	case settings.DetectPlatform || slices.Contains(settings.Profiles, "openshift"):
		machine.Group, machine.Namespace = inventory.OpenShiftGroup, inventory.OpenShiftNamespace
	default:
		return nil
	}
	return machine
}

// ipsIn returns a few addresses from across the ranges, since the settings may reserve a part of them.
func ipsIn(ranges []string) (ips []string) {
	if len(ranges) == 0 {
		return []string{"10.0.0.11", "192.0.2.11"}
	}
	for _, spelt := range ranges[:min(len(ranges), maxStandIns)] {
		cidr, _ := address.Range(spelt) // Checked when the settings were read.
		for _, host := range []byte{0b0101_0101, 0b1010_1010} {
			ip := cidr.Addr().AsSlice()
			for bit := cidr.Bits(); bit < len(ip)*8; bit++ {
				ip[bit/8] |= host & (0x80 >> (bit % 8))
			}
			inside, _ := netip.AddrFromSlice(ip)
			ips = append(ips, inside.String())
		}
	}
	return ips
}

// nameMatching makes up a node's name that fits the regular expression.
func nameMatching(pattern string) string {
	const usual = "worker-1"
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return usual
	}
	var name strings.Builder
	writeMatch(&name, parsed)
	return cmp.Or(name.String(), usual)
}

func writeMatch(name *strings.Builder, re *syntax.Regexp) {
	const maxNameBytes, nameCharacters = 253, "abcdefghijklmnopqrstuvwxyz1234567890-."
	times, parts := 1, re.Sub // What may be left out stands once, so that worker-.* does not end in a dash.
	switch re.Op {
	case syntax.OpLiteral:
		name.WriteString(strings.ToLower(string(re.Rune)))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		name.WriteByte('a')
	case syntax.OpCharClass:
		for _, c := range nameCharacters {
			if position, isBound := slices.BinarySearch(re.Rune, c); isBound || position%2 == 1 {
				name.WriteRune(c)
				break
			}
		}
	case syntax.OpAlternate:
		parts = parts[:1]
	case syntax.OpRepeat:
		if times = re.Min; times == 0 && re.Max != 0 {
			times = 1
		}
	default:
	}
	for ; times > 0 && name.Len() <= maxNameBytes; times-- {
		for _, part := range parts {
			writeMatch(name, part)
		}
	}
}
