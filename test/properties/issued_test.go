package properties

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	apiutil "github.com/cert-manager/cert-manager/pkg/api/util"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/cert-manager/cert-manager/pkg/util/pki"
	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
)

// judgedInput is the part of the rules' input that describes the certificate.
type judgedInput struct {
	Usages          []string `json:"usages"`
	DurationSeconds int64    `json:"durationSeconds"`
	Request         struct {
		CommonNames, Organizations, OrganizationalUnits, Countries, Provinces, Localities []string
		StreetAddresses, PostalCodes, SerialNumbers, OtherAttributes                      []string
		DNSNames, IPAddresses, URIs, EmailAddresses, OtherNames                           []string
		IsCA                                                                              bool
	} `json:"request"`
}

// The certificate is made by the functions with which cert-manager's CA and self-signed issuers make it.
func TestAnIssuedCertificateHoldsNoMoreThanWasJudged(t *testing.T) {
	p, err := policy.Load(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	g, key := gate.Gate{Inventory: inventory.NewStore()}, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	issued := 0
	for seed := range uint64(1500) {
		request := randomCertificateRequest(t, rand.New(rand.NewPCG(seed, 16)), key)
		template, err := pki.CertificateTemplateFromCertificateRequest(request)
		if err != nil {
			continue // cert-manager would not sign it.
		}
		_, certificate, err := pki.SignCertificate(template, template, key.Public(), key)
		if err != nil {
			continue
		}
		issued++
		d := g.Decide(t.Context(), p, gate.Request{CSR: csr.FromCertManager(request), Time: time.Now()})
		if d.Input == nil {
			t.Fatalf("seed %d: cert-manager signs a request that was not judged: %v", seed, d.Violations)
		}
		var judged judgedInput
		if err := json.Unmarshal([]byte(d.Input.Value().String()), &judged, json.MatchCaseInsensitiveNames(true)); err != nil {
			t.Fatal(err)
		}
		if extra := judged.lacks(t, certificate); len(extra) > 0 {
			t.Fatalf("seed %d: the certificate has %q, and the rules saw %v", seed, extra, d.Input.Value())
		}
		if (certificate.IsCA || certificate.KeyUsage&(x509.KeyUsageCertSign|x509.KeyUsageCRLSign) != 0) && !d.Violations.Has("no-ca") {
			t.Fatalf("seed %d: a certificate that can sign passed no-ca", seed)
		}
	}
	if issued < 500 {
		t.Errorf("cert-manager signed only %d of the requests", issued)
	}
}

// lacks returns what the certificate holds beyond the input.
func (j *judgedInput) lacks(t *testing.T, c *x509.Certificate) (extra []string) {
	t.Helper()
	need := func(seen []string, values ...string) {
		extra = append(extra, slices.DeleteFunc(values, func(value string) bool { return slices.Contains(seen, value) })...)
	}
	r := &j.Request
	subject := map[string][]string{
		"2.5.4.3": r.CommonNames, "2.5.4.10": r.Organizations, "2.5.4.11": r.OrganizationalUnits, "2.5.4.6": r.Countries, "2.5.4.8": r.Provinces,
		"2.5.4.7": r.Localities, "2.5.4.9": r.StreetAddresses, "2.5.4.17": r.PostalCodes, "2.5.4.5": r.SerialNumbers,
	}
	for _, part := range c.Subject.Names {
		value, _ := part.Value.(string)
		if seen, named := subject[part.Type.String()]; named {
			need(seen, value)
		} else {
			need(r.OtherAttributes, part.Type.String()+"="+value)
		}
	}
	for _, name := range c.DNSNames {
		need(r.DNSNames, strings.ToLower(name))
	}
	need(r.IPAddresses, pki.IPAddressesToString(c.IPAddresses)...)
	need(r.URIs, pki.URLsToString(c.URIs)...)
	need(r.EmailAddresses, c.EmailAddresses...)
	for _, usage := range append(apiutil.KeyUsageStrings(c.KeyUsage), apiutil.ExtKeyUsageStrings(c.ExtKeyUsage)...) {
		need(j.Usages, string(usage))
	}
	for _, id := range c.UnknownExtKeyUsage {
		need(j.Usages, id.String())
	}
	for _, extension := range c.Extensions {
		// Key identifiers, usages, SANs and basic constraints.
		need([]string{"2.5.29.14", "2.5.29.35", "2.5.29.15", "2.5.29.37", "2.5.29.17", "2.5.29.19"}, extension.Id.String())
		if extension.Id.String() == "2.5.29.17" {
			names, err := pki.UnmarshalSANs(extension.Value)
			if err != nil {
				t.Fatal(err)
			}
			for _, id := range names.RegisteredIDs {
				need(r.OtherNames, "registeredID:"+id.String())
			}
		}
	}
	if c.IsCA && !r.IsCA {
		extra = append(extra, "CA")
	}
	if lifetime := c.NotAfter.Sub(c.NotBefore); lifetime > time.Duration(j.DurationSeconds)*time.Second {
		extra = append(extra, lifetime.String())
	}
	return extra
}

func randomCertificateRequest(t *testing.T, random *rand.Rand, key ed25519.PrivateKey) *cmapi.CertificateRequest {
	t.Helper()
	often := func() bool { return random.IntN(3) == 0 }
	spec := cmapi.CertificateRequestSpec{IssuerRef: cmmeta.IssuerReference{Name: "ca"}, IsCA: often(), Usages: someOf(random,
		cmapi.UsageSigning, cmapi.UsageServerAuth, cmapi.UsageClientAuth, cmapi.UsageSMIME, cmapi.UsageCertSign, cmapi.UsageCRLSign, cmapi.UsageAny)}
	if often() {
		spec.Duration = &metav1.Duration{Duration: time.Second + time.Duration(random.Int64N(int64(20000*time.Hour)))}
	}
	var subject pkix.RDNSequence
	for _, kind := range append(someOf(random, 3, 3, 5, 6, 7, 8, 9, 10, 11, 12, 17, 42), someOf(random, 3, 10, 4)...) {
		subject = append(subject, pkix.RelativeDistinguishedNameSET{{Type: asn1.ObjectIdentifier{2, 5, 4, kind}, Value: string(rune('a' + random.IntN(26)))}})
	}
	template := &x509.CertificateRequest{}
	var err error
	if template.RawSubject, err = asn1.Marshal(subject); err != nil {
		t.Fatal(err)
	}
	extend := func(extension pkix.Extension, err error) {
		if err != nil {
			t.Fatal(err)
		}
		template.ExtraExtensions = append(template.ExtraExtensions, extension)
	}
	if names := (pki.GeneralNames{
		DNSNames: someOf(random, "A.example.com", "*.example.com"), IPAddresses: someOf(random, net.ParseIP("10.0.0.1"), net.ParseIP("fd00::1")),
		UniformResourceIdentifiers: someOf(random, "spiffe://a/b"), RFC822Names: someOf(random, "a@example.com"),
		RegisteredIDs: someOf(random, asn1.ObjectIdentifier{1, 2, 3}),
	}); !names.Empty() {
		extend(pki.MarshalSANs(names, len(subject) > 0))
	}
	if often() {
		extend(pki.MarshalBasicConstraints(spec.IsCA != often(), nil))
	}
	if usage, extended, _ := pki.KeyUsagesForCertificateOrCertificateRequest(spec.Usages, spec.IsCA); usage != 0 && !often() {
		extend(pki.MarshalKeyUsage(usage))
		// cert-manager copies an extended usage that it does not know, such as this one for smart card logon.
		if unknown := someOf(random, asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 311, 20, 2, 2}); len(extended)+len(unknown) > 0 {
			extend(pki.MarshalExtKeyUsage(extended, unknown))
		}
	}
	if often() {
		extend(pkix.Extension{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 311, 25, 2}, Value: asn1.NullBytes}, nil)
	}
	der, err := x509.CreateCertificateRequest(nil, template, key)
	if err != nil {
		t.Fatal(err)
	}
	spec.Request = csr.EncodeRequest(der)
	return &cmapi.CertificateRequest{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "request"}, Spec: spec}
}

func someOf[T any](random *rand.Rand, choices ...T) (chosen []T) {
	for range random.IntN(3) {
		chosen = append(chosen, choices[random.IntN(len(choices))])
	}
	return chosen
}
