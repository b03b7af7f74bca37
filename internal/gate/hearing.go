package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
)

// hearing is one request under one policy, with the facts gathered so far.
type hearing struct {
	policy  *policy.Policy
	plan    *policy.Plan
	request policy.Request
	// query has the DNS and IP SANs of any request, and is asked only if aboutNode.
	query     inventory.Query
	aboutNode bool

	facts               inventory.Facts
	lookupErr, adminErr error
	// built is the input for the facts as they are, once someone has asked for it.
	built *ast.Term
}

func newHearing(p *policy.Policy, r policy.Request) *hearing {
	spec := r.CSR.Object.Spec
	h := &hearing{policy: p, plan: p.Plan(spec.SignerName), request: r, query: inventory.Query{Addresses: r.CSR.Addresses()}}
	h.query.Node, h.aboutNode = r.CSR.NodeName()
	switch h.plan.JudgedAs {
	case csr.NodeClientSigner:
		// A Node that the cache has not seen yet would look free to take.
		h.aboutNode, h.query.Fresh = true, spec.Username != r.CSR.CommonName || !slices.Contains(spec.Groups, csr.NodesGroup)
	case csr.ServingSigner:
		h.aboutNode = true
	}
	return h
}

func (h *hearing) setFacts(facts inventory.Facts) { h.facts, h.built = facts, nil }

func (h *hearing) input() *ast.Term {
	if h.built == nil {
		h.built = h.buildInput(h.query.Addresses)
	}
	return h.built
}

// needs returns the ids of the rules that read a fact which someone must still be asked for.
func (h *hearing) needs(fact policy.Facts) (ids []string) {
	var rules []*policy.Rule
	switch {
	case fact == policy.AdminFact && h.plan.JudgedAs == csr.ClientSigner && h.facts.Admin == nil:
		rules = slices.Concat(h.plan.Denying, h.plan.Approving)
	case fact == policy.ServedFact && h.plan.JudgedAs == csr.ServingSigner && h.facts.Served == nil:
		rules = h.plan.Approving
	}
	for _, rule := range rules {
		if rule.Reads&fact != 0 && !slices.Contains(ids, rule.ID) {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}

// evaluate asks the rules. One whose facts could not be had fails with that cause, whatever it would have said.
func (h *hearing) evaluate(ctx context.Context, output policy.Output, input *ast.Term) []policy.Result {
	results := h.plan.Evaluate(ctx, output, input)
	lookupErr := cmp.Or(h.lookupErr, h.facts.Node.Err())
	if lookupErr == nil && h.adminErr == nil {
		return results
	}
	for _, rule := range h.plan.Rules(output) {
		var err error
		switch {
		case lookupErr != nil && rule.Reads&(policy.NodeFacts|policy.ClusterFacts) != 0:
			err = lookupErr
		case h.adminErr != nil && rule.Reads&policy.AdminFact != 0:
			err = h.adminErr
		default:
			continue
		}
		results = slices.DeleteFunc(results, func(r policy.Result) bool { return r.Rule == rule })
		results = append(results, policy.Result{Rule: rule, Err: err})
	}
	return results
}
