// Package backlog clears pending CSRs on behalf of a person: it chooses among them, judges them and approves them.
package backlog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"

	"github.com/csrgate/csrgate/internal/approver"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/mirror"
	"github.com/csrgate/csrgate/internal/policy"
)

const (
	workers = 16
	// dialers mostly wait, as a person's machine can often reach no kubelet.
	dialers = 128
)

// Fate is how far an Item has come.
type Fate int

// The fates of an Item.
const (
	// Unvouched is allowed, but lacks both evidence and a person's word.
	Unvouched Fate = iota
	// Ready is to be approved.
	Ready
	Approved
	// Refused has the reasons in Decision.Violations, be they the Clerk's or the installed gate's.
	Refused
	// Failed has the reason in Err.
	Failed
	// Superseded has a newer request of the same node, which is the one that its kubelet waits on.
	Superseded
	// Settled was approved or deleted by someone else.
	Settled
)

// Item is one CSR of a backlog.
type Item struct {
	approver.Summary
	Request  *mirror.CSR
	Decision gate.Decision
	Fate     Fate
	Err      error
}

// Items are some CSRs of a backlog.
type Items []*Item

// With returns those of one of the fates.
func (items Items) With(fates ...Fate) Items {
	return slices.DeleteFunc(slices.Clone(items), func(item *Item) bool { return !slices.Contains(fates, item.Fate) })
}

// Progress follows one step of the work.
type Progress interface {
	Add(done int) error
}

// Clerk works through a backlog. Each of its steps stops early when its context ends, and leaves the other Items as they were.
type Clerk struct {
	Client   kubernetes.Interface
	Gate     gate.Gate
	Policy   *policy.Policy
	Approver csr.User
	DryRun   bool
	Progress func(step string, total int) Progress
}

// Named judges CSRs that the person has vouched for by naming them.
func (c *Clerk) Named(ctx context.Context, requests []*mirror.CSR) Items {
	items := make(Items, len(requests))
	for i, request := range requests {
		items[i] = &Item{Summary: approver.Summarize(request), Request: request}
		items[i].settle(csr.StateOf(request))
	}
	c.Vouch(ctx, items.With(Unvouched))
	return items
}

// Vouch makes the items Ready on a person's word, if the policy allows them.
func (c *Clerk) Vouch(ctx context.Context, items Items) {
	c.judge(ctx, items)
	for _, item := range items {
		if item.Fate == Unvouched && ctx.Err() == nil {
			item.Fate = Ready
		}
	}
}

// Newest judges the pending CSRs of the signer, or for "" of the two node signers, and sorts them by node.
// Of each node's allowed ones it takes the newest, which is Ready if there is evidence for it.
func (c *Clerk) Newest(ctx context.Context, requests []*mirror.CSR, signer string) Items {
	signers := []string{csr.NodeClientSigner, csr.ServingSigner}
	if signer != "" {
		signers = []string{signer}
	}
	var items, approved Items
	for _, request := range requests {
		if !slices.Contains(signers, request.Spec.SignerName) {
			continue
		}
		switch item := (&Item{Summary: approver.Summarize(request), Request: request}); csr.StateOf(request) {
		case csr.Pending:
			items = append(items, item)
		case csr.Approved, csr.Issued:
			approved = append(approved, item)
		}
	}
	slices.SortFunc(items, func(a, b *Item) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Signer, b.Signer), b.Compare(&a.Summary))
	})
	c.judge(ctx, items)
	lastApproved := c.supersede(items.With(Unvouched), approved)

	c.each(ctx, "Looking for evidence", dialers, items.With(Unvouched), func(item *Item) {
		if c.decide(ctx, c.Gate, item); !item.Decision.Approvable {
			return
		}
		if last := lastApproved[c.seriesOf(item)]; last != nil && item.IsJoin(c.Policy) && last.IsJoin(c.Policy) {
			item.Decision.Awaits = gate.Findings{{Rule: item.Decision.Evidence[0].Rule, Message: approver.SecondKey(last.Request.Name)}}
			item.Decision.Evidence = nil
		} else if item.Fate == Unvouched {
			item.Fate = Ready
		}
	})
	return items
}

// series is a node's requests to one signer. The zero value is that of a CSR which is no node's.
type series struct{ signer, node string }

func (c *Clerk) seriesOf(item *Item) series {
	if as := c.Policy.Plan(item.Signer).JudgedAs; item.Node == "" || as != csr.NodeClientSigner && as != csr.ServingSigner {
		return series{}
	}
	return series{item.Signer, item.Node}
}

// supersede leaves at most one of each series' allowed items, which come newest first, and returns each series' newest
// approved CSR. Those count too, or each run would approve the next older duplicate.
func (c *Clerk) supersede(allowed, approved Items) map[series]*Item {
	lastApproved := map[series]*Item{}
	for _, item := range approved {
		if s := c.seriesOf(item); lastApproved[s] == nil || item.Compare(&lastApproved[s].Summary) > 0 {
			lastApproved[s] = item
		}
	}
	// Where rules only warn, a stranger's request for a node must not displace the node's own.
	slices.SortStableFunc(allowed, func(a, b *Item) int { return min(len(a.Decision.Warnings), 1) - min(len(b.Decision.Warnings), 1) })
	taken := map[series]bool{}
	for _, item := range allowed {
		s := c.seriesOf(item)
		if last := lastApproved[s]; s != (series{}) && (taken[s] || last != nil && last.Compare(&item.Summary) > 0) {
			item.Fate = Superseded
		} else {
			taken[s] = true
		}
	}
	return lastApproved
}

// judge asks only the denying rules, and so dials no kubelet.
func (c *Clerk) judge(ctx context.Context, items Items) {
	denying := c.Gate
	denying.WeighEvidence = false
	c.each(ctx, "Judging", workers, items, func(item *Item) { c.decide(ctx, denying, item) })
}

func (c *Clerk) decide(ctx context.Context, g gate.Gate, item *Item) {
	item.Decision = g.Decide(ctx, c.Policy, gate.Request{CSR: csr.FromKubernetes(item.Request), Approver: c.Approver, Time: time.Now()})
	if item.Decision.Input = nil; !item.Decision.Allowed && ctx.Err() == nil {
		item.Fate = Refused
	}
}

func (c *Clerk) each(ctx context.Context, step string, atOnce int, items Items, do func(*Item)) {
	if len(items) == 0 {
		return
	}
	progress := c.Progress(step, len(items))
	workqueue.ParallelizeUntil(ctx, atOnce, len(items), func(i int) {
		do(items[i])
		_ = progress.Add(1)
	})
}

// settle gives the item the fate of a CSR in that state, unless it is pending.
func (item *Item) settle(state csr.State) {
	switch state {
	case csr.Approved, csr.Issued:
		item.Fate = Settled
	case csr.Denied, csr.Failed:
		item.Fate, item.Err = Failed, fmt.Errorf("it is %s, which is permanent", state)
	}
}
