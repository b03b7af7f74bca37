// Package approver approves pending CSRs for which the policy finds evidence.
package approver

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/csrgate/csrgate/internal/approval"
	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/controller"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/fair"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/inventory"
)

const workers = 16

// Facts answers questions about a cluster, as a kube.Cluster does.
type Facts interface {
	gate.Inventory
	gate.Authorizer
	// Err says why the answers may be stale, or is nil.
	Err() error
}

// Options are what an Approver works with.
type Options struct {
	Client kubernetes.Interface
	// Namespace is the replica's own.
	Namespace string
	Facts     Facts
	// Revocations may be nil.
	Revocations gate.Revocations
	// Store is the one behind Facts. It reports changes of Nodes and Machines.
	Store    *inventory.Store
	Policies controller.Policies
	Events   *audit.Events
	// LogEvidence writes an approval to the decision log.
	LogEvidence func(gate.Request, *gate.Decision)
	Registry    prometheus.Registerer
}

// Approver holds what a replica keeps from one period of leadership to the next.
type Approver struct {
	Options
	kubelets    *approval.Kubelets
	permissions *permissions
	approved    *prometheus.CounterVec
	denied      prometheus.Counter
	setAside    *audit.Drops
	errorLog    rate.Sometimes
}

// New registers the approver's metric. Nothing is approved until a Controller runs.
func New(options Options) *Approver {
	a := &Approver{
		Options:     options,
		kubelets:    approval.NewKubelets(options.Client, options.Namespace),
		permissions: newPermissions(options.Client),
		approved: promauto.With(options.Registry).NewCounterVec(prometheus.CounterOpts{
			Name: "csrgate_auto_approved_total", Help: "CSRs that this replica approved on evidence.",
		}, []string{"signer"}),
		denied: promauto.With(options.Registry).NewCounter(prometheus.CounterOpts{
			Name: "csrgate_auto_denied_total", Help: "Requests that this replica denied, for signers with deny: true.",
		}),
		setAside: newSetAsideCounter(options.Registry),
		errorLog: rate.Sometimes{First: 3, Interval: 10 * time.Second},
	}
	for _, signer := range audit.SignerLabels() {
		a.approved.WithLabelValues(signer)
	}
	return a
}

// Controller approves for one period of leadership.
type Controller struct {
	*Approver
	// Relist asks for every request to be Put again. It must be set before the first Put, and must not block.
	Relist func()

	self                csr.User
	queue               *queue
	handshakes, lookups *fetcher
	// listed is closed once every CSR that exists has been Put.
	listed     chan struct{}
	markListed func()

	mu      sync.Mutex
	pending map[string]*pending
	// byNode lists the CSRs whose decision may change with that Node or its Machine.
	byNode      map[string]sets.Set[*pending]
	cachedBytes int
	bound       bound
	joins       *joins
}

// NewController returns a Controller that has seen no CSR yet.
func (a *Approver) NewController() *Controller {
	listed := make(chan struct{})
	return &Controller{
		Approver: a, queue: newQueue(), handshakes: newHandshakeFetcher(), lookups: newDNSFetcher(),
		listed: listed, markListed: sync.OnceFunc(func() { close(listed) }),
		pending: map[string]*pending{}, byNode: map[string]sets.Set[*pending]{}, joins: newJoins(),
		bound: bound{kept: fair.Pool[*pending]{Capacity: maxPending, EvictOldest: true}},
	}
}

// Run approves until the context ends.
func (c *Controller) Run(ctx context.Context) error {
	defer c.forgetAll()
	c.waitUntilReady(ctx)
	group, ctx := errgroup.WithContext(ctx)
	for _, loop := range []controller.Loop[*pending]{
		{
			Name: "approver", Workers: workers, Queue: c.queue, Reconcile: c.reconcile,
			Sources: []source.TypedSource[*pending]{source.TypedFunc[*pending](c.watchFacts)},
		},
		c.loopOf(c.handshakes),
		c.loopOf(c.lookups),
	} {
		group.Go(func() error { return loop.Run(ctx) })
	}
	return group.Wait()
}

// waitUntilReady learns the replica's own user, and waits for the whole list, which shows each node's newest CSR.
func (c *Controller) waitUntilReady(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		var err error
		if c.self, err = approval.WhoAmI(ctx, c.Client); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot approve yet")
		}
		return err == nil, nil
	})
	select {
	case <-c.listed:
	case <-ctx.Done():
	}
}

// Current notes when the first list is complete. A cut watch does no harm: approving a stale version is a conflict.
func (c *Controller) Current(current bool) {
	if current {
		c.markListed()
	}
}

// watchFacts requeues the CSRs that a change of the policy, a Node or a Machine may affect.
func (c *Controller) watchFacts(ctx context.Context, _ workqueue.TypedRateLimitingInterface[*pending]) error {
	c.Policies.Observe(ctx, func() { c.factsChanged(inventory.Change{All: true}) })
	c.Store.Observe(ctx, c.factsChanged)
	return nil
}
