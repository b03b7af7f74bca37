package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// The names that the chart gives a release.
const (
	GateName        = "csrgate"
	GateNamespace   = "csrgate"
	PolicyConfigMap = GateName + "-policy"
	// GateHost is the name in the webhook's certificate.
	GateHost = GateName + "." + GateNamespace + ".svc"
)

// GateOptions shape a Gate. The zero value gives the chart's defaults and one replica.
type GateOptions struct {
	// Settings is the text of settings.yaml.
	Settings string
	// Rules maps file names, such as "own_name.rego", to their text.
	Rules map[string]string
	// Values is YAML for the chart, such as "approver: {enabled: true}".
	Values string
	// Replicas is how many to start.
	Replicas int
	// Flags come after the chart's arguments to `csrgate serve`.
	Flags []string
	// APIServer is the URL at which replicas reach the API server, for tests that put a proxy in between.
	APIServer string
	// RoundTrip is added to the calls of the replicas to the API server, and to those of the API server to the replicas.
	RoundTrip time.Duration
}

// Gate is a release of the chart whose replicas are local processes. A cluster has room for one at a time.
type Gate struct {
	// Manifest is the rendered chart.
	Manifest string
	// CertDir holds the replicas' tls.crt and tls.key.
	CertDir string
	// Account acts as the replicas' ServiceAccount.
	Account *Client

	cluster *Cluster
	dir     string
	flags   []string
	pod     corev1.PodSpec
	service service
	// uplink is nil unless it delays the replicas' calls.
	uplink *service

	mutex    sync.Mutex
	replicas []*Replica
}

// InstallGate returns once the replicas are ready and the API server calls them. The caller must Remove the gate.
func (c *Cluster) InstallGate(ctx context.Context, options GateOptions) (*Gate, error) {
	dir, err := os.MkdirTemp(c.Dir, "gate-")
	if err != nil {
		return nil, err
	}
	g := &Gate{CertDir: dir, cluster: c, dir: dir, flags: options.Flags}
	if g.Manifest, err = g.render(ctx, options); err != nil {
		return nil, err
	}
	if g.service, err = startService(g.addresses, options.RoundTrip); err != nil {
		return nil, err
	}
	if err := g.install(ctx, options); err != nil {
		return nil, errors.Join(err, g.Remove(ctx))
	}
	return g, nil
}

func (g *Gate) install(ctx context.Context, options GateOptions) error {
	admin := g.cluster.Admin
	if err := admin.Apply(ctx, "{apiVersion: v1, kind: Namespace, metadata: {name: "+GateNamespace+"}}"); err != nil {
		return err
	}
	webhooks, err := g.applyWorkload(ctx)
	if err != nil {
		return err
	}
	token, err := admin.CoreV1().ServiceAccounts(GateNamespace).CreateToken(ctx, g.pod.ServiceAccountName, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * 60 * 60))},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	apiServer := cmp.Or(options.APIServer, g.cluster.URL)
	if options.RoundTrip > 0 {
		backends := []string{strings.TrimPrefix(apiServer, "https://")}
		uplink, err := startService(func() []string { return backends }, options.RoundTrip)
		if err != nil {
			return err
		}
		g.uplink, apiServer = &uplink, "https://"+uplink.Addr().String()
	}
	g.Account = g.cluster.newClient(&rest.Config{Host: apiServer, BearerToken: token.Status.Token})
	if err := g.cluster.CA.Issue(User{Name: GateName}, GateHost, loopback).Write(filepath.Join(g.CertDir, "tls.crt"), filepath.Join(g.CertDir, "tls.key")); err != nil {
		return err
	}
	for range max(1, options.Replicas) {
		if _, err := g.AddReplica(); err != nil {
			return err
		}
	}
	for _, replica := range g.Replicas() {
		if err := replica.WaitReady(ctx); err != nil {
			return err
		}
	}
	if webhooks == nil { // webhook.enabled=false
		return nil
	}
	return g.applyWebhooks(ctx, webhooks)
}

// Remove kills the replicas and deletes the release. It works with a context that has been cancelled, as a test's is on cleanup.
func (g *Gate) Remove(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	for _, replica := range g.Replicas() {
		replica.Kill()
	}
	_ = g.service.Close()
	if g.uplink != nil {
		_ = g.uplink.Close()
	}
	return errors.Join(
		g.cluster.Admin.Delete(ctx, g.Manifest),
		// The next gate's replicas would wait for the leader's Lease to run out.
		g.cluster.Admin.CoordinationV1().Leases(GateNamespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}),
		g.cluster.WaitForWebhooks(ctx),
	)
}

// AddReplica starts another replica, and does not wait for it. It gets requests as soon as it listens, ready or not.
func (g *Gate) AddReplica() (*Replica, error) {
	binary, err := g.cluster.Binary()
	if err != nil {
		return nil, err
	}
	kubeconfig, err := g.Account.Kubeconfig()
	if err != nil {
		return nil, err
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	r := &Replica{
		Name:    fmt.Sprintf("%s-%d", GateName, len(g.replicas)),
		Address: g.cluster.FreeAddress(), MetricsAddress: g.cluster.FreeAddress(), HealthAddress: g.cluster.FreeAddress(),
	}
	local := []string{
		"--kubeconfig=" + kubeconfig, "--cert-dir=" + g.CertDir, "--shutdown-delay=0",
		"--listen=" + r.Address, "--metrics-listen=" + r.MetricsAddress, "--health-listen=" + r.HealthAddress,
	}
	r.Process = &Process{
		Path: binary, Args: slices.Concat(g.pod.Containers[0].Args, local, g.flags),
		Env: []string{"POD_NAME=" + r.Name}, Output: filepath.Join(g.dir, r.Name),
	}
	g.replicas = append(g.replicas, r)
	return r, r.Start()
}

// Replicas returns every replica that was started, running or not.
func (g *Gate) Replicas() []*Replica {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return slices.Clone(g.replicas)
}

// Replica returns the first replica.
func (g *Gate) Replica() *Replica { return g.Replicas()[0] }

// SetPolicy replaces the files in the policy's ConfigMap, and does not wait for the replicas to load them.
func (g *Gate) SetPolicy(ctx context.Context, files map[string]string) error {
	configMaps := g.cluster.Admin.CoreV1().ConfigMaps(GateNamespace)
	policy, err := configMaps.Get(ctx, PolicyConfigMap, metav1.GetOptions{})
	if err != nil {
		return err
	}
	policy.Data = files
	_, err = configMaps.Update(ctx, policy, metav1.UpdateOptions{})
	return err
}

func (g *Gate) addresses() (addresses []string) {
	for _, replica := range g.Replicas() {
		addresses = append(addresses, replica.Address)
	}
	return addresses
}
