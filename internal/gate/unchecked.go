package gate

import (
	"context"
	"slices"
	"time"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/policy"
)

// lostFacts are those that must not count against the request: the approver, if it may be anyone, and a Node that has
// changed since its join was approved. Such a Node is most likely the result of that join, and not its victim.
func (e *evaluation) lostFacts(r Request) (lost policy.Dependencies) {
	if r.AnyApprover {
		lost = policy.ApproverFact
	}
	if node := e.facts.Node; r.Past && node != nil && e.plan.JudgedAs == csr.NodeClientSigner && !node.Since.Before(r.Time.Truncate(time.Second)) {
		lost |= policy.NodeFacts
	}
	return lost
}

// dropDenialsOn removes the denials of the rules that read any of the facts.
func (v *verdict) dropDenialsOn(facts policy.Dependencies) {
	v.denials = slices.DeleteFunc(v.denials, func(r policy.Result) bool { return r.Err == nil && r.Rule.Reads&facts != 0 })
}

// uncheckedFor returns the ids of the rules whose answer the unknown facts could change.
func (g *Gate) uncheckedFor(ctx context.Context, e *evaluation, unknown policy.Dependencies) (ids []string) {
	if !e.aboutNode {
		unknown &^= policy.NodeFacts | policy.ClusterFacts
	}
	if e.plan.JudgedAs != csr.ClientSigner {
		unknown &^= policy.AdminFact
	}
	if unknown == 0 {
		return nil
	}
	for _, rule := range e.plan.Denying {
		// Any address could be one of the cluster's own, so partial evaluation, which is slow, would rule nothing out there.
		lacked := rule.Reads & unknown
		if lacked&policy.ClusterFacts != 0 && len(e.query.Addresses) > 0 || lacked != 0 && e.policy.CouldDeny(ctx, rule, e.input(), inputPaths(lacked)) {
			ids = append(ids, rule.ID)
		}
	}
	for _, rule := range e.plan.Approving {
		if g.WeighEvidence && rule.Reads&unknown != 0 {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}

// inputPaths returns the parts of the input that hold the facts.
func inputPaths(facts policy.Dependencies) (paths []string) {
	for _, part := range []struct {
		facts policy.Dependencies
		paths []string
	}{
		{policy.ApproverFact, []string{"approver"}},
		{policy.NodeFacts, []string{"node.exists", "node.unreported", "node.object", "node.records", "node.claims"}},
		{policy.ClusterFacts, []string{"cluster"}},
		{policy.NamespaceFacts, []string{"namespace.labels", "issuer", "grant"}},
		{policy.AdminFact, []string{"admin", "roleBindings"}},
		{policy.RevocationFact, []string{"revocations"}},
	} {
		if facts&part.facts != 0 {
			paths = append(paths, part.paths...)
		}
	}
	return paths
}
