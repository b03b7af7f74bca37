package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
)

const (
	maxQueued   = 4096
	writers     = 4
	callTimeout = 10 * time.Second
	// maxReferenceBytes bounds what a queued Event holds of a review: a CSR's name has no limit of its own.
	maxReferenceBytes = 2048
)

// The causes for which Events are dropped.
const (
	queueFull = "queue-full"
	apiError  = "api-error"
	shutdown  = "shutdown"
	tooLarge  = "too-large"
)

var errUnconfirmed = errors.New("the API server has no such CSR")

// Batch is the Events of one occasion.
type Batch struct {
	Events []Event
	// CSR and Claim, if set, say what a review described. Anyone who can reach the webhook can send one, so the Events
	// are written only if the API server has that CSR.
	CSR   string
	Claim *Claim
	// Dropped, if set, is called when Events are lost.
	Dropped func()
}

// Claim is what a review said of a CSR.
type Claim struct {
	UID    string
	Caller string
	// Spec is zero if the review was cut short.
	Spec [sha256.Size]byte
}

func specDigest(o *csr.Object) (digest [sha256.Size]byte) {
	if len(o.Spec.Request) == 0 {
		return digest
	}
	s := o.Spec
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %s", s.SignerName, s.Username, s.Groups, s.Usages, s.Request))
}

// Events writes Events off the request path, each on its own: client-go's recorders merge and drop them.
type Events struct {
	client      kubernetes.Interface
	replica     string
	dropped     *prometheus.CounterVec
	unconfirmed prometheus.Counter
	complaints  rate.Sometimes

	mu      sync.RWMutex
	closed  bool
	queue   chan *Batch
	writing sync.WaitGroup
	abandon context.CancelFunc
}

// NewEvents starts the writers, which Close ends.
func NewEvents(client kubernetes.Interface, replica string, registry prometheus.Registerer) *Events {
	metrics := promauto.With(registry)
	e := &Events{
		client:  client,
		replica: replica,
		dropped: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "csrgate_events_dropped_total", Help: "Events that could not be written.",
		}, []string{"cause"}),
		unconfirmed: metrics.NewCounter(prometheus.CounterOpts{
			Name: "csrgate_unconfirmed_reviews_total", Help: "Reviews of a CSR that the API server does not have: someone else may be calling.",
		}),
		complaints: rate.Sometimes{First: 10, Interval: 10 * time.Second},
		queue:      make(chan *Batch, maxQueued),
	}
	for _, cause := range []string{queueFull, apiError, shutdown, tooLarge} {
		e.dropped.WithLabelValues(cause)
	}
	ctx, abandon := context.WithCancel(context.Background())
	e.abandon = abandon
	for range writers {
		e.writing.Go(func() {
			for batch := range e.queue {
				e.Write(ctx, *batch)
			}
		})
	}
	return e
}

// Post queues a batch, or counts it as dropped. It never waits.
func (e *Events) Post(batch Batch) {
	if batch.Claim != nil && len(batch.CSR)+len(batch.Claim.UID) > maxReferenceBytes {
		e.drop(batch, tooLarge)
		return
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.closed {
		e.drop(batch, shutdown)
		return
	}
	select {
	case e.queue <- &batch:
	default:
		e.drop(batch, queueFull)
	}
}

// Write writes a batch now, trying again for some seconds, or counts it as dropped.
func (e *Events) Write(ctx context.Context, batch Batch) {
	var err error
	if batch.Claim != nil {
		err = persist(ctx, func(ctx context.Context) error { return e.confirm(ctx, batch) })
	}
	for err == nil && len(batch.Events) > 0 {
		event := batch.Events[0].kubernetes(e.replica)
		if batch.Claim != nil {
			metav1.SetMetaDataAnnotation(&event.ObjectMeta, CallerAnnotation, batch.Claim.Caller)
		}
		if err = persist(ctx, func(ctx context.Context) error {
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
		e.complaints.Do(func() {
			klog.Background().Error(err, "A review did not match a real CSR", "csr", gate.Quote(batch.CSR), "caller", batch.Claim.Caller)
		})
	case ctx.Err() != nil:
		e.drop(batch, shutdown)
	default:
		e.drop(batch, apiError)
		e.complaints.Do(func() { klog.Background().Error(err, "Dropped an Event") })
	}
}

// Close writes what is queued until the context ends, and counts the rest as dropped.
func (e *Events) Close(ctx context.Context) {
	e.mu.Lock()
	e.closed = true
	close(e.queue)
	e.mu.Unlock()
	defer context.AfterFunc(ctx, e.abandon)()
	e.writing.Wait()
	e.abandon()
}

func (e *Events) drop(batch Batch, cause string) {
	e.dropped.WithLabelValues(cause).Add(float64(len(batch.Events)))
	if batch.Dropped != nil {
		batch.Dropped()
	}
}

func (e *Events) confirm(ctx context.Context, batch Batch) error {
	if batch.CSR == "" || len(content.IsPathSegmentName(batch.CSR)) > 0 {
		return errUnconfirmed
	}
	stored, err := e.client.CertificatesV1().CertificateSigningRequests().Get(ctx, batch.CSR, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return errUnconfirmed
	} else if err != nil {
		return err
	}
	claim := batch.Claim
	if string(stored.UID) != claim.UID || claim.Spec != [sha256.Size]byte{} && claim.Spec != specDigest(csr.FromKubernetes(stored)) {
		return errUnconfirmed
	}
	return nil
}

// persist repeats a call for long enough to ride out an API server's restart, unless the answer is a final no.
func persist(ctx context.Context, call func(context.Context) error) error {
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
