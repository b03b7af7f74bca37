package approver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/csrgate/csrgate/internal/approval"
	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/kube/watcher"
	"github.com/csrgate/csrgate/internal/policy"
)

const (
	// reconcileTimeout is longer than the API server waits for the webhook.
	reconcileTimeout = 20 * time.Second
	// graceTime is left to other approvers, such as kube-controller-manager, before a CSR is reported as waiting.
	graceTime = 3 * time.Second
	// eventLifetime is just over the API server's default. A CSR lives for a day, and should always have its Event.
	eventLifetime = 61 * time.Minute
	// No watch reports that time has passed, a kubelet is back or a DNS record has appeared, so a waiting CSR is
	// rechecked at intervals that grow to maxRecheck. A large CSR is costly to read, and waits longer.
	maxRecheck      = time.Minute
	maxRecheckLarge = 10 * time.Minute
)

// errSettled says that the CSR is no longer pending.
var errSettled = errors.New("the CSR is no longer pending")

// reconcile approves one CSR if it can, and otherwise says when to look at it again.
func (c *Controller) reconcile(ctx context.Context, p *pending) (reconcile.Result, error) {
	var err error
	if !c.postpone(p) && ctx.Err() == nil {
		err = c.approveOrReport(ctx, p)
	}
	if ctx.Err() != nil {
		return reconcile.Result{}, nil //nolint:nilerr // The next leader tries again.
	}
	return c.resultOf(p, err)
}

func (c *Controller) approveOrReport(ctx context.Context, p *pending) error {
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	cached, evidence, gone := c.begin(p)
	inForce := c.Policies.Current()
	if gone || !actsOn(inForce.Plan(p.Signer)) {
		return nil
	}
	if permitted, err := c.permissions.mayApprove(ctx, p.signerGroup(), p.Signer); !permitted {
		return err
	}
	request, err := c.read(ctx, p, cached)
	if err != nil {
		return err
	}
	r := gate.Request{CSR: csr.FromKubernetes(request), Approver: c.self, Time: time.Now()}
	d := c.decide(ctx, inForce, r, evidence)
	if grounds := c.groundsToDeny(ctx, inForce, r, &d); len(grounds) > 0 {
		return c.deny(ctx, p, request, r, &d, grounds)
	}
	switch {
	case c.readyToApprove(p, inForce, &d):
		err := c.approve(ctx, p, request, r.CSR, &d)
		if err == nil && d.Facts.DNS != nil { // Admission logs the approval too, but it never sees what DNS said.
			c.LogEvidence(r, &d)
		}
		return err
	case evidence.missing != nil:
		return c.requestFetch(p, evidence.missing)
	case !d.Approvable && c.Facts.Err() == nil:
		c.reportWaiting(p, r.CSR, &d, whatIsMissing(&d))
	}
	return nil
}

// isRecheck tells whether only the passing of time has queued the CSR. It needs Controller.mu.
func (p *pending) isRecheck() bool { return !p.dirty && !p.checkedAt.IsZero() }

// postpone lets a burst of approvals go before rechecks, for up to maxRecheck.
func (c *Controller) postpone(p *pending) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return p.isRecheck() && c.Events.InBurst() && time.Since(p.checkedAt) < maxRecheck
}

// begin notes the start of a reconcile, and returns what the reconcile needs of the CSR's guarded fields.
func (c *Controller) begin(p *pending) (cached []byte, evidence *cachedEvidence, gone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A recheck needs a new handshake and lookup. One from the second half of its wait will do, so that duplicates share it.
	if recently := time.Now().Add(-time.Since(p.checkedAt) / 2); p.isRecheck() && recently.After(p.staleBefore) {
		p.staleBefore = recently
	}
	p.dirty, p.checkedAt = false, time.Now()
	return p.cached, &cachedEvidence{controller: c, notBefore: p.staleBefore}, p.gone
}

func (c *Controller) read(ctx context.Context, p *pending, cached []byte) (*watcher.CSR, error) {
	if cached != nil {
		request := &watcher.CSR{}
		return request, request.Unmarshal(cached)
	}
	request, err := watcher.GetRequest(ctx, c.Client, p.namespace, p.Name)
	if err != nil {
		return nil, err
	}
	if string(request.UID) != p.UID || csr.StateOf(request) != csr.Pending {
		return nil, errSettled
	}
	request.Spec.SignerName = p.Signer // An external issuer's came from discovery.
	return request, nil
}

// cachedNodes reads no Node live while the watches are up, so that a CSR that cannot be approved costs no API call.
type cachedNodes struct{ gate.Inventory }

func (n cachedNodes) Lookup(ctx context.Context, q inventory.Query) (inventory.Facts, error) {
	q.Fresh = false
	return n.Inventory.Lookup(ctx, q)
}

func (c *Controller) decide(ctx context.Context, inForce *policy.Policy, r gate.Request, evidence *cachedEvidence) gate.Decision {
	g := gate.Gate{Inventory: cachedNodes{c.Facts}, Authorizer: c.Facts, Revocations: c.Revocations, Kubelets: evidence, Resolver: evidence, WeighEvidence: true}
	d := g.Decide(ctx, inForce, r)
	if d.Approvable && inForce.Plan(d.Signer).JudgedAs == csr.NodeClientSigner {
		// A Node that the cache has not seen yet would look free to take, and there may be no webhook to notice.
		g.Inventory = c.Facts
		d = g.Decide(ctx, inForce, r)
	}
	return d
}

// readyToApprove tells whether the decision approves and is still current, and for a join whether it is this CSR's turn.
func (c *Controller) readyToApprove(p *pending, inForce *policy.Policy, d *gate.Decision) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.gone {
		return false
	}
	c.indexClaimants(p, d.Facts.Claims)
	if p.IsJoin(inForce) {
		return c.joins.startApproval(p, d)
	}
	return d.Approvable && !p.dirty
}

func (c *Controller) approve(ctx context.Context, p *pending, request *watcher.CSR, object *csr.Object, d *gate.Decision) error {
	message := "Approved on evidence: " + d.Evidence.String()
	err := approval.Approval{Reason: "AutoApprovedByCsrgate", Message: message}.Write(ctx, c.Client, request)
	if apierrors.IsForbidden(err) {
		c.reportWaiting(p, object, d, "There is evidence, but the API server refuses the approval: "+err.Error())
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	wasJoin := c.joins.endApproval(p)
	if err != nil {
		return err
	}
	if wasJoin {
		c.joins.Record(&p.Summary, c.Store.HasNode(p.Node))
	}
	c.forget(p.UID)
	c.queue.retryFailed()
	c.approved.WithLabelValues(audit.SignerLabel(p.Signer)).Inc()
	c.Events.PostApproval(audit.DecisionEvent(corev1.EventTypeNormal, audit.AutoApproved, p.UID, d, d.Evidence, message).On(object)[0])
	return nil
}

// reportWaiting gives the CSR its one AwaitingEvidence Event, once graceTime has passed.
func (c *Controller) reportWaiting(p *pending, object *csr.Object, d *gate.Decision, message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(p.reportAt) {
		return
	}
	event := audit.DecisionEvent(corev1.EventTypeNormal, audit.AwaitingEvidence, p.UID, d, slices.Concat(d.Violations, d.Warnings, d.Awaits), message)
	if c.Events.Offer(audit.Batch{
		Events:  event.Once().On(object),
		Stale:   func() bool { c.mu.Lock(); defer c.mu.Unlock(); return p.gone },
		Dropped: func() { c.mu.Lock(); defer c.mu.Unlock(); p.reportAt = time.Now().Add(maxRecheck) },
	}) {
		p.reportAt = time.Now().Add(eventLifetime)
	}
}

func whatIsMissing(d *gate.Decision) string {
	if denials := slices.Concat(d.Violations, d.Warnings); len(denials) > 0 {
		return "Not approved automatically while a rule objects: " + denials.String()
	}
	return "Awaiting a person's approval, or evidence: " + cmp.Or(d.Awaits.String(), "no rule approves this request")
}

// resultOf says when to reconcile the CSR again if nothing changes.
func (c *Controller) resultOf(p *pending, err error) (reconcile.Result, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case p.gone, errors.Is(err, errNotFetched):
		return reconcile.Result{}, nil
	case err == nil, errors.Is(err, errSettled), apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// After these errors, the watch is about to report what someone else did to the CSR.
		if untilReport := time.Until(p.reportAt); untilReport > 0 && untilReport <= graceTime {
			return reconcile.Result{RequeueAfter: untilReport}, nil
		}
		return p.recheck(graceTime), nil
	}
	c.errorLog.Do(func() { klog.Background().Error(err, "Cannot approve yet, and will try again", "csr", p.Name) })
	p.checkedAt = time.Time{}
	if apierrors.IsForbidden(err) || p.large {
		// A refusal may come from a replica that is a moment behind, but it is likelier to last.
		return p.recheck(firstBackoff), nil
	}
	return reconcile.Result{}, err
}

// recheck waits for as long as nothing has changed, so each interval is twice the one before. It needs Controller.mu.
func (p *pending) recheck(shortest time.Duration) reconcile.Result {
	longest := maxRecheck
	if p.large {
		longest = maxRecheckLarge
	}
	return reconcile.Result{RequeueAfter: wait.Jitter(min(max(time.Since(p.changedAt), shortest), longest), 0.1)}
}
