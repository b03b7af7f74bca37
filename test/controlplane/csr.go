package controlplane

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcertificatesv1 "k8s.io/client-go/kubernetes/typed/certificates/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"

	"github.com/csrgate/csrgate/test/must"
)

// CSR is short for the API's type.
type CSR = certificatesv1.CertificateSigningRequest

// Request describes a CSR. Start from ClientRequest, NodeClientRequest or ServingRequest.
type Request struct {
	// Name is generated if empty.
	Name    string
	Signer  string
	Subject User
	// Addresses are IPs and DNS names.
	Addresses         []string
	Usages            []certificatesv1.KeyUsage
	Annotations       map[string]string
	ExpirationSeconds *int32
	// Key is a new P-256 key if nil.
	Key crypto.Signer
}

// ClientRequest asks for a user's certificate. csrgate's defaults allow "dev" and refuse "system:admin".
func ClientRequest(commonName string, organizations ...string) Request {
	return Request{
		Signer:  certificatesv1.KubeAPIServerClientSignerName,
		Subject: User{Name: commonName, Groups: organizations},
		Usages:  []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
	}
}

// NodeClientRequest asks for a node's identity, as a kubelet does to join and to renew.
func NodeClientRequest(node string) Request {
	request := ClientRequest("")
	request.Signer, request.Subject = certificatesv1.KubeAPIServerClientKubeletSignerName, Kubelet(node)
	return request
}

// ServingRequest asks for a kubelet's serving certificate.
func ServingRequest(node string, addresses ...string) Request {
	return Request{
		Signer:    certificatesv1.KubeletServingSignerName,
		Subject:   Kubelet(node),
		Addresses: addresses,
		Usages:    []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth},
	}
}

// Named returns the request with a name.
func (r Request) Named(name string) Request {
	r.Name = name
	return r
}

// CSR returns the object that a requester would send.
func (r Request) CSR() *CSR {
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: r.Subject.Name, Organization: r.Subject.Groups}}
	template.IPAddresses, template.DNSNames = splitAddresses(r.Addresses)
	if r.Key == nil {
		r.Key = NewKey()
	}
	der := must.Get(x509.CreateCertificateRequest(rand.Reader, template, r.Key))
	csr := &CSR{
		TypeMeta:   metav1.TypeMeta{APIVersion: certificatesv1.SchemeGroupVersion.String(), Kind: "CertificateSigningRequest"},
		ObjectMeta: metav1.ObjectMeta{Name: r.Name, Annotations: r.Annotations},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    pem.EncodeToMemory(&pem.Block{Type: cert.CertificateRequestBlockType, Bytes: der}),
			SignerName: r.Signer, Usages: r.Usages, ExpirationSeconds: r.ExpirationSeconds,
		},
	}
	if r.Name == "" {
		csr.GenerateName = "csr-"
	}
	return csr
}

// WithApproval returns a copy of the CSR as an approver would send it.
func WithApproval(csr *CSR) *CSR {
	csr = csr.DeepCopy()
	csr.Status.Conditions = append(csr.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "Test",
	})
	return csr
}

// Approved reports whether the CSR has the condition Approved.
func Approved(csr *CSR) bool {
	for _, condition := range csr.Status.Conditions {
		if condition.Type == certificatesv1.CertificateApproved {
			return true
		}
	}
	return false
}

// CSRs is short for the typed client of CSRs.
func (c *Client) CSRs() typedcertificatesv1.CertificateSigningRequestInterface {
	return c.CertificatesV1().CertificateSigningRequests()
}

// CreateCSR files a request, with this client's user as its requester.
func (c *Client) CreateCSR(ctx context.Context, request Request) (*CSR, error) {
	return c.CSRs().Create(ctx, request.CSR(), metav1.CreateOptions{})
}

// Approve does what `kubectl certificate approve` does.
func (c *Client) Approve(ctx context.Context, name string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		csr, err := c.CSRs().Get(ctx, name, metav1.GetOptions{})
		if err != nil || Approved(csr) {
			return err
		}
		_, err = c.CSRs().UpdateApproval(ctx, name, WithApproval(csr), metav1.UpdateOptions{})
		return err
	})
}

// WaitForCertificate waits until the CSR has been approved and signed.
func (c *Client) WaitForCertificate(ctx context.Context, name string) (*x509.Certificate, error) {
	var chain []*x509.Certificate
	if err := Wait(ctx, func() error {
		csr, err := c.CSRs().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if chain, err = cert.ParseCertsPEM(csr.Status.Certificate); err != nil {
			return fmt.Errorf("CSR %q has no certificate; its conditions are %v", name, csr.Status.Conditions)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return chain[0], nil
}

// Events returns the Events that `kubectl describe csr` would show.
func (c *Client) Events(ctx context.Context, csr *CSR) ([]corev1.Event, error) {
	list, err := c.CoreV1().Events(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(csr.UID)})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}
