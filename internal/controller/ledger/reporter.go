package ledger

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/controller"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/fair"
	"github.com/csrgate/csrgate/internal/kube/issued"
	"github.com/csrgate/csrgate/internal/kube/watcher"
)

const (
	maxReports = 2048
	// maxReferenceBytes bounds what a report holds of a review: a CSR's name has no limit of its own.
	maxReferenceBytes = 2048
	// maxSigningTime is how long Kubernetes keeps an approved CSR that has no certificate.
	maxSigningTime = 24 * time.Hour
)

var errNoEntryYet = errors.New("the certificate is not in the ledger yet")

// Reporter adds the approvals that this replica has allowed to their certificates' entries.
//
// It only ever adds to an entry that the leader has made from a real certificate, so a forged review can create none.
// It writes to the entry because the alternatives prove nothing: requesters can write to their CSRs, and many accounts
// can create Events.
type Reporter struct {
	ledger  *issued.Client
	cluster kubernetes.Interface
	signers Signers
	queue   workqueue.TypedRateLimitingInterface[*report]
	// waiting bounds the reports that are not done yet, and shares their room among callers.
	waiting fair.Pool[*report]
	dropped *audit.Drops

	mu sync.Mutex
	// recorded has the uids of the ledger's entries, and byUID the waiting reports.
	recorded sets.Set[string]
	byUID    map[string][]*report
}

// report is an attempt that waits for its certificate.
type report struct {
	namespace, name, uid string
	attempt              audit.Attempt
	place                *fair.Item[*report]
}

// NewReporter returns a Reporter, which writes only while Run runs.
func NewReporter(ledger *issued.Client, cluster kubernetes.Interface, signers Signers, registry prometheus.Registerer) *Reporter {
	return &Reporter{
		ledger: ledger, cluster: cluster, signers: signers,
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[*report](250*time.Millisecond, time.Minute)),
		waiting: fair.Pool[*report]{Capacity: maxReports}, recorded: sets.New[string](), byUID: map[string][]*report{},
		dropped: &audit.Drops{Message: "Dropping approvers that wait to be added to the ledger", Counter: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "csrgate_ledger_approvals_dropped_total", Help: "Approvals whose approver could not be added to the ledger.",
		})},
	}
}

// Record queues a review that has allowed an approval for a recorded signer. It never waits.
func (r *Reporter) Record(e audit.Entry) {
	if e.Action != audit.Approve || e.DryRun || !e.Decision.Allowed || !r.signers.Has(e.Decision.Signer) {
		return
	}
	namespace, name, uid := e.Request.CSR.Metadata.Namespace, e.Request.CSR.Metadata.Name, e.Request.CSR.Metadata.UID
	if !isObjectName(uid) || len(uid) > maxReferenceBytes {
		return
	}
	if !isObjectName(name) || len(namespace)+len(name) > maxReferenceBytes || len(content.IsPathSegmentName(namespace)) > 0 {
		namespace, name = "", "" // The report then waits only as long as for a deleted CSR.
	}
	caller, added := fair.Caller(e.Caller), &report{namespace: namespace, name: name, uid: uid, attempt: audit.AttemptOf(e)}
	r.mu.Lock()
	defer r.mu.Unlock()
	place, evicted := r.waiting.Add(caller, 1, added)
	for _, other := range evicted {
		r.forget(other)
	}
	r.dropped.Add(len(evicted))
	if added.place = place; place == nil {
		r.dropped.Add(1, "caller", caller)
		return
	}
	if r.byUID[uid] = append(r.byUID[uid], added); r.recorded.Has(uid) {
		r.queue.Add(added)
	} else {
		r.queue.AddAfter(added, audit.SameMoment) // The watch queues it sooner if its entry appears.
	}
}

// forget needs Reporter.mu.
func (r *Reporter) forget(done *report) {
	r.waiting.Remove(done.place)
	if r.byUID[done.uid] = slices.DeleteFunc(r.byUID[done.uid], func(other *report) bool { return other == done }); len(r.byUID[done.uid]) == 0 {
		delete(r.byUID, done.uid)
	}
}

func (r *Reporter) isWaiting(report *report) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.byUID[report.uid], report)
}

func (r *Reporter) putEntry(uid string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorded.Insert(uid)
	for _, report := range r.byUID[uid] {
		r.queue.Add(report)
	}
}

func (r *Reporter) removeEntry(uid string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorded.Delete(uid)
}

func isObjectName(name string) bool { return name != "" && len(content.IsPathSegmentName(name)) == 0 }

// Run writes until the context ends.
func (r *Reporter) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		r.ledger.NameWatcher(r.putEntry, r.removeEntry).Run(ctx)
		return nil
	})
	group.Go(func() error {
		return controller.Loop[*report]{Name: "ledger-reporter", Workers: 2, Queue: r.queue, Reconcile: r.reconcile}.Run(ctx)
	})
	return group.Wait()
}

func (r *Reporter) reconcile(ctx context.Context, report *report) (reconcile.Result, error) {
	if !r.isWaiting(report) {
		return reconcile.Result{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := r.add(ctx, report); err != nil {
		switch waited := time.Since(report.attempt.Time); {
		case waited < maxSigningTime && errors.Is(err, errNoEntryYet):
			return reconcile.Result{RequeueAfter: min(max(waited, audit.SameMoment), maxSleep)}, nil
		case waited < maxSigningTime:
			return reconcile.Result{}, err
		}
		r.dropped.Counter.Inc()
		klog.Background().Error(err, "Cannot add an approver to the ledger", "uid", issued.Text(report.uid))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forget(report)
	return reconcile.Result{}, nil
}

// add returns nil once the attempt is in the ledger, or has turned out to lead to no certificate.
func (r *Reporter) add(ctx context.Context, report *report) error {
	certificate, err := r.ledger.Get(ctx, report.uid)
	if apierrors.IsNotFound(err) {
		return r.awaitCertificate(ctx, report)
	}
	if err != nil || !certificate.AddAttempt(report.attempt) {
		return err
	}
	return r.ledger.UpdateStatus(ctx, certificate)
}

// awaitCertificate returns an error for as long as an entry may still appear.
func (r *Reporter) awaitCertificate(ctx context.Context, report *report) error {
	if time.Since(report.attempt.Time) < audit.SameMoment {
		return errNoEntryYet
	}
	if report.name == "" {
		return nil
	}
	request, err := watcher.GetRequest(ctx, r.cluster, report.namespace, report.name)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	state := csr.StateOf(request)
	if string(request.UID) == report.uid && r.signers.Has(request.Spec.SignerName) && (state == csr.Approved || state == csr.Issued) {
		return errNoEntryYet
	}
	return nil
}
