// Package gate decides on an approval: it gathers the facts, asks the policy, and applies modes and exceptions.
package gate

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
)

// Request is one approval to decide on.
type Request struct {
	CSR      *csr.Object
	Approver csr.User
	Time     time.Time
	// AnyApprover says that the approver is unknown. Rules that read the approver then deny nothing, and are listed as unchecked.
	AnyApprover bool
	// Past says that the approval has already happened, at Time.
	Past bool
}

// Inventory knows the nodes, reserved addresses, namespaces and issuers of a cluster.
type Inventory interface {
	Lookup(ctx context.Context, q inventory.Query) (inventory.Facts, error)
}

// Recorded is an Inventory that returns all the facts of an earlier decision, including those that came from other sources.
type Recorded inventory.Facts

// Lookup returns the recorded facts.
func (r Recorded) Lookup(context.Context, inventory.Query) (inventory.Facts, error) {
	return inventory.Facts(r), nil
}

// Authorizer tells what an identity would be allowed. One that answers from files may know only a part of that, and the
// rules that read it are then listed as unchecked.
type Authorizer interface {
	Rights(ctx context.Context, user string, groups []string) (inventory.Rights, error)
}

// Kubelets fetches and verifies the certificate that a node's kubelet serves at one of the IPs, which no rule has denied.
type Kubelets interface {
	Served(ctx context.Context, p *policy.Policy, node *inventory.Node, ips []string) (*inventory.ServedCertificate, error)
}

// Gate says where a decision's facts come from. Only Inventory is required.
type Gate struct {
	Inventory Inventory
	// Rereader and Admins ask the API server. A request is judged on cached facts first, and they are called only if their
	// answer could change the outcome.
	Rereader Rereader
	Admins   Admins
	// Without Authorizer, Kubelets or Resolver, the rules that need their answers are listed as unchecked.
	Authorizer Authorizer
	Kubelets   Kubelets
	Resolver   Resolver
	// Without Revocations, nobody is revoked.
	Revocations Revocations
	// WeighEvidence runs the approving rules too. The webhook does not need them.
	WeighEvidence bool
	// Unknown names the facts that the sources lack, as when they are saved files. The rules that depend on them are listed as unchecked.
	Unknown policy.Dependencies
}

// Decide judges one approval. It always gives a Decision: an error is a finding of the rule policy.ErrorRule.
func (g *Gate) Decide(ctx context.Context, p *policy.Policy, r Request) (d Decision) {
	defer func() {
		if cause := recover(); cause != nil {
			d = Fault(p, r, fmt.Errorf("internal error: %v", cause))
		}
	}()
	parsed, err := csr.Parse(r.CSR)
	if err != nil {
		return Fault(p, r, err)
	}
	e := newEvaluation(p, policy.Request{CSR: parsed, Approver: &r.Approver, Time: r.Time})
	if r.AnyApprover {
		e.request.Approver = nil // An exception that names an approver then matches.
	}
	v := g.judge(ctx, e)
	lost := e.lostFacts(r)
	v.dropDenialsOn(lost)

	d = newDecision(p, r)
	v.fill(&d, p, e.hints(ctx, v))
	if g.WeighEvidence && len(v.denials) == 0 {
		g.weighEvidence(ctx, e, &d)
	}
	if d.Unchecked = g.unchecked(e); g.Unknown|lost != 0 {
		d.Unchecked = append(d.Unchecked, g.uncheckedFor(ctx, e, g.Unknown|lost)...)
		slices.Sort(d.Unchecked)
		d.Unchecked = slices.Compact(d.Unchecked)
	}
	d.Parsed, d.Facts, d.Input = parsed, e.facts, e.input()
	return d
}

// Fault returns the decision on an approval that an error kept from being judged. The policy may be nil.
func Fault(p *policy.Policy, r Request, err error) Decision {
	return reject(p, r, errorFinding(err))
}

// Reject returns a refusal that comes from Go code and not from a rule. If the policy's mode is warn, it is only a warning.
func Reject(p *policy.Policy, r Request, id, message string) Decision {
	return reject(p, r, newFinding(id, message))
}

func reject(p *policy.Policy, r Request, finding Finding) Decision {
	d := newDecision(p, r)
	findings := Findings{finding}
	if d.Allowed = p != nil && p.Settings.Mode == policy.Warn; d.Allowed {
		d.Warnings = findings
	} else {
		d.Violations = findings
	}
	return d
}

func newDecision(p *policy.Policy, r Request) Decision {
	d := Decision{CSR: r.CSR.Key(), Signer: r.CSR.Spec.SignerName, Requester: r.CSR.Spec.Username, Approver: r.Approver.Username}
	if r.CSR.Spec.IssuerRef != nil {
		d.Kind = csr.CertificateRequestKind
	}
	if p != nil {
		d.Policy = p.Hash
	}
	return d
}

// LookBack judges an approved CSR again, as of the time of its approval. It counts only the rules that need neither the
// approver nor the Nodes. Rules in the state warn do not count, but the policy's mode changes nothing, since a trial run is
// when operators want to learn what got past. The only error that counts is an unreadable CSR, so that padding one past a
// limit cannot hide it.
func (g *Gate) LookBack(ctx context.Context, p *policy.Policy, object *csr.Object, approved time.Time) Findings {
	parsed, err := csr.Parse(object)
	if err != nil {
		return Findings{errorFinding(err)}
	}
	e := newEvaluation(p, policy.Request{CSR: parsed, Time: approved})
	if e.aboutNode {
		facts, _ := g.Inventory.Lookup(ctx, inventory.Query{Addresses: e.query.Addresses})
		e.facts.ServiceRanges = facts.ServiceRanges
	}
	known := policy.TimeFact | policy.NamespaceFacts
	if object.Spec.IssuerRef != nil {
		// An issuer that has since been deleted may have been a self-signed one.
		if _, err := g.readNamespace(ctx, e, false); err != nil || e.facts.Issuer == nil && !object.Spec.IssuerRef.External() {
			known = policy.TimeFact
		}
	}
	var broken Findings
	for _, result := range e.runDenyRules(ctx).denials {
		if result.Err == nil && p.State(result.Rule) == policy.Enforce && (result.Rule.Reads&^known == 0 || result.Rule.LookBack) {
			broken = append(broken, newFinding(result.Rule.ID, result.Message))
		}
	}
	return broken.tidy()
}

// gather looks up the facts that the rules need. It keeps each error, so that only the rules that need those facts fail.
func (g *Gate) gather(ctx context.Context, e *evaluation) {
	if _, recorded := g.Inventory.(Recorded); e.aboutNode || recorded {
		e.facts, e.lookupErr = g.Inventory.Lookup(ctx, e.query)
	}
	if e.request.CSR.Object.Spec.IssuerRef != nil {
		_, e.namespaceErr = g.readNamespace(ctx, e, false)
	}
	g.readRevocations(ctx, e)
	if g.Authorizer != nil && e.needs(policy.AdminFact) != nil {
		e.facts.Rights, e.adminErr = g.Authorizer.Rights(ctx, e.request.CSR.CommonName, e.request.CSR.Organizations)
	}
}

// readNamespace adds a CertificateRequest's Namespace and issuer to the facts, and tells whether that changed them.
func (g *Gate) readNamespace(ctx context.Context, e *evaluation, fresh bool) (changed bool, _ error) {
	object := &e.request.CSR.Object
	found, err := g.Inventory.Lookup(ctx, inventory.Query{Namespace: object.Metadata.Namespace, Signer: object.Spec.SignerName, Fresh: fresh})
	if err != nil {
		return false, err
	}
	facts := e.facts
	facts.Namespace, facts.Issuer = found.Namespace, found.Issuer
	changed = !reflect.DeepEqual(facts.Namespace, e.facts.Namespace) || !reflect.DeepEqual(facts.Issuer, e.facts.Issuer)
	if changed {
		e.setFacts(facts)
	}
	return changed, nil
}

func (g *Gate) unchecked(e *evaluation) []string {
	var ids []string
	if e.adminErr == nil {
		ids = e.needs(policy.AdminFact)
	}
	if g.Resolver == nil && g.WeighEvidence {
		ids = append(ids, e.needs(policy.DNSFact)...)
	}
	if g.Kubelets == nil && g.WeighEvidence {
		ids = append(ids, e.needs(policy.ServedFact)...)
	}
	return ids
}
