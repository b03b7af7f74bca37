// Package server wires the webhook, the policy and the caches into one replica.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/fair"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/inventory/rbac"
	"github.com/csrgate/csrgate/internal/kube"
	"github.com/csrgate/csrgate/webhook"
)

// flushTime is how long a stopping replica goes on writing its queued Events.
const flushTime = 10 * time.Second

// Options configure a replica.
type Options struct {
	Config *rest.Config
	// MachinesConfig, if set, reaches the management cluster that holds Cluster API's Machines.
	MachinesConfig *rest.Config
	Namespace      string
	// Replica names this process in Events.
	Replica string

	// One of PolicyDirs and PolicyConfigMap is set.
	PolicyDirs      []string
	PolicyConfigMap string

	Listen, MetricsListen, HealthListen string
	CertDir                             string
	// ClientCAFile, if set, requires a client certificate of that CA, for one of ClientNames if there are any.
	ClientCAFile string
	ClientNames  []string
	// ShutdownDelay is how long to go on answering after the signal to stop, while the Service drops this replica.
	ShutdownDelay time.Duration

	// AutoApprove has the leader approve the CSRs for which the policy finds evidence.
	AutoApprove bool
	// LedgerMaxEntries bounds the ledger, and 0 turns it off. LedgerSigners are recorded beside the client signer.
	LedgerMaxEntries int
	LedgerSigners    []string
	// CertManager has the replica judge cert-manager's CertificateRequests too.
	CertManager bool

	DecisionLog io.Writer
}

// replica is what the parts of one process share.
type replica struct {
	Options
	cluster  *kube.Cluster
	policy   *livePolicy
	auditor  *audit.Auditor
	registry prometheus.Registerer
	// All listeners share the budget.
	budget             *fair.Budget
	droppedConnections *audit.Drops
}

// Run serves until the context ends, and then stops gracefully.
func Run(ctx context.Context, options Options) error {
	tuneRuntime()
	cluster, err := kube.Connect(options.Config, options.MachinesConfig)
	if err != nil {
		return err
	}
	cluster.RBAC.SetInstallation(rbac.Installation{Namespace: options.Namespace, PolicyConfigMap: options.PolicyConfigMap})
	r := &replica{Options: options, cluster: cluster, registry: metrics.Registry, budget: fair.NewBudget()}
	r.droppedConnections = &audit.Drops{
		Counter: promauto.With(r.registry).NewCounter(prometheus.CounterOpts{
			Name: "csrgate_connections_dropped_total", Help: "Connections closed because their caller held the most of the memory for callers.",
		}),
		Message: "Dropping connections of the caller that holds the most memory",
	}
	r.auditor = audit.New(options.DecisionLog, cluster.Client, options.Replica, r.registry)
	defer func() {
		flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTime)
		defer cancel()
		r.auditor.Close(flushing)
	}()
	if r.policy, err = newLivePolicy(r); err != nil {
		return err
	}
	promauto.With(r.registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "csrgate_inventory_current", Help: "1 while watches keep the Nodes, Machines, reserved addresses, roles and bindings up to date.",
	}, func() float64 { return gauge(cluster.Current()) })

	mgr, err := r.newManager(ctx)
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(options.ShutdownDelay, stop) })()
	return mgr.Start(running)
}

// newManager returns a manager with every part of the replica. The stopping context ends when the replica is told to stop.
func (r *replica) newManager(stopping context.Context) (manager.Manager, error) {
	mgr, err := manager.New(r.Config, manager.Options{Scheme: runtime.NewScheme(), Metrics: metricsserver.Options{BindAddress: noListener}})
	if err != nil {
		return nil, err
	}
	var signers webhook.Signers
	if r.CertManager {
		signers = r.cluster.CertManager
		if err := mgr.Add(manager.RunnableFunc(r.cluster.CertManager.Run)); err != nil {
			return nil, err
		}
	}
	recorder, err := r.newRecorder()
	if err != nil {
		return nil, err
	}
	admission, certificates, err := r.newWebhookServer(stopping, webhook.New(webhook.Options{
		Gate:            &gate.Gate{Inventory: r.cluster, Rereader: kube.NewRereader(r.cluster), Authorizer: kube.WatchedRights{Cluster: r.cluster}, Admins: r.cluster, Revocations: r.cluster.Revocations},
		Policy:          r.policy.Current,
		Signers:         signers,
		Recorder:        recorder,
		Budget:          r.budget,
		PolicyConfigMap: r.PolicyConfigMap,
		Vet:             r.policy.vet,
	}))
	if err != nil {
		return nil, fmt.Errorf("starting the webhook: %w", err)
	}
	return mgr, errors.Join(
		mgr.Add(certificates),
		mgr.Add(manager.RunnableFunc(r.cluster.Run)),
		mgr.Add(manager.RunnableFunc(r.policy.run)),
		mgr.Add(admission),
		mgr.Add(manager.RunnableFunc(recorder.run)),
		mgr.Add(r.leadership(stopping, append(r.leaderTasks(), recorder.leaderTasks()...))),
		r.addPlainServer(stopping, mgr, "metrics", r.MetricsListen, metricsHandler()),
		r.addPlainServer(stopping, mgr, "health probe", r.HealthListen, healthHandler(map[string]healthz.Checker{
			"serving":   func(*http.Request) error { return stopping.Err() },
			"policy":    func(*http.Request) error { return r.policy.loaded() },
			"inventory": untilFirstSuccess(r.canJudge),
		})),
	)
}

// canJudge asks for the policy first, since that says which Machines to read.
func (r *replica) canJudge() error {
	if err := r.policy.loaded(); err != nil {
		return err
	}
	return r.cluster.Ready()
}

// untilFirstSuccess keeps a replica ready once it has been ready. A replica with stale facts can still refuse, and judge
// what needs no Nodes. If all replicas left the Service, the webhook entry that fails open would let approvals pass.
func untilFirstSuccess(check func() error) healthz.Checker {
	var passed atomic.Bool
	return func(*http.Request) error {
		if passed.Load() {
			return nil
		}
		err := check()
		passed.CompareAndSwap(false, err == nil)
		return err
	}
}

func gauge(on bool) float64 {
	if on {
		return 1
	}
	return 0
}
