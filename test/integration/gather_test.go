package integration

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"

	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/test/controlplane"
)

// planted is in every secret that the test puts into the cluster, but for the private key.
const planted = "hunter2"

// gatheredKinds make the cluster look like OpenShift, with Cluster API and cert-manager.
func gatheredKinds() (manifest string) {
	for _, kind := range [][4]string{
		{"config.openshift.io", "v1", "Infrastructure", "infrastructures"},
		{"machine.openshift.io", "v1beta1", "Machine", "machines"},
		{"cluster.x-k8s.io", "v1beta1", "Machine", "machines"},
		{"cert-manager.io", "v1", "Certificate", "certificates"},
	} {
		manifest += fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, kind[0], kind[1], kind[2], kind[3])
	}
	return manifest
}

const gatheredObjects = `
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata: {name: machine-1, namespace: openshift-machine-api, annotations: {note: hunter2}}
spec: {providerSpec: {value: {userData: hunter2}}, bootstrap: {data: hunter2}}
status: {nodeRef: {name: worker-1}, addresses: [{type: InternalIP, address: 10.1.0.7}], providerStatus: {password: hunter2}}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Machine
metadata: {name: machine-2, namespace: default}
spec: {clusterName: ours, bootstrap: {data: hunter2}}
status: {addresses: [{type: Hostname, address: worker-2}]}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: csrgate, namespace: csrgate, labels: {app.kubernetes.io/name: csrgate}}
spec: {secretName: csrgate-tls, keystores: {pkcs12: {password: hunter2}}}
---
apiVersion: v1
kind: Secret
metadata: {name: csrgate-tls, namespace: csrgate, labels: {app.kubernetes.io/name: csrgate}}
stringData: {tls.key: hunter2}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: csrgate-gathered, namespace: csrgate, labels: {kubernetes.io/service-name: csrgate}}
addressType: IPv4
endpoints: [{addresses: [10.2.0.9]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gathered-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: boss}]
`

const ticketRule = `package csrgate.rules.ticket

deny contains "the ticket is closed" if input.annotations["example.com/ticket"] == "closed"
`

// gathered is an unpacked bundle.
type gathered struct {
	dir, stderr string
	files       map[string]string
}

// gather runs csrgate gather, which must succeed, and unpacks the bundle with tar.
func gather(t *testing.T, client *controlplane.Client, flags ...string) gathered {
	t.Helper()
	dir := t.TempDir()
	archive := filepath.Join(dir, "bug.tar.gz")
	_, stderr, exit := runAs(t, client, "", append([]string{"gather", "--output", archive}, flags...)...)
	if output, err := exec.Command("tar", "xzf", archive, "-C", dir).CombinedOutput(); err != nil || exit != 0 {
		t.Fatalf("exit status %d: %s%s", exit, stderr, output)
	}
	g := gathered{dir: filepath.Join(dir, "bug"), stderr: stderr, files: map[string]string{}}
	check(t, fs.WalkDir(os.DirFS(g.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(g.dir, name))
		g.files[name] = string(content)
		return err
	}))
	return g
}

func (g gathered) has(t *testing.T, file string, words ...string) {
	t.Helper()
	if err := mentions(g.files[file], words...); err != nil {
		t.Errorf("%s: %v", file, err)
	}
}

// addLoggingPod adds a Pod that has restarted, on a Node whose kubelet serves the replica's log.
func addLoggingPod(t *testing.T, replica *controlplane.Replica) {
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/sidecar"):
			fmt.Fprintln(w, planted)
		case r.URL.Query().Has("previous"):
			fmt.Fprintln(w, "the last words, with the token abc123."+planted+"hunter2xy")
		default:
			fmt.Fprint(w, replica.Stderr(), replica.Stdout())
		}
	}))
	t.Cleanup(kubelet.Close)
	node := controlplane.Node("host")
	node.Annotations = map[string]string{"k3s.io/node-args": planted}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)
	_, err := cluster.Admin.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	check(t, err)

	pods, pod := cluster.Admin.CoreV1().Pods(controlplane.GateNamespace), podsOf(t, "deployment.yaml")[0]
	t.Cleanup(func() {
		check(t, pods.DeleteCollection(context.Background(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, metav1.ListOptions{}))
	})
	pod.Name, pod.Spec.NodeName, pod.Annotations = "logging", node.Name, map[string]string{"vault.example.com/role": planted}
	pod.Spec.Containers[0].Args = append(pod.Spec.Containers[0].Args, "--token="+planted, "--password", planted)
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "sidecar", Image: "sidecar", Command: []string{"login", planted}})
	pod, err = pods.Create(t.Context(), pod, metav1.CreateOptions{})
	check(t, err)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "csrgate", RestartCount: 1, LastTerminationState: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{Message: `"note":"` + planted + "\"}\nerror: no such certificate\n"},
	}}}
	_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	check(t, err)
}

// submitWithPastedKey applies a CSR with kubectl, which copies it, private key and all, into an annotation.
func submitWithPastedKey(t *testing.T, key []byte) {
	csr := controlplane.ClientRequest("dev").Named("pasted").CSR()
	csr.Spec.Request = append(csr.Spec.Request, key...)
	csr.Annotations = map[string]string{"example.com/key": string(key), "example.com/token": planted}
	file := filepath.Join(t.TempDir(), "csr.json")
	check(t, os.WriteFile(file, encode(t, csr), 0o600))
	_, err := cluster.Admin.Kubectl(t.Context(), "apply", "-f", file)
	check(t, err)
	check(t, alice().Approve(t.Context(), csr.Name))
}

// unwrapped returns the text, and whatever is in it in base64 at any depth.
func unwrapped(text []byte) []byte {
	all := slices.Clone(text)
	for _, run := range regexp.MustCompile(`[A-Za-z0-9+/]{8,}`).FindAll(text, -1) {
		decoded, _ := base64.RawStdEncoding.DecodeString(string(run))
		all = append(all, unwrapped(decoded)...)
	}
	return all
}

func decisionsOf(t *testing.T, flags ...string) map[string]gate.Decision {
	t.Helper()
	stdout, stderr, _ := runAs(t, cluster.Admin, "", append([]string{"check", "--approver=alice", "-o", "json"}, flags...)...)
	var decisions []gate.Decision
	if err := json.Unmarshal([]byte(stdout), &decisions); err != nil {
		t.Fatal(err, stderr)
	}
	byName := map[string]gate.Decision{}
	for _, d := range decisions {
		d.Unchecked, d.Awaits = nil, nil // Only a cluster has kubelets to ask.
		byName[d.CSR] = d
	}
	return byName
}

func TestGather(t *testing.T) {
	ctx, admin := t.Context(), cluster.Admin
	check(t, admin.Apply(ctx, "{apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-api}}\n"+gatheredKinds()))
	t.Cleanup(func() {
		check(t, admin.Delete(context.Background(), gatheredObjects+gatheredKinds()))
		// Later tests must not find themselves on OpenShift.
		check(t, controlplane.Wait(context.Background(), func() error {
			if groups, err := admin.Discovery().ServerGroups(); err != nil || strings.Contains(groups.String(), "openshift") {
				return fmt.Errorf("OpenShift's groups are still served, or: %w", err)
			}
			return nil
		}))
	})
	installed := install(t, controlplane.GateOptions{
		Settings: "nodes: {clusterAPI: {namespace: default, clusterName: ours}}", Rules: map[string]string{"ticket.rego": ticketRule},
		Values: "extraEnv: [{name: PROXY_LOGIN, value: " + planted + "}]",
	})
	eventually(t, func() error { return admin.Apply(ctx, gatheredObjects) })
	addNode(t, "worker-1", "10.1.0.1")
	addLoggingPod(t, installed.Replica())
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	check(t, err)
	submitWithPastedKey(t, key)

	const hostileName = "..\\..\\evil\x1b[2J\u0085\x7f\n--- : name"
	dev, worker, closed := controlplane.Person("dev"), controlplane.Kubelet("worker-1"), controlplane.ClientRequest("dev").Named("closed")
	closed.Annotations = map[string]string{"example.com/ticket": "closed"}
	submit(t, dev, closed)
	submit(t, dev, controlplane.ClientRequest("boss").Named("admin"))
	submit(t, worker, controlplane.ClientRequest("system:ovn-node:worker-1", "system:ovn-nodes").Named("platform"))
	submit(t, worker, controlplane.ServingRequest("worker-1", "10.1.0.7").Named("machine"))
	submit(t, worker, controlplane.ServingRequest("worker-1", "127.0.0.1", netip.MustParsePrefix(controlplane.ServiceRange).Addr().Next().String()).Named("reserved"))
	submit(t, controlplane.User{Name: "joining", Groups: []string{"system:bootstrappers"}}, controlplane.NodeClientRequest("worker-2").Named("cluster-api"))
	hostile := submit(t, dev, controlplane.ClientRequest("system:admin").Named(hostileName))
	check(t, refusal(alice().Approve(ctx, hostileName)))
	waitForEvents(t, hostile, "ApprovalRefused", 1)
	eventually(t, func() error { return mentions(installed.Replica().Stdout(), `"pasted"`, `"refused"`) })
	bundle := gather(t, admin)

	t.Run("it has the installation, both logs, the policy and the Events", func(t *testing.T) {
		if bundle.files["missing.txt"] != "" {
			t.Errorf("missing: %s", bundle.files["missing.txt"])
		}
		bundle.has(t, "install/deployments.json", "--policy-configmap=csrgate-policy", "PROXY_LOGIN")
		bundle.has(t, "install/pods.json", `"logging"`, "error: no such certificate")
		bundle.has(t, "install/services.json", `"Service"`)
		bundle.has(t, "install/endpointslices.json", "10.2.0.9")
		bundle.has(t, "install/webhooks.json", "approval.csrgate.io", base64.StdEncoding.EncodeToString(cluster.CA.Cert)[:100])
		bundle.has(t, "install/certificates.json", "csrgate-tls")
		bundle.has(t, "logs/logging.log", "Policy in force", `{"format":"csrgate.decision.v1"`, `"replay"`)
		bundle.has(t, "logs/logging.previous.log", "the last words")
		bundle.has(t, "policy/ticket.rego", "the ticket is closed")
		bundle.has(t, "events.json", "ApprovalRefused")
		bundle.has(t, "status.json", `"available"`)
	})

	t.Run("it holds no secret, however encoded, and no file that a requester named", func(t *testing.T) {
		keyLine := bytes.Split(key, []byte{'\n'})[1]
		for name, content := range bundle.files {
			if all := unwrapped([]byte(content)); bytes.Contains(all, []byte(planted)) || bytes.Contains(all, keyLine) || strings.Contains(name, "evil") {
				t.Errorf("%q gives away a secret:\n%.6000s", name, content)
			}
		}
	})

	t.Run("check -f on it gives the cluster's decisions", func(t *testing.T) {
		live, saved := decisionsOf(t), decisionsOf(t, "-f", bundle.dir, "--policy", filepath.Join(bundle.dir, "policy"))
		for name, says := range map[string]string{
			"closed": `"rule":"ticket"`, "admin": `"rule":"admin-identity"`, "platform": "openshift/ovn-node", "machine": `"rule":"recorded-node"`,
			"pasted": `"allowed":true`, hostileName: `"rule":"reserved-identity"`, "reserved": "an address of the API server", "cluster-api": `"rule":"recorded-node"`,
		} {
			want, got := string(encode(t, live[name])), string(encode(t, saved[name]))
			if check(t, mentions(want, says)); got != want {
				t.Errorf("%q:\n got %s\nwant %s", name, got, want)
			}
		}
	})

	t.Run("replay and audit read its logs", func(t *testing.T) {
		log := filepath.Join(bundle.dir, "logs", "logging.log")
		if stdout, stderr, exit := runAs(t, admin, "", "replay", log, "--policy", filepath.Join(bundle.dir, "policy")); exit != 0 {
			t.Errorf("exit status %d: %s%s", exit, stdout, stderr)
		}
		stdout, _, _ := runAs(t, admin, "", "audit", "-f", log)
		check(t, mentions(stdout, "ApprovalRefused"))
	})

	t.Run("a user who may read little gets that, and a list of the rest", func(t *testing.T) {
		little := gather(t, cluster.As(dev))
		little.has(t, "cluster/csrs.json", `"closed"`)
		little.has(t, "missing.txt", "cluster/nodes.json", "install/pods.json", "policy/", "forbidden")
		check(t, mentions(little.stderr, "missing: cluster/nodes.json"))
		if _, err := os.Stat(filepath.Join(little.dir, "policy")); err == nil {
			t.Error("a policy that could not be read would pass for the defaults")
		}
	})

	t.Run("a failed run leaves the earlier file as it was, and nothing else", func(t *testing.T) {
		dir := t.TempDir()
		earlier := filepath.Join(dir, "bug.tar.gz")
		check(t, os.WriteFile(earlier, []byte("earlier"), 0o600))
		_, stderr, exit := runAs(t, admin, "", "gather", "--output", earlier, "--server=https://"+cluster.FreeAddress())
		check(t, mentions(stderr, "reaching the cluster"))
		content, _ := os.ReadFile(earlier)
		if entries, _ := os.ReadDir(dir); exit != 2 || string(content) != "earlier" || len(entries) != 1 {
			t.Errorf("exit status %d, and left %v with %q", exit, entries, content)
		}
	})

	t.Run("with no webhook configuration and a broken policy it finds the rest, and says so", func(t *testing.T) {
		check(t, admin.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(ctx, controlplane.GateName, metav1.DeleteOptions{}))
		check(t, cluster.WaitForWebhooks(ctx))
		check(t, installed.SetPolicy(ctx, map[string]string{"settings.yaml": "mode: nonsense"}))
		check(t, admin.CoreV1().Nodes().Delete(ctx, "host", metav1.DeleteOptions{}))
		broken := gather(t, admin)
		broken.has(t, "missing.txt", "no ValidatingWebhookConfiguration", "does not load", "logs/logging.log")
		broken.has(t, "policy/settings.yaml", "nonsense")
		broken.has(t, "install/deployments.json", `"Deployment"`)
	})

	t.Run("with nothing installed it still has the CSRs and Nodes", func(t *testing.T) {
		bare := gather(t, admin, "--namespace=elsewhere")
		bare.has(t, "missing.txt", "no Deployment")
		bare.has(t, "cluster/nodes.json", "worker-1")
		bare.has(t, "cluster/csrs.json", `"machine"`)
	})
}

func TestGatherWritesOnlyTheArchiveToStandardOutput(t *testing.T) {
	install(t, controlplane.GateOptions{})
	archive, stderr, exit := runAs(t, cluster.Admin, "", "gather", "--output", "-")
	list := exec.Command("tar", "tzf", "-")
	list.Stdin = strings.NewReader(archive)
	names, err := list.CombinedOutput()
	if err != nil || exit != 0 {
		t.Fatalf("exit status %d: %s%s", exit, stderr, names)
	}
	check(t, mentions(string(names), "csrgate-bundle/policy/settings.yaml"))
	check(t, mentions(stderr, "Wrote the bundle"))
}
