package policy

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
)

// SignerSettings is what the entries of signers that match one signer say together.
type SignerSettings struct {
	// MaxDuration is zero, and Approvers nil, where none is set.
	MaxDuration time.Duration
	Approvers   *Subjects
}

// Plan is how one signer's requests are judged.
type Plan struct {
	*ruleSet
	// JudgedAs is the built-in signer that like names, or else the signer itself.
	JudgedAs string
	// Signer is nil if no entry of signers matches.
	Signer *SignerSettings
}

// Plan returns the settings and the rules for a signer.
func (p *Policy) Plan(signer string) Plan {
	var merged Signer
	plan := Plan{}
	for _, name := range p.signers {
		if entry := p.Settings.Signers[name]; signerMatches(name, signer) {
			merged = Signer{cmp.Or(merged.MaxDuration, entry.MaxDuration), cmp.Or(merged.Approvers, entry.Approvers), cmp.Or(merged.Like, entry.Like)}
			limit, _ := time.ParseDuration(cmp.Or(merged.MaxDuration, "0")) // Checked when the settings were read.
			plan.Signer = &SignerSettings{MaxDuration: limit, Approvers: merged.Approvers}
		}
	}
	plan.JudgedAs = cmp.Or(merged.Like, signer)

	applies := make([]byte, len(p.rules))
	for i, rule := range p.rules {
		if rule.appliesTo(signer, plan.JudgedAs) {
			applies[i] = 1
		}
	}
	set, ok := p.ruleSets.Load(string(applies))
	if !ok {
		set, _ = p.ruleSets.LoadOrStore(string(applies), p.newRuleSet(applies))
	}
	plan.ruleSet, _ = set.(*ruleSet)
	return plan
}

// ruleSet is the rules that are on for some signer.
type ruleSet struct {
	// Denying and Approving are the rules that have those outputs. A rule approves only in the state enforce.
	Denying, Approving []*Rule

	enforced, warned, approve, awaits *query
}

func (p *Policy) newRuleSet(applies []byte) *ruleSet {
	set := &ruleSet{}
	var enforced, warned []*Rule
	for i, rule := range p.rules {
		if applies[i] == 0 || p.State(rule) == Off {
			continue
		}
		if rule.Gives(Approve) && p.State(rule) == Enforce {
			set.Approving = append(set.Approving, rule)
		}
		if rule.Gives(Deny) && p.Enforces(rule) {
			enforced = append(enforced, rule)
		} else if rule.Gives(Deny) {
			warned = append(warned, rule)
		}
	}
	set.Denying = slices.Concat(enforced, warned)
	set.enforced, set.warned = p.newQuery(Deny, enforced), p.newQuery(Deny, warned)
	set.approve, set.awaits = p.newQuery(Approve, set.Approving), p.newQuery(Awaits, set.Approving)
	return set
}

// Evaluate returns the messages, or the error, of each rule that has the output.
func (s *ruleSet) Evaluate(ctx context.Context, output Output, input *ast.Term) []Result {
	switch output {
	case Approve:
		return s.approve.evaluate(ctx, input)
	case Awaits:
		return s.awaits.evaluate(ctx, input)
	default:
		// Enforced rules go first, so that a slow rule on trial cannot use up their time.
		return append(s.enforced.evaluate(ctx, input), s.warned.evaluate(ctx, input)...)
	}
}
