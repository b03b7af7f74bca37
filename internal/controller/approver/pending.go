package approver

import (
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/csrgate/csrgate/internal/approval"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/fair"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/kube/watcher"
)

const (
	// A CSR that is larger than maxCachedBytes, or does not fit in cacheBytes, is read again for each reconcile.
	maxCachedBytes = 16 << 10
	cacheBytes     = 16 << 20
	// maxNameBytes is the longest name of a CSR that is approved unattended. Kubernetes itself sets no limit.
	maxNameBytes = 512
	// maxClaimants bounds the other Nodes that one CSR waits on. It needs all of them gone, so any few will do.
	maxClaimants = 4
)

// pending is a CSR that awaits approval. Controller.mu guards all but its Summary and namespace.
type pending struct {
	approval.Summary
	// namespace is set for a CertificateRequest.
	namespace string
	// cached is the CSR in protobuf, or nil.
	cached []byte
	large  bool
	// kept is its place among the requests that there is room for.
	kept *fair.Item[*pending]
	// gone is set once the CSR is no longer pending.
	gone bool
	// claimants are other Nodes that claim its addresses.
	claimants []string

	// changedAt is when the CSR or one of its facts last changed. dirty says that this was after the last reconcile began.
	changedAt time.Time
	dirty     bool
	// checkedAt is when the last reconcile began, or zero if the next one must not be postponed.
	checkedAt time.Time
	// reportAt is when it may next get an AwaitingEvidence Event.
	reportAt time.Time

	// fetch is the last one that it has waited for. A result is stale if its fetch began before staleBefore.
	fetch       *fetch
	staleBefore time.Time
	// lookupKey is that of its last DNS lookup, whose answers are dropped with it.
	lookupKey [sha256.Size]byte
}

// Put takes a new or changed CSR.
func (c *Controller) Put(uid string, request *watcher.CSR) {
	if csr.StateOf(request) != csr.Pending || request.DeletionTimestamp != nil || len(request.Name) > maxNameBytes {
		c.putSettled(uid, request)
		return
	}
	summary := approval.Summarize(request)
	if request.Namespace != "" { // cert-manager files the requests of every team, so namespaces take turns.
		summary.Requester = request.Namespace + "/" + summary.Requester
	}
	lean := *request
	lean.ManagedFields = nil

	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pending[uid]
	if p == nil {
		p = &pending{Summary: summary, namespace: request.Namespace, reportAt: time.Now().Add(graceTime)}
		if !c.keep(p) {
			return
		}
		c.pending[uid] = p
		c.index(p, p.Node)
	}
	c.cachedBytes -= len(p.cached)
	p.cached, p.large = nil, request.Size() > maxCachedBytes
	if size := lean.Size(); size <= maxCachedBytes && c.cachedBytes+size <= cacheBytes && actsOn(c.Policies.Current().Plan(p.Signer)) {
		p.cached, _ = lean.Marshal()
		c.cachedBytes += len(p.cached)
	}
	c.requeueChanged(p.Node, p)
}

// putSettled takes a CSR that the approver will not approve, and records it if it is an approved join.
func (c *Controller) putSettled(uid string, request *watcher.CSR) {
	join := approval.ApprovedJoin(c.Policies.Current(), request)
	if join == nil {
		c.Remove(uid)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(uid)
	c.joins.Record(join, c.Store.HasNode(join.Node))
}

// Remove takes the uid of a deleted CSR.
func (c *Controller) Remove(uid string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(uid)
	if node := c.joins.Remove(uid); node != "" {
		c.requeueChanged(node, c.byNode[node].UnsortedList()...)
	}
}

func (c *Controller) factsChanged(change inventory.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if change.All {
		c.requeueChanged("", slices.Collect(maps.Values(c.pending))...)
	}
	if change.Namespace != "" || change.Signer != "" {
		for _, p := range c.pending {
			if p.namespace != "" && (p.namespace == change.Namespace || p.Signer == change.Signer) {
				c.requeueChanged("", p)
			}
		}
	}
	for _, node := range change.Nodes {
		if c.Store.HasNode(node) {
			c.joins.NodeAppeared(node)
		}
		c.requeueChanged(node, c.byNode[node].UnsortedList()...)
	}
}

// forgetAll also makes the queued AwaitingEvidence Events stale. The next leader reports on what is still pending.
func (c *Controller) forgetAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for uid := range c.pending {
		c.forget(uid)
	}
}

// The methods below need Controller.mu.

// requeueChanged requeues CSRs after a change that concerns one node, or for "" all nodes.
func (c *Controller) requeueChanged(node string, affected ...*pending) {
	now := time.Now()
	for _, p := range affected {
		p.changedAt, p.dirty = now, true
		// A change of another Node says nothing about this CSR's kubelet or names.
		if node == "" || node == p.Node {
			p.staleBefore = now
		}
	}
	c.queue.turns.addAll(affected...)
}

// indexClaimants has the CSR requeued whenever a Node that claims one of its addresses changes.
func (c *Controller) indexClaimants(p *pending, claims []inventory.Claim) {
	var claimants []string
	for _, claim := range claims {
		if len(claimants) < maxClaimants && !slices.Contains(claimants, claim.Node) {
			claimants = append(claimants, claim.Node)
		}
	}
	if slices.Equal(claimants, p.claimants) {
		return
	}
	c.unindex(p, p.claimants...)
	c.index(p, claimants...)
	// One of them may have changed between the decision and now.
	p.claimants, p.checkedAt = claimants, time.Time{}
	c.queue.Add(p)
}

func (c *Controller) index(p *pending, nodes ...string) {
	for _, node := range nodes {
		if c.byNode[node] == nil {
			c.byNode[node] = sets.New[*pending]()
		}
		c.byNode[node].Insert(p)
	}
}

func (c *Controller) unindex(p *pending, nodes ...string) {
	for _, node := range nodes {
		if c.byNode[node].Delete(p).Len() == 0 {
			delete(c.byNode, node)
		}
	}
}

func (c *Controller) forget(uid string) {
	p := c.pending[uid]
	if p == nil {
		return
	}
	delete(c.pending, uid)
	c.release(p)
	c.unindex(p, append(p.claimants, p.Node)...)
	c.queue.Forget(p)
	c.joins.withdraw(p)
	c.lookups.results.Remove(p.lookupKey)
	c.cachedBytes -= len(p.cached)
	p.cached, p.gone = nil, true
}
