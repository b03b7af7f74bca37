package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/csrgate/csrgate/test/must"
)

// User is an identity. The cluster lets every user file CSRs.
type User struct {
	Name   string
	Groups []string
}

// Person has no further rights.
func Person(name string) User { return User{Name: name} }

// Approver may approve CSRs of every signer.
func Approver(name string, groups ...string) User {
	return User{Name: name, Groups: append([]string{"approvers"}, groups...)}
}

// Kubelet is a node. kube-controller-manager approves its renewals.
func Kubelet(node string) User {
	return User{Name: "system:node:" + node, Groups: []string{"system:nodes"}}
}

// Client reaches the cluster as one user.
type Client struct {
	kubernetes.Interface
	// Objects reads and writes any kind, unstructured or built in.
	Objects client.Client
	Config  *rest.Config
	// Kubeconfig returns the path of a file with this client's credentials.
	Kubeconfig func() (string, error)

	cluster *Cluster
}

// As returns a client that authenticates with a certificate for the user.
func (c *Cluster) As(user User) *Client {
	pair := c.CA.Issue(user)
	return c.newClient(&rest.Config{Host: c.URL, TLSClientConfig: rest.TLSClientConfig{CertData: pair.Cert, KeyData: pair.Key}})
}

// Bootstrapper returns a client with a new bootstrap token. kube-controller-manager approves its requests to join.
func (c *Cluster) Bootstrapper(ctx context.Context) (*Client, error) {
	id, secret := rand.String(6), rand.String(16)
	if _, err := c.Admin.CoreV1().Secrets(metav1.NamespaceSystem).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-" + id},
		Type:       corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{"token-id": id, "token-secret": secret, "usage-bootstrap-authentication": "true"},
	}, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	return c.WithToken(ctx, id+"."+secret)
}

// WithToken returns a client with a bootstrap token, once the API server accepts that.
func (c *Cluster) WithToken(ctx context.Context, token string) (*Client, error) {
	bootstrapper := c.newClient(&rest.Config{Host: c.URL, BearerToken: token})
	return bootstrapper, Wait(ctx, func() error {
		_, err := bootstrapper.CSRs().List(ctx, metav1.ListOptions{Limit: 1})
		return err
	})
}

func (c *Cluster) newClient(config *rest.Config) *Client {
	config.CAData, config.QPS, config.WarningHandler = c.CA.Cert, -1, rest.NoWarnings{}
	return &Client{
		Interface: must.Get(kubernetes.NewForConfig(config)),
		Objects:   must.Get(client.New(config, client.Options{Log: klog.Background()})),
		Config:    config,
		Kubeconfig: sync.OnceValues(func() (string, error) {
			path := c.file(rand.String(8) + ".kubeconfig")
			return path, writeKubeconfig(path, "user", config)
		}),
		cluster: c,
	}
}

func writeKubeconfig(path, user string, config *rest.Config) error {
	const name = "csrgate"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: user}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			user: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken},
		},
	}, path)
}

// Command prepares a program, such as Cluster.Binary, to run with this client's kubeconfig.
func (c *Client) Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, path, args...)
	kubeconfig, err := c.Kubeconfig()
	command.Err = errors.Join(command.Err, err)
	command.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+c.cluster.file("kubectl-cache"), "KUBERC=off")
	return command
}

// Kubectl returns all that kubectl prints, and an error, which quotes that too, if it fails.
func (c *Client) Kubectl(ctx context.Context, args ...string) (string, error) {
	output, err := c.Command(ctx, filepath.Join(c.cluster.Tools, "kubectl"), args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// Apply creates or updates the objects of a YAML stream, by server-side apply.
func (c *Client) Apply(ctx context.Context, manifest string) error {
	return eachObject(manifest, func(object *unstructured.Unstructured) error { return c.apply(ctx, object) })
}

// Delete removes those objects of a YAML stream that exist, except the CRDs that Helm would keep.
func (c *Client) Delete(ctx context.Context, manifest string) error {
	return eachObject(manifest, func(object *unstructured.Unstructured) error {
		if object.GetAnnotations()["helm.sh/resource-policy"] == "keep" && object.GetKind() == "CustomResourceDefinition" {
			return nil
		}
		return client.IgnoreNotFound(c.Objects.Delete(ctx, object))
	})
}

func (c *Client) apply(ctx context.Context, object *unstructured.Unstructured) error {
	return c.Objects.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), client.FieldOwner("controlplane"), client.ForceOwnership)
}

func eachObject(manifest string, visit func(*unstructured.Unstructured) error) error {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case object == nil: // a document of comments alone
			continue
		}
		if err := visit(object); err != nil {
			return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}
