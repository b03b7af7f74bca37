package policy

import (
	"cmp"
	"context"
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
	// JudgedAs is the built-in signer that like names, or else the signer itself.
	JudgedAs string
	// Signer is nil if no entry of signers matches.
	Signer *SignerSettings
	// Denying and Approving are the rules that are on, and have those outputs. A rule approves only in the state enforce.
	Denying, Approving []*Rule

	policy *Policy
	// enforced counts the first of Denying, which are not in warn.
	enforced int
}

// Plan returns the settings and the rules for a signer.
func (p *Policy) Plan(signer string) *Plan {
	if plan, ok := p.plans[signer]; ok {
		return plan
	}
	var merged Signer
	plan := &Plan{policy: p}
	for _, name := range p.signers {
		if entry := p.Settings.Signers[name]; signerMatches(name, signer) {
			merged = Signer{cmp.Or(merged.MaxDuration, entry.MaxDuration), cmp.Or(merged.Approvers, entry.Approvers), cmp.Or(merged.Like, entry.Like)}
			limit, _ := time.ParseDuration(cmp.Or(merged.MaxDuration, "0")) // Checked when the settings were read.
			plan.Signer = &SignerSettings{MaxDuration: limit, Approvers: merged.Approvers}
		}
	}
	plan.JudgedAs = cmp.Or(merged.Like, signer)

	var onTrial []*Rule
	for _, rule := range p.rules {
		if p.State(rule) == Off || !rule.appliesTo(signer, plan.JudgedAs) {
			continue
		}
		if rule.Gives(Approve) && p.State(rule) == Enforce {
			plan.Approving = append(plan.Approving, rule)
		}
		if rule.Gives(Deny) && p.State(rule) == Enforce {
			plan.Denying = append(plan.Denying, rule)
		} else if rule.Gives(Deny) {
			onTrial = append(onTrial, rule)
		}
	}
	// Last, so that a slow rule on trial cannot use up the others' time.
	plan.enforced, plan.Denying = len(plan.Denying), append(plan.Denying, onTrial...)
	return plan
}

// Rules returns the rules that are asked for the output.
func (p *Plan) Rules(output Output) []*Rule {
	if output == Deny {
		return p.Denying
	}
	return p.Approving
}

// Evaluate returns the messages, or the error, of each rule that has the output.
func (p *Plan) Evaluate(ctx context.Context, output Output, input *ast.Term) []Result {
	deadline, limited := ctx.Deadline()
	if output != Deny || p.enforced == len(p.Denying) || !limited {
		return p.policy.evaluate(ctx, p.Rules(output), output, input)
	}
	results := p.policy.evaluate(ctx, p.Denying[:p.enforced], output, input)
	// A decision may ask again, on newer facts or under an exception, and a rule on trial must not cost it that time.
	trial, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	return append(results, p.policy.evaluate(trial, p.Denying[p.enforced:], output, input)...)
}
