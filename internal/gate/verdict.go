package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/text"
)

// verdict is what the denying rules say once exceptions have been applied.
type verdict struct {
	// denials are the denials and errors that no exception has waived.
	denials []policy.Result
	waived  Findings
}

// runDenyRules evaluates the denying rules on the facts so far, and applies the exceptions that match.
func (e *evaluation) runDenyRules(ctx context.Context) verdict {
	v := verdict{denials: e.evaluate(ctx, policy.Deny, e.input())}
	if len(v.denials) == 0 {
		return v
	}
	var matching []*policy.Exception
	for _, exception := range e.policy.Settings.Exceptions {
		if exception.Matches(&e.request) {
			matching = append(matching, exception)
		}
	}
	if judged, exceptionNames := e.withoutListed(matching); len(exceptionNames) > 0 {
		remaining := e.evaluate(ctx, policy.Deny, e.newInput(judged))
		v.waive(strings.Join(exceptionNames, ", "), func(r policy.Result) bool { return r.Err == nil && !slices.Contains(remaining, r) })
		v.denials = remaining
	}
	for _, exception := range matching {
		v.waive(exception.Name, func(r policy.Result) bool { return slices.Contains(exception.Waive, r.Rule.ID) })
	}
	return v
}

// withoutListed returns the requested addresses that none of the exceptions lists, and the names of those that list any.
func (e *evaluation) withoutListed(exceptions []*policy.Exception) (judged, exceptionNames []string) {
	for _, address := range e.query.Addresses {
		i := slices.IndexFunc(exceptions, func(exception *policy.Exception) bool { return exception.Lists(&e.request, address) })
		if i < 0 {
			judged = append(judged, address)
		} else if !slices.Contains(exceptionNames, exceptions[i].Name) {
			exceptionNames = append(exceptionNames, exceptions[i].Name)
		}
	}
	return judged, exceptionNames
}

// waive moves the chosen denials to the waived ones. It waives an error only if that is a failure to read the rule's facts,
// because a waived rule does not need them.
func (v *verdict) waive(exception string, chosen func(policy.Result) bool) {
	v.denials = slices.DeleteFunc(v.denials, func(r policy.Result) bool {
		if r.Err != nil && !errors.As(r.Err, new(MissingFactsError)) || !chosen(r) {
			return false
		}
		if r.Err != nil {
			r.Message = "not judged: " + r.Err.Error()
		}
		finding := newFinding(r.Rule.ID, r.Message)
		finding.Exception = text.Printable(exception, MaxNameBytes)
		v.waived = append(v.waived, finding)
		return true
	})
}

// couldChangeWith tells whether reading those facts again could change the outcome. It could if a denial depends on them,
// and no enforced rule refuses the request for another reason.
func (v *verdict) couldChangeWith(p *policy.Policy, facts policy.Dependencies) (depends bool) {
	for _, r := range v.denials {
		if r.Err == nil && r.Rule.Reads&facts != 0 {
			depends = true
		} else if p.Enforces(r.Rule) {
			return false
		}
	}
	return depends
}

// hints returns text to append to some denials. A hint names an inactive profile that would have allowed the request,
// or says that the Machines could not be read.
func (e *evaluation) hints(ctx context.Context, v verdict) map[policy.Result]string {
	if len(v.denials) == 0 {
		return nil
	}
	hints := map[policy.Result]string{}
	for profile, alternative := range e.policy.Alternatives(&e.request) {
		other := *e
		other.policy, other.plan = alternative, alternative.Plan(e.request.CSR.Object.Spec.SignerName)
		remaining := other.runDenyRules(ctx).denials
		for _, r := range v.denials {
			same := func(o policy.Result) bool { return o.Rule == r.Rule && (o.Err != nil || o.Message == r.Message) }
			if r.Err == nil && hints[r] == "" && !slices.ContainsFunc(remaining, same) {
				hints[r] = fmt.Sprintf(" (where that platform runs, the profile %q allows this)", profile)
			}
		}
	}
	for _, r := range v.denials {
		if e.facts.MachinesUnread && r.Err == nil && r.Rule.Reads&policy.NodeFacts != 0 && hints[r] == "" {
			hints[r] = " (csrgate cannot read Machines now, so none vouches for a node: see its log)"
		}
	}
	return hints
}

// fill writes the verdict into the decision. A denial is a violation if its rule is enforced, and otherwise a warning.
func (v *verdict) fill(d *Decision, p *policy.Policy, hints map[policy.Result]string) {
	for _, r := range v.denials {
		finding := findingOf(r)
		if r.Err == nil {
			finding.Message += hints[r]
		}
		if p.Enforces(r.Rule) {
			d.Violations = append(d.Violations, finding)
		} else {
			d.Warnings = append(d.Warnings, finding)
		}
	}
	d.Violations, d.Warnings, d.Waived = d.Violations.tidy(), d.Warnings.tidy(), v.waived.tidy()
	d.Allowed = len(d.Violations) == 0
}

func findingOf(r policy.Result) Finding {
	if r.Err != nil {
		return errorFinding(r.Err)
	}
	return newFinding(r.Rule.ID, r.Message)
}

func findingsOf(results []policy.Result) Findings {
	findings := make(Findings, len(results))
	for i, r := range results {
		findings[i] = findingOf(r)
	}
	return findings
}
