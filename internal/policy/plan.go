package policy

import (
	"cmp"
	"context"
	"time"
)

// SignerSettings is what the entries of signers that match one signer say together.
type SignerSettings struct {
	// MaxDuration is zero, and Approvers nil, where none is set.
	MaxDuration time.Duration
	Approvers   *Subjects
	// Grants is nil where none are set.
	Grants *Grants
	// Deny has the auto-approver deny what the policy refuses.
	Deny bool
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
	// enforced is how many rules at the start of Denying are in the state enforce. The rest only warn.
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
			merged = Signer{
				MaxDuration: cmp.Or(merged.MaxDuration, entry.MaxDuration), Approvers: cmp.Or(merged.Approvers, entry.Approvers),
				Like: cmp.Or(merged.Like, entry.Like), Deny: cmp.Or(merged.Deny, entry.Deny), grants: cmp.Or(merged.grants, entry.grants),
			}
			limit, _ := time.ParseDuration(cmp.Or(merged.MaxDuration, "0")) // Checked when the settings were read.
			plan.Signer = &SignerSettings{MaxDuration: limit, Approvers: merged.Approvers, Grants: merged.grants}
		}
	}
	plan.JudgedAs = cmp.Or(merged.Like, signer)
	if merged.Deny != nil {
		plan.Signer.Deny = *merged.Deny && !forNodes(plan.JudgedAs)
	}

	var warning []*Rule
	for _, rule := range p.rules {
		if p.State(rule) == Off || !rule.appliesTo(signer, plan.JudgedAs) || merged.grants == nil && rule.ID == grantRule && rule.BuiltIn() {
			continue
		}
		if rule.Gives(Approve) && p.State(rule) == Enforce {
			plan.Approving = append(plan.Approving, rule)
		}
		if rule.Gives(Deny) && p.State(rule) == Enforce {
			plan.Denying = append(plan.Denying, rule)
		} else if rule.Gives(Deny) {
			warning = append(warning, rule)
		}
	}
	// Rules that only warn run last, so that a slow one cannot use up the time of those that enforce.
	plan.enforced, plan.Denying = len(plan.Denying), append(plan.Denying, warning...)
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
func (p *Plan) Evaluate(ctx context.Context, output Output, input *Input) []Result {
	deadline, limited := ctx.Deadline()
	if output != Deny || p.enforced == len(p.Denying) || !limited {
		return p.policy.evaluate(ctx, p.Rules(output), output, input)
	}
	results := p.policy.evaluate(ctx, p.Denying[:p.enforced], output, input)
	// Rules that only warn get half of the remaining time, since a decision may have to evaluate again.
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	return append(results, p.policy.evaluate(ctx, p.Denying[p.enforced:], output, input)...)
}
