package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/installation"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/mirror"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/version"
)

// clusterFlags are kubectl's flags for reaching a cluster.
type clusterFlags struct{ *genericclioptions.ConfigFlags }

func addClusterFlags(cmd *cobra.Command) clusterFlags {
	flags, all := genericclioptions.NewConfigFlags(true), pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlags(all)
	// All work, but listed in full they would bury the command's own.
	all.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != "kubeconfig" && flag.Name != "context" && flag.Name != "namespace"
	})
	all.Lookup("namespace").Usage = "the namespace of csrgate"
	cmd.Flags().AddFlagSet(all)
	return clusterFlags{flags}
}

// addMachinesFlag returns a function that gives the management cluster, or nil if none is named.
func addMachinesFlag(cmd *cobra.Command) func() (*rest.Config, error) {
	path := cmd.Flags().String("machines-kubeconfig", "", "read Cluster API's Machines from this management cluster")
	return func() (config *rest.Config, err error) {
		if *path != "" {
			if config, err = clientcmd.BuildConfigFromFlags("", *path); err != nil {
				return nil, fmt.Errorf("--machines-kubeconfig: %w", err)
			}
		}
		return config, nil
	}
}

func (f clusterFlags) restConfig() (*rest.Config, error) {
	config, err := f.ToRESTConfig()
	// With nothing configured, kubectl's flags fall back to an unsecured port that no API server has any more.
	if clientcmd.IsEmptyConfig(err) || err == nil && config.Host == "http://localhost:8080" && *f.APIServer == "" {
		return nil, errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig")
	} else if err != nil {
		return nil, err
	}
	config.UserAgent = "csrgate/" + version.Version
	return config, nil
}

// connect prepares to read the cluster, and asks it nothing yet.
func (f clusterFlags) connect() (*inventory.Cluster, error) {
	config, err := f.restConfig()
	if err != nil {
		return nil, err
	}
	return inventory.Connect(config, nil)
}

// snapshot is a cluster as it is now, with the policy to judge it by.
type snapshot struct {
	*inventory.Cluster
	policy *policy.Policy
	// origin says, for people, where the policy is from.
	origin string
}

// snapshot reads the cluster under the policy in a directory, else the installed one, else the defaults.
func (f clusterFlags) snapshot(ctx context.Context, policyDir string) (*snapshot, error) {
	cluster, err := f.connect()
	if err != nil {
		return nil, err
	}
	platforms, err := cluster.Platforms(ctx)
	if err != nil {
		return nil, err
	}
	s := &snapshot{Cluster: cluster}
	if s.policy, s.origin, err = f.policy(ctx, cluster.Client, policyDir, platforms); err != nil {
		return nil, err
	}
	cluster.FollowClusterAPI(s.policy.Settings.Nodes.ClusterAPI)
	return s, cluster.Load(ctx)
}

func (s *snapshot) gate() *gate.Gate {
	return &gate.Gate{Inventory: s.Store, Authorizer: s.Cluster, WeighEvidence: true}
}

func (f clusterFlags) policy(ctx context.Context, client kubernetes.Interface, dir string, platforms []string) (*policy.Policy, string, error) {
	if dir != "" {
		return loadPolicy(dir, platforms)
	}
	installed, err := installation.Find(ctx, client, *f.Namespace)
	if errors.Is(err, installation.ErrNone) {
		return loadPolicy("", platforms)
	}
	var files policy.Files
	if err == nil {
		files, err = installed.Policy(ctx, client)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%w (or name a policy with --policy)", err)
	}
	origin := "ConfigMap " + installed.Namespace + "/" + installed.PolicyConfigMap
	p, err := policy.Load(files, platforms)
	if err != nil {
		return nil, "", fmt.Errorf("in %s: %w", origin, err)
	}
	return p, origin, nil
}

// loadPolicy loads the policy in a directory, or for "" the defaults, and says for people where it is from.
func loadPolicy(dir string, platforms []string) (p *policy.Policy, origin string, err error) {
	var files policy.Files
	if origin = "the defaults"; dir != "" {
		if files, err = policy.ReadDir(dir); err != nil {
			return nil, "", err
		}
		origin = dir
	}
	p, err = policy.Load(files, platforms)
	return p, origin, err
}

// whoAmI returns the calling user as the API server, and so the webhook, sees them.
func whoAmI(ctx context.Context, client kubernetes.Interface) (csr.User, error) {
	review, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return csr.User{}, fmt.Errorf("asking who you are: %w", err)
	}
	user := review.Status.UserInfo
	return csr.NewUser(user.Username, user.Groups, user.Extra), nil
}

// getCSRs returns the named CSRs, or without names all. A name may be as kubectl get -o name prints it.
func getCSRs(ctx context.Context, client kubernetes.Interface, names []string) (all []*certificatesv1.CertificateSigningRequest, err error) {
	requests := client.CertificatesV1().CertificateSigningRequests()
	if len(names) == 0 {
		err := mirror.New(requests, mirror.Options[*certificatesv1.CertificateSigningRequest]{
			Resource: "CSRs",
			Put:      func(_ string, c *certificatesv1.CertificateSigningRequest) { all = append(all, c) },
		}).Load(ctx)
		return all, err
	}
	for _, name := range names {
		c, err := requests.Get(ctx, bareName(name), metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

func bareName(name string) string { return name[strings.LastIndex(name, "/")+1:] }
