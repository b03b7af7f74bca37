// Package preflight tries a policy on the requests that nodes and platforms will file, since a healthy cluster has none
// to look at.
package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/internal/policytest/lint"
	"github.com/csrgate/csrgate/internal/text"
)

const (
	// maxTime ends a pre-flight whose caller, unlike the webhook, sets no deadline.
	maxTime = time.Minute
	// maxReasonBytes keeps all warnings together under the 4 KiB past which the API server cuts them short.
	maxReasonBytes = 400
)

// Report is what a pre-flight found, in sentences that are safe to print.
type Report struct {
	// Errors name the rules that failed or did not end. The first request with one ends the pre-flight.
	Errors []string
	// Mistakes are places in the policy's own rules that deny less than they seem to.
	Mistakes []lint.Mistake
	// LockOuts are the policy's own rules that refuse every node's join or renewal.
	LockOuts []LockOut
	// Warnings say which requests would be refused.
	Warnings []string
}

type checker struct {
	Report
	policy *policy.Policy
	runner *cases.Runner
}

// Run tries the policy on nodes' requests, on those of its active profiles, and each of its own rules on a plain one.
// The sample of a cluster's Nodes may be empty.
func Run(ctx context.Context, p *policy.Policy, sample []inventory.Facts) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	c := &checker{policy: p, runner: cases.NewRunner(p)}
	c.Mistakes = lint.Check(p)
	err := c.tryOwnRules(ctx)
	if err == nil {
		err = c.tryProfiles(ctx)
	}
	if err == nil {
		err = c.tryNodes(ctx, sample)
	}
	if ctx.Err() != nil && len(c.Errors) == 0 {
		c.Warnings = append(c.Warnings, "the pre-flight ran out of time before it had tried every request")
	}
	return c.Report, err
}

// Warnings runs the pre-flight, and returns all that it found as warnings.
func Warnings(ctx context.Context, p *policy.Policy, sample []inventory.Facts) []string {
	found, err := Run(ctx, p, sample)
	if err != nil {
		found.Warnings = append(found.Warnings, "the pre-flight did not run: "+err.Error())
	}
	// The API server cuts warnings short once they pass 4 KiB together.
	const maxMistakes = 5
	warnings := slices.Clone(found.Errors)
	for _, lockOut := range found.LockOuts {
		warnings = append(warnings, lockOut.String())
	}
	for _, mistake := range found.Mistakes[:min(len(found.Mistakes), maxMistakes)] {
		warnings = append(warnings, mistake.String())
	}
	if more := len(found.Mistakes) - maxMistakes; more > 0 {
		warnings = append(warnings, fmt.Sprintf("csrgate test lists %d more mistakes", more))
	}
	return append(warnings, found.Warnings...)
}

// judge decides unless the pre-flight has ended, records errors, and returns the refusals that count.
func (c *checker) judge(ctx context.Context, subject string, decide func() gate.Decision, counts func(*policy.Rule) bool) (refusals gate.Findings) {
	if len(c.Errors) > 0 || ctx.Err() != nil {
		return nil
	}
	d := decide()
	for _, finding := range slices.Concat(d.Violations, d.Warnings, d.Awaits) {
		// Once the pre-flight's time is up, every rule fails. That says nothing about the rule.
		if finding.Rule == policy.ErrorRule && (ctx.Err() == nil || finding.Failure.Cause == gate.RuleOverLimit) {
			c.Errors = append(c.Errors, fmt.Sprintf("on %s, %s", subject, finding.Message))
		}
	}
	for _, rule := range c.policy.Rules() {
		if i := slices.IndexFunc(d.Violations, func(v gate.Finding) bool { return v.Rule == rule.ID }); i >= 0 && counts(rule) {
			refusals = append(refusals, d.Violations[i])
		}
	}
	return refusals
}

func (c *checker) judgeCase(ctx context.Context, subject string, sample *cases.Case, counts func(*policy.Rule) bool) (gate.Findings, error) {
	prepared, err := c.runner.Prepare(sample.WithoutSettings())
	if err != nil {
		return nil, err
	}
	return c.judge(ctx, subject, func() gate.Decision { return prepared.Gate.Decide(ctx, c.policy, prepared.Request) }, counts), nil
}

func (c *checker) warn(subject string, refusals gate.Findings) {
	c.Warnings = append(c.Warnings, "this policy would refuse "+subject+": "+text.Printable(refusals.String(), maxReasonBytes))
}

// tryOwnRules looks only for errors, on the signers that no node's request reaches.
func (c *checker) tryOwnRules(ctx context.Context) error {
	tried := map[string]bool{csr.NodeClientSigner: true, csr.ServingSigner: true}
	for _, rule := range c.policy.Rules() {
		if rule.BuiltIn() {
			continue
		}
		for _, pattern := range append([]string{csr.ClientSigner}, rule.Signers...) {
			signer := strings.Replace(pattern, "*", "example", 1)
			if tried[signer] || ctx.Err() != nil {
				continue
			}
			tried[signer] = true
			_, err := c.judgeCase(ctx, "a plain request to "+gate.Quote(signer), &cases.Case{
				Name: "plain", Signer: signer, Requester: authenticated("bob"), Usages: []string{"digital signature", "client auth"},
				Request: cases.Request{CommonName: cases.Names{"bob"}, DNSNames: []string{"bob.example.com"}},
			}, func(*policy.Rule) bool { return false })
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *checker) tryProfiles(ctx context.Context) error {
	// The samples' nodes have made-up names and addresses, on which these rules say nothing of the real ones.
	aboutNames := []string{"address-conflict", "address-range", "node-listed", "node-subject", "reserved-address"}
	counts := func(rule *policy.Rule) bool { return !slices.Contains(aboutNames, rule.ID) }
	for _, profile := range c.policy.Settings.Profiles {
		samples, err := cases.OfProfile(profile)
		if err != nil {
			return err
		}
		var refused refusalCount
		for _, sample := range samples {
			refusals, err := c.judgeCase(ctx, "the request "+sample.Name, &sample, counts)
			if err != nil {
				return err
			}
			refused.add(sample.Name, refusals)
		}
		if refused.count > 0 {
			c.warn(fmt.Sprintf("%d of the %d requests of the profile %s, such as %s", refused.count, len(samples), profile, refused.first), refused.why)
		}
	}
	return nil
}

func (c *checker) tryNodes(ctx context.Context, sample []inventory.Facts) error {
	kubelets, err := NewKubelets(c.policy, nil)
	if err != nil {
		return err
	}
	samples, from := sampleNodes(c.policy, sample)
	ownApproving := slices.ContainsFunc(c.policy.Rules(), func(rule *policy.Rule) bool { return rule.Gives(policy.Approve) && !rule.BuiltIn() })
	for _, purpose := range []Purpose{Renewal, Join, Serving} {
		// Nothing tells whom a rule of the policy's own expects to approve serving requests.
		counts := func(rule *policy.Rule) bool {
			return purpose != Serving || rule.BuiltIn() || rule.Reads&policy.ApproverFact == 0
		}
		var refused refusalCount
		for _, s := range samples {
			if !purpose.AppliesTo(s.Node) {
				continue
			}
			name := gate.Quote(s.Node.Name)
			subject := fmt.Sprintf("the %s request of the node %s", purpose, name)
			if from == fromCluster {
				subject = fmt.Sprintf("the %s request of a Node", purpose)
			}
			refused.add(name, c.judge(ctx, subject, func() gate.Decision {
				// Approving rules run only to find errors. A built-in one fails on every node or on none, so the first is enough.
				isFirst := refused.of == 0
				d := kubelets.Decide(ctx, &gate.Gate{Inventory: factsFor(s, purpose), WeighEvidence: ownApproving || isFirst}, s.Node, purpose)
				if from == fromCluster {
					redact(d.Violations, d.Warnings, d.Awaits)
				}
				return d
			}, counts))
		}
		c.noteLockOuts(purpose, &refused)
		switch some := fmt.Sprintf("the %s request of %d of the %d", purpose, refused.count, refused.of); {
		case refused.count == 0:
		case from == fromCluster:
			c.Warnings = append(c.Warnings, fmt.Sprintf("this policy would refuse %s Nodes tried, by %v: csrgate check --nodes says which and why",
				some, refused.why.Rules()))
		case from == fromInventory:
			c.warn(some+" entries of nodes.inventory tried, such as "+refused.first, refused.why)
		case refused.count == refused.of:
			c.warn(fmt.Sprintf("the %s request of an ordinary node, such as a made-up %s", purpose, refused.first), refused.why)
		}
	}
	return nil
}

// redact removes all text that a rule could fill with facts about real Nodes. Whoever proposes a policy may not be
// allowed to read those.
func redact(groups ...gate.Findings) {
	for _, findings := range groups {
		for i, finding := range findings {
			switch failure := finding.Failure; failure.Cause {
			case gate.RuleFailed:
				findings[i].Message = fmt.Sprintf("the rule %s failed at %s", failure.Rule, failure.Place)
			case gate.RuleOverLimit:
				findings[i].Message = fmt.Sprintf("the rule %s failed at %s: %v", failure.Rule, failure.Place, policy.ErrOverLimit)
			default:
				findings[i].Message = ""
			}
		}
	}
}

// refusalCount counts refused requests, and keeps the first.
type refusalCount struct {
	count, of int
	first     string
	why       gate.Findings
	// byRule counts the requests that each rule refused.
	byRule map[string]int
}

func (t *refusalCount) add(name string, refusals gate.Findings) {
	if t.of++; len(refusals) == 0 {
		return
	}
	if t.count++; t.count == 1 {
		t.first, t.why, t.byRule = name, refusals, map[string]int{}
	}
	for _, id := range refusals.Rules() {
		t.byRule[id]++
	}
}
