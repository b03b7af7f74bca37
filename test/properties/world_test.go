// Package properties tests what must hold of every request, on seeded random ones and on the project's cases.
package properties

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policy/document"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/test/must"
)

var defaults = sync.OnceValue(func() *policy.Policy { return must.Get(policy.Load(nil, nil)) })

// tree is a piece of YAML.
type tree = map[string]any

// world is a request, the cluster around it and the settings.
type world struct {
	cases.Case
	settings tree
}

// dice draws what a world is from one source, and how it is written from another.
type dice struct{ meaning, style *rand.Rand }

func (d dice) chance(percent int) bool { return d.meaning.IntN(100) < percent }

func (d dice) one(choices ...string) string { return choices[d.meaning.IntN(len(choices))] }

// mostly gives the usual value, and now and then one of the others.
func (d dice) mostly(usual string, others ...string) string {
	if d.chance(90) {
		return usual
	}
	return d.one(others...)
}

// some gives all of always and a few of the others, in any order.
func (d dice) some(always []string, percent int, others ...string) []string {
	return shuffled(d, append(slices.DeleteFunc(slices.Clone(others), func(string) bool { return !d.chance(percent) }), always...))
}

func shuffled[T any](d dice, list []T) []T {
	d.style.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

// spelt writes each address in one of its spellings.
func (d dice) spelt(addresses []string) []string {
	for i, a := range addresses {
		spellings := []string{a, strings.ToUpper(a), a + "."}
		if ip, err := netip.ParseAddr(a); err == nil {
			spellings[2] = netip.AddrFrom16(ip.As16()).StringExpanded()
		}
		addresses[i] = spellings[d.style.IntN(len(spellings))]
	}
	return addresses
}

// newWorld gives the same world for the same seed, written in a way that depends on the style.
func newWorld(seed, style uint64) world {
	d := dice{meaning: rand.New(rand.NewPCG(seed, 0)), style: rand.New(rand.NewPCG(seed, 1+style))}
	names, ips := []string{"a.example.com", "b", "kubernetes", "x.y.svc"}, []string{"fd00::a", "10.0.0.12", "10.96.0.1", "127.0.0.1"}
	addresses := func(percent int, always ...string) []string {
		return d.spelt(d.some(always, percent, slices.Concat(names, ips)...))
	}

	c := cases.Case{
		Name:      fmt.Sprint("csr-", seed),
		Signer:    d.one(csr.ServingSigner, csr.ServingSigner, csr.NodeClientSigner, csr.ClientSigner, "example.com/a", "example.org/a"),
		Requester: csr.User{Username: d.mostly("system:node:a", "system:node:b", "alice"), Groups: d.some([]string{"system:nodes"}, 30, "system:bootstrappers", "ops")},
		Approver:  &csr.User{Username: d.mostly("alice", "bob"), Groups: d.some(nil, 50, "ops", "devs")},
		Request: cases.Request{
			CommonName:    cases.Names{d.mostly("system:node:a", "system:node:A", "bob")},
			Organizations: d.some([]string{"system:nodes"}, 5, "ops", "system:masters"),
			Key:           d.mostly("p256", "p224", "ed25519"),
			IsCA:          d.chance(5),
		},
		Usages: d.some([]string{"client auth", "digital signature"}, 5, "cert sign", "key agreement"),
	}
	if c.Signer == csr.ServingSigner || c.Signer == "example.com/a" {
		c.Usages[slices.Index(c.Usages, "client auth")] = "server auth"
		c.Request.DNSNames, c.Request.IPAddresses = d.spelt(d.some([]string{"a"}, 10, append(names, "b c")...)), d.spelt(d.some([]string{"10.0.0.11"}, 10, ips...))
	} else if d.chance(50) {
		c.Requester = csr.User{Username: "system:bootstrap:abcdef", Groups: d.some([]string{"system:bootstrappers"}, 15, csr.JoinGroup("b"), csr.RejoinGroup("a"))}
	}
	if d.chance(30) {
		c.ExpirationSeconds = new(600 + d.meaning.Int32N(7200))
	}
	for _, node := range []cases.Node{{Name: "a", Addresses: addresses(60, "10.0.0.11")}, {Name: "b", Addresses: addresses(30)}, {Name: "c", Addresses: addresses(30)}} {
		if node.Ready, node.Since = new(d.chance(70)), d.one("1m", "1h"); d.chance(85) {
			c.Nodes = append(c.Nodes, node)
		}
	}
	var onRecord []tree
	for _, a := range addresses(50, "10.0.0.11") {
		onRecord = append(onRecord, tree{"type": "InternalIP", "address": a})
	}
	for _, object := range []tree{
		{"apiVersion": "networking.k8s.io/v1", "kind": "ServiceCIDR", "metadata": tree{"name": "a"}, "spec": tree{"cidrs": d.some(nil, 80, "10.96.0.0/12", "fd00::/120")}},
		{"apiVersion": "machine.openshift.io/v1beta1", "kind": "Machine", "metadata": tree{"name": "m", "namespace": "openshift-machine-api"},
			"status": tree{"nodeRef": tree{"name": "a"}, "addresses": onRecord}},
	} {
		if d.chance(50) {
			c.Objects = append(c.Objects, must.Get(json.Marshal(object)))
		}
	}
	c.Nodes, c.Objects = shuffled(d, c.Nodes), shuffled(d, c.Objects)

	entries := []tree{{"name": d.one("a", "c"), "addresses": addresses(30, "10.0.0.11")}, {"name": "b", "addresses": addresses(10)}}
	return world{Case: c, settings: tree{
		"mode":          d.mostly("enforce", "warn"),
		"rules":         tree{d.one("node-listed", "self-approval", "signer-known", "usages"): d.one("enforce", "warn", "off")},
		"reservedNames": addresses(5),
		"signers": tree{"example.com/*": tree{
			"like": d.mostly(csr.ServingSigner, csr.ClientSigner), "maxDuration": "1h", "approvers": tree{"groups": d.some([]string{"ops"}, 50, "devs")},
		}, csr.ClientSigner: tree{"grants": []tree{{"name": "own", "commonName": "{user}", "organizations": []string{"system:nodes"}}}}},
		"nodes": tree{
			"namePattern":     d.mostly("[abc]", "", "b"),
			"addressRanges":   d.some([]string{"10.0.0.0/24"}, 50, "fd00::/64", "10.96.0.0/12"),
			"domains":         d.spelt(d.some(nil, 50, "example.com", "example.org")),
			"sharedAddresses": addresses(15),
			"inventory":       shuffled(d, entries[d.meaning.IntN(8)%5/2:]),
		},
		"exceptions": []tree{{"name": "listed", "reason": "test", "match": tree{"requester": tree{"groups": []string{"ops"}}}, "addresses": addresses(40, "other")}},
	}}
}

func (w world) stage() cases.Prepared {
	settings := must.Get(document.Parse(policy.SettingsFile, strings.NewReader(string(must.Get(json.Marshal(w.settings))))))
	return must.Get(cases.NewRunner(must.Get(defaults().Configure(nil, settings...))).Prepare(&w.Case))
}

func decide(t *testing.T, s cases.Prepared) gate.Decision {
	t.Helper()
	return s.Gate.Decide(t.Context(), s.Policy, s.Request)
}

// verdict is all that admission says of a decision.
func verdict(d gate.Decision) string {
	return fmt.Sprintf("allowed: %v\nviolations: %v\nwarnings: %v\nwaived: %v", d.Allowed, d.Violations, d.Warnings, d.Waived)
}

const worlds = 300

// A generator that made only refusals, say, would prove the properties of little.
func TestTheWorldsMeetEveryOutcomeAndRule(t *testing.T) {
	met := map[string]int{}
	for seed := range uint64(worlds) {
		d := decide(t, newWorld(seed, 0).stage())
		met[string(d.Outcome())]++
		met["waived"] += len(d.Waived)
		for _, finding := range slices.Concat(d.Violations, d.Warnings, d.Evidence) {
			met[finding.Rule]++
		}
	}
	for _, rule := range defaults().Rules() {
		if needsCluster := rule.Reads&(policy.AdminFact|policy.ServedFact|policy.DNSFact|policy.RevocationFact) != 0; met[rule.ID] == 0 && !needsCluster {
			t.Errorf("no world meets %s", rule.ID)
		}
	}
	if met["allowed"] < worlds/10 || met["refused"] < worlds/10 || met["warned"] == 0 || met["waived"] == 0 || met["error"] > 0 {
		t.Errorf("the worlds meet %v", met)
	}
}
