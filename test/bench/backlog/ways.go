package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	certificatesv1 "k8s.io/client-go/kubernetes/typed/certificates/v1"
	"k8s.io/client-go/rest"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/csrgate/csrgate/test/controlplane"
)

const approverAlone = "{approver: {enabled: true}, webhook: {enabled: false}}"

// way is one way to approve the good CSRs.
type way struct {
	name string
	// gate is installed first, unless it is nil. One with the approver is stopped again.
	gate  *controlplane.GateOptions
	clear func(context.Context, *controlplane.Gate) error
}

func approving() *controlplane.GateOptions {
	return &controlplane.GateOptions{Settings: settings, Values: "approver: {enabled: true}"}
}

func approvingFromAfar() *controlplane.GateOptions {
	options := approving()
	options.RoundTrip = 10 * time.Millisecond
	return options
}

// approvingByDNS has the same ranges, which then only refuse. Each bare host name takes two lookups.
func approvingByDNS(server *controlplane.DNS) *controlplane.GateOptions {
	options := approving()
	options.Settings = strings.TrimSuffix(settings, "}") + fmt.Sprintf(", domains: [nodes.test], dns: {enabled: true, servers: [%q]}}", server.Address)
	return options
}

func (b *backlog) time(ctx context.Context, w way) (_ time.Duration, err error) {
	var gate *controlplane.Gate
	if w.gate != nil {
		if gate, err = b.cluster.InstallGate(ctx, *w.gate); err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, gate.Remove(ctx)) }()
		if w.gate.Values != "" {
			gate.Replica().Kill()
		}
	}
	if err := b.refill(ctx); err != nil {
		return 0, err
	}
	approvals, err := b.watchGoodCSRs(ctx)
	if err != nil {
		return 0, err
	}
	defer approvals.Stop()
	started := time.Now()
	group, clearing := errgroup.WithContext(ctx)
	group.Go(func() error { return w.clear(clearing, gate) })
	group.Go(func() error { return b.awaitApprovals(clearing, approvals) })
	if err := group.Wait(); err != nil {
		return 0, err
	}
	return time.Since(started), b.verify(ctx)
}

// watchGoodCSRs gives every way the same signal of its end, at the same cost.
func (b *backlog) watchGoodCSRs(ctx context.Context) (watch.Interface, error) {
	client, err := protobufClient(b.cluster.Admin)
	if err != nil {
		return nil, err
	}
	latest, err := client.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, err
	}
	return client.Watch(ctx, metav1.ListOptions{LabelSelector: goodLabel, ResourceVersion: latest.ResourceVersion})
}

func (b *backlog) awaitApprovals(ctx context.Context, approvals watch.Interface) error {
	left := b.good
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	_, err := watchtools.UntilWithoutRetry(ctx, approvals, func(event watch.Event) (bool, error) {
		if request, ok := event.Object.(*controlplane.CSR); ok && controlplane.Approved(request) {
			left--
		}
		return left == 0, nil
	})
	if err != nil {
		return fmt.Errorf("%d CSRs were not approved: %w", left, err)
	}
	return nil
}

func protobufClient(as *controlplane.Client) (certificatesv1.CertificateSigningRequestInterface, error) {
	config := rest.CopyConfig(as.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := certificatesv1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return client.CertificateSigningRequests(), nil
}

// writers do the least there is to do: they have the good CSRs at hand, and judge nothing.
func (b *backlog) writers(ctx context.Context, _ *controlplane.Gate) error {
	client, err := protobufClient(b.cluster.As(controlplane.Approver("alice")))
	if err != nil {
		return err
	}
	return eachOf(0, b.good, func(i int) error {
		_, err := client.UpdateApproval(ctx, b.pending[i].Name, controlplane.WithApproval(b.pending[i]), metav1.UpdateOptions{})
		return err
	})
}

func startReplica(_ context.Context, gate *controlplane.Gate) error { return gate.Replica().Start() }

func (b *backlog) command(ctx context.Context, _ *controlplane.Gate) error {
	binary, err := b.cluster.Binary()
	if err != nil {
		return err
	}
	_, err = b.cluster.Admin.Command(ctx, binary, "approve", "--all").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil // It has refused the bad ones.
	}
	return fmt.Errorf("want exit status 1, got: %w", err)
}

// lateNodes times the approval of CSRs that were filed before their Nodes, from the creation of each Node.
func (b *backlog) lateNodes(ctx context.Context) (err error) {
	const count = 21
	gate, err := b.cluster.InstallGate(ctx, *approving())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gate.Remove(ctx)) }()
	admin := b.cluster.Admin
	var times []time.Duration
	for i := range count {
		node, ip := fmt.Sprint("late-", i), fmt.Sprint("10.0.255.", i)
		request, err := b.file(ctx, node, controlplane.ServingRequest(node, ip).CSR())
		if err != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond) // for the approver to find it wanting
		started := time.Now()
		if _, err := admin.CreateNode(ctx, node, ip); err != nil {
			return err
		}
		if err := wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			now, err := admin.CSRs().Get(ctx, request.Name, metav1.GetOptions{})
			return err == nil && controlplane.Approved(now), err
		}); err != nil {
			return fmt.Errorf("waiting for the CSR of %s: %w", node, err)
		}
		times = append(times, time.Since(started))
		if err := admin.CSRs().Delete(ctx, request.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	fmt.Printf("\nFrom a Node's arrival to the approval of the CSR that waited for it: median %d ms, worst %d ms of %d.\n",
		median(times).Milliseconds(), slices.Max(times).Milliseconds(), count)
	return nil
}
