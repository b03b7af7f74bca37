// Package approver approves pending CSRs for which the policy finds evidence.
package approver

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/mirror"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/text"
)

// maxConditionBytes is the longest message with which an approval still passes in an outage.
const maxConditionBytes = 512

// Policies gives the policy in force, and tells when it changes.
type Policies interface {
	Current() *policy.Policy
	Observe(ctx context.Context, observer func())
}

// Facts answers for a cluster, as an inventory.Cluster does.
type Facts interface {
	gate.Inventory
	gate.Authorizer
	// Err says why its answers may be behind the cluster, or is nil.
	Err() error
}

// Options are what an Approver works with.
type Options struct {
	Client kubernetes.Interface
	// Namespace is the replica's own.
	Namespace string
	Facts     Facts
	// Store is the one behind Facts, which tells when they change.
	Store    *inventory.Store
	Policies Policies
	Events   *audit.Events
	Registry prometheus.Registerer
}

// Approver is what the terms of one replica share.
type Approver struct {
	Options
	kubelets *kubelets
	grants   *grants
	approved *prometheus.CounterVec
}

// New returns an Approver that does nothing until it is given a term.
func New(options Options) *Approver {
	a := &Approver{
		Options:  options,
		kubelets: &kubelets{client: options.Client, namespace: options.Namespace},
		grants:   newGrants(options.Client),
		approved: promauto.With(options.Registry).NewCounterVec(prometheus.CounterOpts{
			Name: "csrgate_auto_approved_total", Help: "CSRs that this replica approved on evidence.",
		}, []string{"signer"}),
	}
	for _, signer := range audit.SignerLabels() {
		a.approved.WithLabelValues(signer)
	}
	return a
}

// Approval is what an approver writes on a CSR.
type Approval struct {
	Reason, Message string
	DryRun          bool
}

// Write approves exactly this version of the CSR: if it has changed since, the error is a conflict.
func (a Approval) Write(ctx context.Context, client kubernetes.Interface, request *mirror.CSR) error {
	approved := request.DeepCopy()
	approved.ManagedFields = nil // The API server keeps its own.
	approved.Status.Conditions = append(approved.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
		Reason: a.Reason, Message: text.Printable(a.Message, maxConditionBytes),
	})
	var options metav1.UpdateOptions
	if a.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	_, err := client.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, approved.Name, approved, options)
	return err
}

// WhoAmI returns the client's user as the API server, and so the webhook, sees them.
func WhoAmI(ctx context.Context, client kubernetes.Interface) (csr.User, error) {
	review, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return csr.User{}, fmt.Errorf("asking who you are: %w", err)
	}
	user := review.Status.UserInfo
	return csr.NewUser(user.Username, user.Groups, user.Extra), nil
}
