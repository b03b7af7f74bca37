package audit

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/csrgate/csrgate/internal/fair"
	"github.com/csrgate/csrgate/internal/gate"
)

const (
	// The urgent queue holds 4,096 batches, or fewer if they hold lines of the log.
	batchBytes, maxQueuedBytes = 2 << 10, 8 << 20
	// maxDeferred holds the Events of a large backlog. Offer may fill only a quarter of it.
	maxDeferred = 20480
	// maxDeferral is the longest that an Event waits for a burst of approvals to end.
	maxDeferral = time.Minute
	// While reviews arrive less than reviewGap apart, their Events wait, but for at most maxReviewWait.
	reviewGap, maxReviewWait = 10 * time.Millisecond, time.Second
	writers                  = 4
	callTimeout              = 10 * time.Second
	// maxReferenceBytes bounds what a queued Event holds of a review: a CSR's name has no limit of its own.
	maxReferenceBytes = 2048
)

// BurstGap is the time without an approval after which a burst has ended.
const BurstGap = 200 * time.Millisecond

// The causes for which Events are dropped.
const (
	queueFull = "queue-full"
	apiError  = "api-error"
	shutdown  = "shutdown"
	tooLarge  = "too-large"
)

// Batch is a group of Events that are queued together.
type Batch struct {
	Events []Event
	// CSR and Claim, if set, say what a review described. Anyone who can reach the webhook can send one, so the Events
	// are written only if the API server has that CSR.
	CSR   string
	Claim *Claim
	// Dropped, if set, is called when Events are lost.
	Dropped func()
	// Stale, if set, tells whether the Events have become untrue while they waited. If so, they are not written.
	Stale func() bool

	line   *heldLine
	posted time.Time
}

// Events queues Events and writes them in the background. client-go's recorders are not used, because they merge and
// drop Events. The approver's Events are deferred during a burst of approvals, since each costs the API server about
// as much as an approval.
type Events struct {
	client      kubernetes.Interface
	replica     string
	dropped     map[string]*Drops
	confirmed   *cache.LRUExpireCache
	unconfirmed prometheus.Counter
	// watched is nil unless this replica watches the requests.
	watched  atomic.Pointer[WatchedRequests]
	errorLog rate.Sometimes

	lastApproval, lastPost, reviewsPauseAt atomic.Pointer[time.Time]

	// The queue has two priorities. Callers share the urgent one, and a writer is woken for each batch in it.
	urgent   fair.Pool[*Batch]
	wake     chan struct{}
	deferred chan *Batch
	// mu keeps a batch from being queued after closing is closed.
	mu      sync.RWMutex
	closing chan struct{}
	writing sync.WaitGroup
	cancel  context.CancelFunc
}

// NewEvents starts the writers, which Close ends.
func NewEvents(client kubernetes.Interface, replica string, registry prometheus.Registerer) *Events {
	metrics := promauto.With(registry)
	e := &Events{
		client:    client,
		replica:   replica,
		dropped:   map[string]*Drops{},
		confirmed: cache.NewLRUExpireCache(maxConfirmedCallers),
		unconfirmed: metrics.NewCounter(prometheus.CounterOpts{
			Name: "csrgate_unconfirmed_reviews_total", Help: "Reviews of a CSR that the API server does not have: someone else may be calling.",
		}),
		errorLog: rate.Sometimes{First: 10, Interval: 10 * time.Second},
		urgent:   fair.Pool[*Batch]{Capacity: maxQueuedBytes},
		wake:     make(chan struct{}, maxQueuedBytes/batchBytes),
		deferred: make(chan *Batch, maxDeferred),
		closing:  make(chan struct{}),
	}
	dropped := metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "csrgate_events_dropped_total", Help: "Events that could not be written.",
	}, []string{"cause"})
	for _, cause := range []string{queueFull, apiError, shutdown, tooLarge} {
		e.dropped[cause] = &Drops{Counter: dropped.WithLabelValues(cause), Message: "Dropping Events"}
	}
	ctx, cancel := context.WithCancel(context.Background())
	e.cancel = cancel
	for range writers {
		e.writing.Go(func() { e.run(ctx) })
	}
	return e
}

// Post queues a batch, or counts it as dropped. It never waits.
func (e *Events) Post(batch Batch) {
	if batch.Claim != nil && len(batch.CSR)+len(batch.Claim.UID) > maxReferenceBytes {
		e.drop(batch, tooLarge)
		return
	}
	batch.posted = time.Now()
	if last := e.lastPost.Swap(new(batch.posted)); last != nil && batch.posted.Sub(*last) < reviewGap {
		e.reviewsPauseAt.Store(new(batch.posted.Add(reviewGap)))
	}
	lost, cause := e.enqueueUrgent(&batch)
	for _, batch := range lost {
		e.drop(*batch, cause)
	}
}

// enqueueUrgent returns the batches that are lost, which may include this one, and why.
func (e *Events) enqueueUrgent(batch *Batch) (lost []*Batch, cause string) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.isClosing() {
		return []*Batch{batch}, shutdown
	}
	size := batchBytes
	if batch.line != nil {
		size += len(batch.line.text)
	}
	item, evicted := e.urgent.Add(batch.caller(), size, batch)
	if item == nil {
		return append(evicted, batch), queueFull
	}
	select {
	case e.wake <- struct{}{}:
	default:
	}
	return evicted, queueFull
}

// caller is "" for a batch that the replica itself caused.
func (b *Batch) caller() string {
	if b.Claim == nil {
		return ""
	}
	return b.Claim.Caller
}

func (e *Events) isClosing() bool {
	select {
	case <-e.closing:
		return true
	default:
		return false
	}
}

// PostApproval defers the Event of an approval that has just been made, or counts it as dropped. It never waits.
func (e *Events) PostApproval(event Event) {
	e.lastApproval.Store(new(time.Now()))
	batch := Batch{Events: []Event{event}}
	if cause := e.enqueueDeferred(&batch); cause != "" {
		e.drop(batch, cause)
	}
}

// Offer defers a batch if that leaves most of the room to approvals. If it returns false, the caller can offer it later.
func (e *Events) Offer(batch Batch) bool {
	return len(e.deferred) < maxDeferred/4 && e.enqueueDeferred(&batch) == ""
}

// InBurst tells whether the last approval was less than BurstGap ago.
func (e *Events) InBurst() bool {
	last := e.lastApproval.Load()
	return last != nil && time.Since(*last) < BurstGap
}

// enqueueDeferred returns the cause for which the batch cannot be queued, or "".
func (e *Events) enqueueDeferred(batch *Batch) (cause string) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.isClosing() {
		return shutdown
	}
	select {
	case e.deferred <- batch:
		return ""
	default:
		return queueFull
	}
}

// run is one writer. It ends when Close has been called and the queue is empty.
func (e *Events) run(ctx context.Context) {
	for {
		select {
		case <-e.wake:
			e.writeUrgent(ctx)
		case batch := <-e.deferred:
			e.waitForApprovalsToPause(ctx, batch.Events[0].time.Add(maxDeferral))
			e.write(ctx, *batch)
		case <-e.closing:
			if len(e.wake)+len(e.deferred) == 0 {
				return
			}
		}
	}
}

// waitForApprovalsToPause writes only urgent batches until the burst ends or the deadline passes.
func (e *Events) waitForApprovalsToPause(ctx context.Context, deadline time.Time) {
	for e.InBurst() && time.Now().Before(deadline) {
		select {
		case <-e.wake:
			e.writeUrgent(ctx)
		case <-time.After(BurstGap / 2):
		}
	}
}

func (e *Events) writeUrgent(ctx context.Context) {
	if batch, ok := e.urgent.Next(); ok {
		e.waitForReviewsToPause(batch.posted.Add(maxReviewWait))
		e.write(ctx, *batch)
	}
}

// waitForReviewsToPause delays Events while reviews keep arriving, so that writing them does not slow the answers.
// It stops waiting once the queue is half full.
func (e *Events) waitForReviewsToPause(deadline time.Time) {
	for end := e.reviewsPauseAt.Load(); end != nil && time.Now().Before(*end) && end.Before(deadline) && len(e.wake) < cap(e.wake)/2; end = e.reviewsPauseAt.Load() {
		time.Sleep(time.Until(*end))
	}
}

// write writes a batch, retrying for some seconds, or counts it as dropped.
func (e *Events) write(ctx context.Context, batch Batch) {
	if batch.Stale != nil && batch.Stale() {
		return
	}
	var err error
	if batch.Claim != nil {
		err = retry(ctx, func(ctx context.Context) error { return e.confirm(ctx, batch) })
		batch.line.writeOrDrop(!errors.Is(err, errUnconfirmed) || e.isConfirmed(batch.caller()))
		batch.line = nil
	}
	for err == nil && len(batch.Events) > 0 {
		event := batch.Events[0].kubernetes(e.replica)
		if batch.Claim != nil {
			metav1.SetMetaDataAnnotation(&event.ObjectMeta, CallerAnnotation, batch.Claim.Caller)
		}
		if err = retry(ctx, func(ctx context.Context) error {
			_, err := e.client.CoreV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
			if event.Name != "" && apierrors.IsAlreadyExists(err) {
				return nil
			}
			return err
		}); err == nil {
			batch.Events = batch.Events[1:]
		}
	}
	switch {
	case err == nil:
	case errors.Is(err, errUnconfirmed):
		e.unconfirmed.Inc()
		e.errorLog.Do(func() {
			klog.Background().Error(err, "A review did not match a real CSR", "csr", gate.Quote(batch.CSR), "caller", batch.Claim.Caller)
		})
	case ctx.Err() != nil:
		e.drop(batch, shutdown)
	default:
		e.drop(batch, apiError, "err", err)
	}
}

// Close writes what is queued until the context ends, and counts the rest as dropped.
func (e *Events) Close(ctx context.Context) {
	e.mu.Lock()
	close(e.closing)
	e.mu.Unlock()
	defer context.AfterFunc(ctx, e.cancel)()
	e.writing.Wait()
	e.cancel()
}

func (e *Events) drop(batch Batch, cause string, keysAndValues ...any) {
	e.dropped[cause].Add(len(batch.Events), append(keysAndValues, "cause", cause, "caller", batch.caller())...)
	batch.line.writeOrDrop(e.isConfirmed(batch.caller()))
	if batch.Dropped != nil {
		batch.Dropped()
	}
}

// retry repeats a call for as long as an API server takes to restart, unless the error is permanent.
func retry(ctx context.Context, call func(context.Context) error) error {
	var last error
	backoff := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Steps: 7}
	err := wait.ExponentialBackoffWithContext(ctx, backoff, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		last = call(ctx)
		return last == nil || errors.Is(last, errUnconfirmed) || apierrors.IsForbidden(last) || apierrors.IsInvalid(last), nil
	})
	return cmp.Or(last, err)
}
