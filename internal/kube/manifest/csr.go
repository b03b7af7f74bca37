package manifest

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	certificatesv1 "k8s.io/api/certificates/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/policy/document"
)

type identity struct{ name, uid string }

// Defaults is what people say beside a request. The API server adds the requester to a CSR, so a new manifest lacks it too.
type Defaults struct {
	Signer            string
	Requester         csr.User
	Usages            []string
	ExpirationSeconds *int32
}

// applyTo fills in the fields that the spec lacks, and tells whether there were any.
func (d *Defaults) applyTo(spec *certificatesv1.CertificateSigningRequestSpec) (applied bool) {
	if spec.SignerName == "" && d.Signer != "" {
		spec.SignerName, applied = d.Signer, true
	}
	if spec.Username == "" && len(d.Requester.Groups) > 0 {
		spec.Username, spec.Groups, applied = d.Requester.Username, d.Requester.Groups, true
	}
	if spec.ExpirationSeconds == nil && d.ExpirationSeconds != nil {
		spec.ExpirationSeconds, applied = d.ExpirationSeconds, true
	}
	if len(spec.Usages) == 0 {
		for _, usage := range d.Usages {
			spec.Usages, applied = append(spec.Usages, certificatesv1.KeyUsage(usage)), true
		}
	}
	return applied
}

func (s *Set) addCSR(object []byte, version string) error {
	c := &certificatesv1.CertificateSigningRequest{}
	if err := kjson.Unmarshal(object, c); err != nil {
		return err
	}
	if err := checkSpecFields(object); err != nil {
		return err
	}
	var label string
	if c.Spec.Request, label = withoutLeadingBlocks(c.Spec.Request); label != "" {
		s.Notes = append(s.Notes, fmt.Sprintf("Kubernetes would reject the CSR %.100q: its spec.request starts with a PEM block labeled %.100q. "+
			"The request after that block was judged.", c.Name, label))
	}
	s.Defaulted = s.Defaults.applyTo(&c.Spec) || s.Defaulted
	if version == "v1beta1" {
		applyV1beta1Defaults(c)
	}
	s.keep(c)
	return nil
}

// keep adds a request, or replaces an earlier copy of it.
func (s *Set) keep(c *certificatesv1.CertificateSigningRequest) {
	id := identity{c.Name, string(c.UID)}
	if i, seen := s.positions[id]; seen && c.UID != "" && bytes.Equal(s.CSRs[i].Spec.Request, c.Spec.Request) {
		s.CSRs[i] = c
		return
	}
	s.positions[id] = len(s.CSRs)
	s.CSRs = append(s.CSRs, c)
}

// checkSpecFields finds a misspelt field, without which the CSR would be judged as asking for less than it does.
func checkSpecFields(object []byte) error {
	var c struct {
		Spec jsontext.Value `json:"spec"`
	}
	if err := split(object, &c); err != nil {
		return err
	}
	return checkFieldNames(c.Spec, document.Path{"spec"}, "request", "signerName", "expirationSeconds", "usages", "username", "uid", "groups", "extra")
}

// withoutLeadingBlocks drops PEM blocks before the request, such as the key that openssl writes first.
// If it drops any, it also returns the label of the first.
func withoutLeadingBlocks(request []byte) (_ []byte, dropped string) {
	for rest := request; len(request) <= csr.MaxRequestBytes; {
		block, after := pem.Decode(rest)
		if block == nil {
			break
		}
		if block.Type == requestLabel {
			return rest, dropped
		}
		rest, dropped = after, cmp.Or(dropped, block.Type)
	}
	return request, ""
}
