package integration

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

// onLoopback lets the nodes named local-* share loopback, where the tests' kubelets listen.
const onLoopback = `
nodes: {sharedAddresses: [127.0.0.1]}
exceptions:
  - name: loopback
    reason: the kubelets of a test
    match: {signer: kubernetes.io/kubelet-serving, commonName: "system:node:local-*"}
    addresses: [127.0.0.1/32]
`

// fakeKubelet serves a certificate on loopback, or without one takes connections and says nothing.
type fakeKubelet struct {
	certificate atomic.Pointer[tls.Certificate]
	dialled     atomic.Int32
}

// addKubelet starts a kubelet, and registers its Node.
func addKubelet(t *testing.T, name string, addresses ...string) *fakeKubelet {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	k := &fakeKubelet{}
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			k.dialled.Add(1)
			if certificate := k.certificate.Load(); certificate != nil {
				connection = tls.Server(connection, &tls.Config{Certificates: []tls.Certificate{*certificate}, ClientAuth: tls.RequestClientCert})
			}
			go func() {
				_, _ = io.Copy(io.Discard, connection)
				_ = connection.Close()
			}()
		}
	}()
	node := controlplane.Node(name, append(addresses, "127.0.0.1")...)
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(listener.Addr().(*net.TCPAddr).Port)
	_, err = cluster.Admin.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	check(t, err)
	return k
}

func (k *fakeKubelet) serve(ca *controlplane.Authority, node string) *fakeKubelet {
	k.certificate.Store(&ca.Issue(controlplane.Kubelet(node), node, "127.0.0.1").TLS()[0])
	return k
}

func askToRenew(t *testing.T, node string, more ...string) *controlplane.CSR {
	t.Helper()
	return askToServe(t, node, append(more, node, "127.0.0.1")...)
}

func TestAKubeletsCertificateVouchesForItsNext(t *testing.T) {
	gate := install(t, controlplane.GateOptions{Settings: onLoopback, Values: withApprover})
	otherCA, err := controlplane.NewAuthority(t.TempDir(), "other")
	check(t, err)
	addKubelet(t, "local-good").serve(cluster.CA, "local-good")
	addKubelet(t, "local-foreign").serve(otherCA, "local-foreign")
	addKubelet(t, "local-impostor").serve(cluster.CA, "local-good")
	addKubelet(t, "local-grown", "new.example.com").serve(cluster.CA, "local-grown")
	denied := addKubelet(t, "worker-1").serve(cluster.CA, "worker-1")
	silent := addKubelet(t, "local-silent")

	hanging := askToRenew(t, "local-silent")
	for range 20 {
		askToRenew(t, "local-silent")
	}
	foreign := askToRenew(t, "local-foreign")
	refused := map[*controlplane.CSR]string{
		foreign:                         "unknown authority",
		askToRenew(t, "local-impostor"): `not for "system:node:local-good"`,
		askToRenew(t, "local-grown", "new.example.com"): `["new.example.com"] in the kubelet's current certificate`,
		askToRenew(t, "worker-1"):                       "[reserved-address]",
		hanging:                                         "deadline exceeded",
	}
	good := askToRenew(t, "local-good")
	wantAutoApproved(t, good, "[serving-renewal]")
	for csr, lack := range refused {
		wantAwaiting(t, csr, lack)
	}
	if count := denied.dialled.Load(); count > 0 {
		t.Errorf("an address that a rule denies was dialled %d times", count)
	}
	if count := silent.dialled.Load(); count > 10 {
		t.Errorf("a node's 21 duplicates caused %d handshakes", count)
	}

	t.Run("a kubelet that comes back is noticed, though nothing in the cluster changes", func(t *testing.T) {
		silent.serve(cluster.CA, "local-silent")
		wantAutoApproved(t, hanging, "[serving-renewal]")
	})
	t.Run("check shakes hands too", func(t *testing.T) {
		if d := decisionsOf(t); !d[good.Name].Approvable || d[foreign.Name].Approvable || denied.dialled.Load() > 0 {
			t.Errorf("check gives %+v and %+v, and dialled a denied address %d times", d[good.Name], d[foreign.Name], denied.dialled.Load())
		}
	})
	t.Run("on OpenShift the signer's CA is csr-controller-ca", func(t *testing.T) {
		authority := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: openshift-config-managed, name: csr-controller-ca}, data: {ca-bundle.crt: %q}}", otherCA.Cert)
		check(t, cluster.Admin.Apply(t.Context(), "{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config-managed}}\n---\n"+authority))
		t.Cleanup(func() { check(t, cluster.Admin.Delete(context.Background(), authority)) })
		check(t, gate.SetPolicy(t.Context(), map[string]string{"settings.yaml": onLoopback + "profiles: [openshift]"}))
		wantAutoApproved(t, foreign, "[serving-renewal]")
	})
}
