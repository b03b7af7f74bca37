package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/csrgate/csrgate/internal/approver"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/installation"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/mirror"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/version"
)

// clusterFlags are kubectl's flags for reaching a cluster.
type clusterFlags struct {
	*genericclioptions.ConfigFlags
	// management is nil for a command that reads no Machines.
	management func() (*rest.Config, error)
}

func addClusterFlags(cmd *cobra.Command) clusterFlags {
	flags, all := genericclioptions.NewConfigFlags(true), pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlags(all)
	// All work, but listed in full they would bury the command's own.
	all.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != "kubeconfig" && flag.Name != "context" && flag.Name != "namespace"
	})
	all.Lookup("namespace").Usage = "the namespace of csrgate"
	cmd.Flags().AddFlagSet(all)
	return clusterFlags{ConfigFlags: flags}
}

// addJudgingFlags is addClusterFlags for a command that judges CSRs, and so reads Machines.
func addJudgingFlags(cmd *cobra.Command) clusterFlags {
	flags := addClusterFlags(cmd)
	flags.management = addMachinesFlag(cmd)
	return flags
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
	var management *rest.Config
	if f.management != nil {
		if management, err = f.management(); err != nil {
			return nil, err
		}
	}
	return inventory.Connect(config, management)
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
	if err = cluster.Load(ctx); apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("%w\ncsrgate does not judge without these facts: docs/approving.md has a role that may read them", err)
	} else if err == nil && f.management != nil && cluster.LacksClusterAPI() {
		s.origin += ", without the Machines of nodes.clusterAPI, which are not served here: see --machines-kubeconfig"
	}
	return s, err
}

func (s *snapshot) gate() *gate.Gate {
	kubelets := approver.NewKubeletsOnce(s.Client, metav1.NamespaceSystem)
	return &gate.Gate{Inventory: s.Store, Authorizer: s.Cluster, Kubelets: kubelets, WeighEvidence: true}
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

// getCSRs returns the named CSRs, or without names all. A name may be as kubectl get -o name prints it.
func getCSRs(ctx context.Context, client kubernetes.Interface, names []string) (all []*mirror.CSR, err error) {
	if len(names) == 0 {
		err := mirror.CSRs(client, mirror.Options[*mirror.CSR]{Put: func(_ string, c *mirror.CSR) { all = append(all, c) }}).Load(ctx)
		return all, err
	}
	for _, name := range names {
		c, err := client.CertificatesV1().CertificateSigningRequests().Get(ctx, bareName(name), metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

func bareName(name string) string { return name[strings.LastIndex(name, "/")+1:] }
