package approver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/csrgate/csrgate/internal/approval"
	"github.com/csrgate/csrgate/internal/controller"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
)

// errNotFetched says that a fetcher will requeue the CSR.
var errNotFetched = errors.New("it has not been fetched yet")

// fetcher gets one kind of evidence from outside the API server, and caches it. It has workers of its own, so that a slow
// kubelet or name server delays no other approval.
type fetcher struct {
	name     string
	workers  int
	queue    *queue
	results  *cache.LRUExpireCache
	lifetime time.Duration
}

// newHandshakeFetcher caches few results, since a node chooses the size of the certificate that it serves.
func newHandshakeFetcher() *fetcher {
	return &fetcher{name: "kubelet-handshake", workers: 64, queue: newQueue(), results: cache.NewLRUExpireCache(2048), lifetime: maxRecheck}
}

func newDNSFetcher() *fetcher {
	return &fetcher{name: "dns-lookup", workers: 32, queue: newQueue(), results: cache.NewLRUExpireCache(maxPending), lifetime: maxRecheckLarge}
}

// fetch is one handshake or one lookup. Those with the same key would give the same result.
type fetch struct {
	fetcher *fetcher
	key     [sha256.Size]byte
	run     func(context.Context) fetchResult
}

type fetchResult struct {
	began  time.Time
	served *inventory.ServedCertificate
	dns    inventory.DNSAnswers
	err    error
}

func (f *fetch) cached(notBefore time.Time) (fetchResult, bool) {
	cached, _ := f.fetcher.results.Get(f.key)
	result, ok := cached.(fetchResult)
	return result, ok && !result.began.Before(notBefore)
}

// cachedEvidence is the gate.Kubelets and gate.Resolver of one decision. It never waits, and notes the first fetch that is missing.
type cachedEvidence struct {
	controller *Controller
	notBefore  time.Time
	missing    *fetch
}

func (e *cachedEvidence) Served(_ context.Context, p *policy.Policy, node *inventory.Node, ips []string) (*inventory.ServedCertificate, error) {
	kubelets := e.controller.kubelets
	handshake, err := kubelets.Plan(p, node, ips)
	if err != nil {
		return nil, err
	}
	result := e.get(e.controller.handshakes, handshake.Key(), func(ctx context.Context) (r fetchResult) {
		r.served, r.err = kubelets.ServedAt(ctx, handshake)
		return r
	})
	return result.served, result.err
}

func (e *cachedEvidence) Resolve(_ context.Context, servers, names []string) (inventory.DNSAnswers, error) {
	result := e.get(e.controller.lookups, fmt.Sprintf("%q %q", servers, names), func(ctx context.Context) (r fetchResult) {
		r.dns, r.err = approval.DNS{}.Resolve(ctx, servers, names)
		return r
	})
	return result.dns, result.err
}

func (e *cachedEvidence) get(by *fetcher, key string, run func(context.Context) fetchResult) fetchResult {
	f := &fetch{fetcher: by, key: sha256.Sum256([]byte(key)), run: run}
	if result, ok := f.cached(e.notBefore); ok {
		return result
	}
	if e.missing == nil {
		e.missing = f
	}
	return fetchResult{err: errNotFetched}
}

func (c *Controller) requestFetch(p *pending, missing *fetch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.fetch, p.checkedAt = missing, time.Time{}
	if missing.fetcher == c.lookups {
		p.lookupKey = missing.key
	}
	missing.fetcher.queue.Add(p)
	return errNotFetched
}

// loopOf returns the loop that fetches what each CSR waits for, and then requeues the CSR for a new decision.
func (c *Controller) loopOf(by *fetcher) controller.Loop[*pending] {
	return controller.Loop[*pending]{Name: by.name, Workers: by.workers, Queue: by.queue, Reconcile: func(ctx context.Context, p *pending) (reconcile.Result, error) {
		c.mu.Lock()
		f, notBefore, gone := p.fetch, p.staleBefore, p.gone
		c.mu.Unlock()
		if gone || f.fetcher != by { // In the second case, it has since joined the other fetcher's queue.
			return reconcile.Result{}, nil
		}
		if _, cached := f.cached(notBefore); !cached {
			ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
			defer cancel()
			began := time.Now()
			result := f.run(ctx)
			result.began = began
			by.results.Add(f.key, result, by.lifetime)
		}
		c.queue.Add(p)
		return reconcile.Result{}, nil
	}}
}
