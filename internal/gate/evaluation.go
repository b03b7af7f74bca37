package gate

import (
	"slices"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
)

// evaluation is one request under one policy, with the facts gathered so far.
type evaluation struct {
	policy  *policy.Policy
	plan    *policy.Plan
	request policy.Request
	// query holds the request's DNS and IP SANs. It is sent to the inventory only if aboutNode is set.
	query     inventory.Query
	aboutNode bool

	facts                                            inventory.Facts
	lookupErr, adminErr, namespaceErr, revocationErr error
	// cachedInput is built on first use, and cleared when the facts change.
	cachedInput *policy.Input
}

func newEvaluation(p *policy.Policy, r policy.Request) *evaluation {
	spec := r.CSR.Object.Spec
	e := &evaluation{policy: p, plan: p.Plan(spec.SignerName), request: r, query: inventory.Query{Addresses: r.CSR.Addresses()}}
	e.query.ControlPlaneLabels = p.Settings.Nodes.ControlPlaneLabels
	e.query.Node, e.aboutNode = r.CSR.NodeName()
	switch e.plan.JudgedAs {
	case csr.NodeClientSigner:
		// Unless the node itself asks, read the Node from the API server. If the cache missed a new Node, its name would look unused.
		e.aboutNode, e.query.Fresh = true, !e.requesterIsTheNode()
	case csr.ServingSigner:
		e.aboutNode = true
	}
	return e
}

// requesterIsTheNode tells whether the requester is the node that the certificate would name.
func (e *evaluation) requesterIsTheNode() bool {
	requester := &e.request.CSR.Object.Spec.User
	return e.query.Node != "" && requester.Username == e.request.CSR.CommonName && slices.Contains(requester.Groups, csr.NodesGroup)
}

func (e *evaluation) setFacts(facts inventory.Facts) { e.facts, e.cachedInput = facts, nil }

func (e *evaluation) input() *policy.Input {
	if e.cachedInput == nil {
		e.cachedInput = e.newInput(e.query.Addresses)
	}
	return e.cachedInput
}

// needs returns the ids of the rules that read a fact, if it applies to this request and has not been looked up yet.
func (e *evaluation) needs(fact policy.Dependencies) (ids []string) {
	var rules []*policy.Rule
	switch {
	case fact == policy.AdminFact && e.plan.JudgedAs == csr.ClientSigner && !e.facts.Known():
		rules = slices.Concat(e.plan.Denying, e.plan.Approving)
	case fact == policy.ServedFact && e.plan.JudgedAs == csr.ServingSigner && e.facts.Served == nil:
		rules = e.plan.Approving
	case fact == policy.DNSFact && e.plan.JudgedAs == csr.ServingSigner && e.facts.DNS == nil &&
		e.policy.Settings.Nodes.DNS.Enabled && len(e.request.CSR.DNSNames) > 0:
		rules = e.plan.Approving
	}
	for _, rule := range rules {
		if rule.Reads&fact != 0 && !slices.Contains(ids, rule.ID) {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}
