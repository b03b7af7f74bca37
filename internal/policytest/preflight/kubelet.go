package preflight

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/csr/address"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/inventory/rbac"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/cases"
)

// maxSamples bounds the users, and the groups, that are tried as requester or approver.
const maxSamples = 3

// Purpose is why a kubelet files a request.
type Purpose string

// The requests of a kubelet.
const (
	Join    Purpose = "join"
	Renewal Purpose = "renewal"
	Serving Purpose = "serving"
)

// Kubelets makes and judges the requests that kubelets will file. It is safe for concurrent use.
type Kubelets struct {
	policy *policy.Policy
	keys   cases.Keys
	// approver is nil unless someone has said who approves.
	approver *csr.User
	// clientRequests holds the PKCS#10 request of each node's join, which its renewal can use too. Signing costs more than deciding.
	clientRequests sync.Map
}

// NewKubelets judges by the policy. With a nil approver, a request passes if one of its likely approvers could approve it.
func NewKubelets(p *policy.Policy, approver *csr.User) (*Kubelets, error) {
	k := &Kubelets{policy: p, keys: cases.Keys{}, approver: approver}
	_, err := k.keys.Sign(cases.Request{}) // From here on the key is only read.
	return k, err
}

// AppliesTo tells whether the Node's kubelet files such a request. Without an address it files no serving request.
func (p Purpose) AppliesTo(node *inventory.Node) bool { return p != Serving || len(node.Addresses) > 0 }

// Decide judges the request that the node files for that purpose.
func (k *Kubelets) Decide(ctx context.Context, g *gate.Gate, node *inventory.Node, purpose Purpose) gate.Decision {
	request := gate.Request{CSR: &csr.Object{Metadata: csr.Metadata{Name: node.Name + "-" + string(purpose)}}, Time: time.Now()}
	spec := &request.CSR.Spec
	subject := cases.Request{CommonName: cases.Names{csr.NodePrefix + node.Name}, Organizations: []string{csr.NodesGroup}}
	spec.SignerName, spec.Usages = csr.NodeClientSigner, []string{"digital signature", "client auth"}
	requesters := []csr.User{authenticated(csr.NodePrefix+node.Name, csr.NodesGroup)}
	switch purpose {
	case Join:
		requesters = sampleUsers(&k.policy.Settings.Nodes.Bootstrappers, authenticated("system:bootstrap:abcdef", "system:bootstrappers"))
		for i, requester := range requesters {
			if slices.Contains(requester.Groups, csr.BoundTokensGroup) {
				requesters[i].Groups = append(requesters[i].Groups, csr.JoinGroup(node.Name))
			}
		}
	case Serving:
		spec.SignerName, spec.Usages = csr.ServingSigner, []string{"digital signature", "server auth"}
		for _, a := range node.Addresses {
			if _, ok := address.IP(a); ok {
				subject.IPAddresses = append(subject.IPAddresses, a)
			} else if a != "" {
				subject.DNSNames = append(subject.DNSNames, a)
			}
		}
	case Renewal:
	}
	var err error
	if spec.Request, err = k.sign(node.Name, purpose, subject); err != nil {
		return gate.Fault(k.policy, request, err)
	}

	var decisions []gate.Decision
	for _, spec.User = range requesters {
		for _, request.Approver = range k.approvers(spec.SignerName) {
			d := g.Decide(ctx, k.policy, request)
			if d.Allowed || d.Outcome() == gate.Error {
				return d
			}
			decisions = append(decisions, d)
		}
	}
	return decisions[0]
}

func (k *Kubelets) sign(node string, purpose Purpose, subject cases.Request) ([]byte, error) {
	if purpose == Serving {
		return k.keys.Sign(subject)
	}
	earlier, _ := k.clientRequests.LoadAndDelete(node)
	if request, ok := earlier.([]byte); ok {
		return request, nil
	}
	request, err := k.keys.Sign(subject)
	if err == nil {
		k.clientRequests.Store(node, request)
	}
	return request, err
}

func (k *Kubelets) approvers(signer string) []csr.User {
	if k.approver != nil {
		return []csr.User{*k.approver}
	}
	usual := authenticated("system:serviceaccount:kube-system:certificate-controller", "system:serviceaccounts", "system:serviceaccounts:kube-system")
	if signer == csr.ServingSigner { // No controller of Kubernetes approves these.
		usual = authenticated("kubernetes-admin", "kubeadm:cluster-admins")
	}
	var named *policy.Subjects
	if settings := k.policy.Plan(signer).Signer; settings != nil {
		named = settings.Approvers
	}
	return sampleUsers(named, usual)
}

// sampleUsers returns a few users who are among the subjects. If there are no subjects, it returns the usual user.
func sampleUsers(subjects *policy.Subjects, usual csr.User) (users []csr.User) {
	if subjects == nil || len(subjects.Users)+len(subjects.Groups) == 0 {
		return []csr.User{usual}
	}
	for _, group := range subjects.Groups[:min(len(subjects.Groups), maxSamples)] {
		member := usual
		if !slices.Contains(member.Groups, group) {
			member.Groups = append(slices.Clip(member.Groups), group)
		}
		users = append(users, member)
	}
	for _, name := range subjects.Users[:min(len(subjects.Users), maxSamples)] {
		users = append(users, authenticated(name))
	}
	return users
}

func authenticated(name string, groups ...string) csr.User {
	return csr.User{Username: name, Groups: append(groups, rbac.AuthenticatedGroup)}
}
