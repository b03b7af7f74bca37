package server

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/csrgate/csrgate/internal/controller"
	"github.com/csrgate/csrgate/internal/controller/approver"
	"github.com/csrgate/csrgate/internal/controller/lookback"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/kube"
	"github.com/csrgate/csrgate/internal/kube/watcher"
)

// A stopping leader gives up the Lease at once, so leaseTime is the wait after a crash only.
const (
	leaseName     = "csrgate"
	leaseTime     = 8 * time.Second
	renewDeadline = 6 * time.Second
	renewInterval = time.Second
)

// leaderTask makes a new controller for each period of leadership. A policy is in force by then.
type leaderTask func() controller.Controller

func (r *replica) leaderTasks() []leaderTask {
	lookBack := lookback.Options{
		// Of nodes, the look back needs only the Service ranges. They hardly change, and the Store has them even while a watch is cut.
		Gate:     &gate.Gate{Inventory: kube.Stored{Cluster: r.cluster}},
		Policies: r.policy,
		List:     r.listRequests,
		Auditor:  r.auditor,
		Registry: r.registry,
	}
	tasks := []leaderTask{
		func() controller.Controller { return lookback.New(lookBack) },
		func() controller.Controller { return r.auditor.Events.NewWatchedRequests() },
	}
	if r.AutoApprove {
		a := approver.New(approver.Options{
			Client: r.cluster.Client, Namespace: r.Namespace, Facts: r.cluster, Revocations: r.cluster.Revocations, Store: r.cluster.Store,
			Policies: r.policy, Events: r.auditor.Events, LogEvidence: r.auditor.LogEvidence, Registry: r.registry,
		})
		tasks = append(tasks, func() controller.Controller { return a.NewController() })
	}
	return tasks
}

// listRequests calls put for every CSR, and for every CertificateRequest if those are judged.
func (r *replica) listRequests(ctx context.Context, put func(string, *watcher.CSR)) error {
	options := watcher.Options[*watcher.CSR]{Put: put}
	if err := watcher.CSRs(r.cluster.Client, options).Load(ctx); err != nil || !r.CertManager {
		return err
	}
	// They are not found until cert-manager is installed.
	return client.IgnoreNotFound(r.cluster.CertManager.Requests(ctx, metav1.NamespaceAll, options).Load(ctx))
}

// leadership takes part in the leader election until the replica begins to stop. The manager's own election would end the process,
// and so the webhook, whenever the Lease is lost.
func (r *replica) leadership(stopping context.Context, tasks []leaderTask) manager.RunnableFunc {
	return func(ctx context.Context) error {
		ctx, resign := context.WithCancel(ctx)
		defer resign()
		defer context.AfterFunc(stopping, resign)()

		// A replica that cannot judge must not take the Lease from one that can.
		_ = wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
			return r.canJudge() == nil, nil
		})
		var leading sync.Mutex
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: &resourcelock.LeaseLock{
				LeaseMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: leaseName},
				Client:    r.cluster.Client.CoordinationV1(),
				// No two running processes share this. A restarted one recognises its own Lease, and need not wait for it to expire.
				LockConfig: resourcelock.ResourceLockConfig{Identity: r.Replica + "_" + r.Listen},
			},
			LeaseDuration: leaseTime, RenewDeadline: renewDeadline, RetryPeriod: renewInterval, ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(ctx context.Context) {
					leading.Lock()
					defer leading.Unlock()
					if ctx.Err() == nil {
						r.lead(ctx, tasks)
					}
				},
				// Waits for the controllers to stop.
				OnStoppedLeading: func() { leading.Lock(); defer leading.Unlock() },
			},
		})
		if err == nil {
			wait.UntilWithContext(ctx, elector.Run, renewInterval)
		}
		return err
	}
}

// lead runs the controllers, and the watches that feed them, until the context ends.
func (r *replica) lead(ctx context.Context, tasks []leaderTask) {
	log := klog.FromContext(ctx)
	defer log.Info("No longer leading")
	var running sync.WaitGroup
	defer running.Wait()
	// The approver asks the watchers to list again when it has room for requests that it had set aside.
	var relists inventory.Observers[struct{}]
	controllers := make([]controller.Controller, len(tasks))
	for i, newController := range tasks {
		controllers[i] = newController()
		if a, ok := controllers[i].(*approver.Controller); ok {
			a.Relist = func() { relists.Notify(struct{}{}) }
		}
		running.Go(func() {
			if err := controllers[i].Run(ctx); err != nil {
				log.Error(err, "Cannot start a controller")
			}
		})
	}
	var notifying sync.Mutex
	each := func(notify func(controller.Controller)) {
		notifying.Lock()
		defer notifying.Unlock()
		for _, c := range controllers {
			notify(c)
		}
	}
	options := watcher.Options[*watcher.CSR]{
		Put:    func(uid string, request *watcher.CSR) { each(func(c controller.Controller) { c.Put(uid, request) }) },
		Remove: func(uid string) { each(func(c controller.Controller) { c.Remove(uid) }) },
	}
	if r.CertManager {
		requests := r.cluster.CertManager.Requests(ctx, metav1.NamespaceAll, options)
		relists.Observe(ctx, func(struct{}) { requests.Relist() })
		running.Go(func() {
			if r.cluster.CertManager.WaitUntilInstalled(ctx) {
				requests.Run(ctx)
			}
		})
	}
	options.Current = func(current bool) { each(func(c controller.Controller) { c.Current(current) }) }
	csrs := watcher.CSRs(r.cluster.Client, options)
	relists.Observe(ctx, func(struct{}) { csrs.Relist() })
	csrs.Run(ctx)
}
