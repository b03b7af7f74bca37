package policy

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy/document"
)

// Policy is a Program with its settings. It is immutable, and safe for concurrent use.
type Policy struct {
	*Program
	// Settings include what the active profiles add, and Settings.Profiles the detected ones.
	Settings Settings
	Hash     string

	// store holds data.settings. Nothing writes to it, so one transaction serves every evaluation.
	store       storage.Store
	transaction storage.Transaction
	data        ast.Value
	// signers are the keys of Settings.Signers, the most specific first.
	signers []string
	entries map[string]*Entry
	// owners maps an address to the first few entries of nodes.inventory that have it.
	owners map[string][]string
	// alternatives hold, for each inactive profile, this policy with that profile turned on.
	alternatives []alternative
	// plans are cached only for the built-in signers, since a requester can make up any number of others.
	plans map[string]*Plan
	// namePattern is nil if nodes.namePattern is not set.
	namePattern *regexp.Regexp
	lastSilent  map[*definition]*lastSilent
}

type alternative struct {
	profile *Profile
	policy  func() (*Policy, error)
}

// Configure applies the policy's settings, and over them any overlays. Its errors name the file and line.
func (p *Program) Configure(platforms []string, overlays ...document.Document) (*Policy, error) {
	layers, err := parseSettings(p.files) // Parsed again each time, since the YAML tree is far larger than the settings.
	if err != nil {
		return nil, err
	}
	layers = append(layers, overlays...)
	var settings Settings
	if err := layers.Decode(p.settingsSchema, &settings); err != nil {
		return nil, err
	}
	if err := (&settingsCheck{program: p, layers: layers}).settings(&settings); err != nil {
		return nil, err
	}
	wanted := settings.Profiles
	if settings.Profiles = nil; settings.DetectPlatform {
		wanted = slices.Concat(wanted, platforms)
	}
	for _, profile := range p.profiles {
		if slices.Contains(wanted, profile.Name) {
			settings = settings.with(profile)
		}
	}

	policy := &Policy{Program: p, Hash: p.files.Hash()}
	policy.indexInventory(settings.Nodes.Inventory)
	if err := policy.apply(settings); err != nil {
		return nil, err
	}
	for _, profile := range p.profiles {
		if !slices.Contains(settings.Profiles, profile.Name) {
			policy.alternatives = append(policy.alternatives, alternative{profile, sync.OnceValues(func() (*Policy, error) {
				other := &Policy{Program: p, Hash: policy.Hash, entries: policy.entries, owners: policy.owners}
				return other, other.apply(settings.with(profile))
			})})
		}
	}
	return policy, nil
}

func (p *Policy) apply(settings Settings) error {
	p.Settings = settings
	p.signers = slices.SortedFunc(maps.Keys(settings.Signers), func(a, b string) int {
		return cmp.Or(strings.Count(a, "*")-strings.Count(b, "*"), len(b)-len(a))
	})
	p.lastSilent = newLastSilent(p.rules)
	if pattern := settings.Nodes.NamePattern; pattern != "" {
		p.namePattern = regexp.MustCompile("^(?:" + pattern + ")$") // Checked when the settings were read.
	}
	p.plans = map[string]*Plan{}
	for _, signer := range builtInSigners() {
		p.plans[signer] = p.Plan(signer)
	}
	// These two can be large, and the garbage collector would walk them for nothing unless a user's rule reads them.
	if !p.readsLargeSettings {
		settings.Nodes.Inventory, settings.Exceptions = nil, nil
	}
	var err error
	if p.store, err = newStore(settings); err != nil {
		return err
	}
	if p.transaction, err = p.store.NewTransaction(context.Background()); err != nil {
		return err
	}
	root, err := p.store.Read(context.Background(), p.transaction, storage.RootPath)
	p.data, _ = root.(ast.Value)
	return err
}

func newStore(settings Settings) (storage.Store, error) {
	encoded, err := json.Marshal(map[string]Settings{"settings": settings})
	if err != nil {
		return nil, err
	}
	return inmem.NewFromReaderWithOpts(bytes.NewReader(encoded), inmem.OptReturnASTValuesOnRead(true)), nil
}

func (p *Policy) indexInventory(entries []Entry) {
	p.entries, p.owners = make(map[string]*Entry, len(entries)), map[string][]string{}
	for i, entry := range entries {
		p.entries[entry.Name] = &entries[i]
		for _, address := range append([]string{entry.Name}, entry.Addresses...) {
			// Keep one more than MaxClaims, since the requesting node is later left out.
			if owners := p.owners[address]; len(owners) <= inventory.MaxClaims && !slices.Contains(owners, entry.Name) {
				p.owners[address] = append(owners, entry.Name)
			}
		}
	}
}

// Data returns what Rego sees as data, in a store of its own.
func (p *Policy) Data() (storage.Store, error) { return newStore(p.Settings) }

// State returns the rule's own state, which Settings.Mode may soften.
func (p *Policy) State(rule *Rule) State { return cmp.Or(p.Settings.Rules[rule.ID], rule.Default) }

// Enforces tells whether the rule's denials refuse an approval.
func (p *Policy) Enforces(rule *Rule) bool {
	return p.Settings.Mode == Enforce && p.State(rule) == Enforce
}

// MatchesNamePattern tells whether the whole name matches nodes.namePattern. Any name does if that is not set.
func (p *Policy) MatchesNamePattern(node string) bool {
	return p.namePattern == nil || p.namePattern.MatchString(node)
}

// Entry returns the node's entry of nodes.inventory, or nil.
func (p *Policy) Entry(node string) *Entry { return p.entries[node] }

// Owners returns some of the nodes whose entry of nodes.inventory has the address.
func (p *Policy) Owners(address string) []string { return p.owners[address] }

// Alternatives yields this policy with one more profile, for each inactive profile that concerns the request.
func (p *Policy) Alternatives(r *Request) iter.Seq2[string, *Policy] {
	return func(yield func(string, *Policy) bool) {
		for _, a := range p.alternatives {
			if !a.profile.concerns(r) {
				continue
			}
			if other, err := a.policy(); err == nil && !yield(a.profile.Name, other) {
				return
			}
		}
	}
}
