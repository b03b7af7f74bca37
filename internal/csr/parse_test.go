package csr_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cert-manager/cert-manager/pkg/util/pki"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/csr/address"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/test/must"
)

func objectWith(request []byte) *csr.Object {
	return &csr.Object{Spec: csr.Spec{SignerName: csr.ClientSigner, Request: request}}
}

func described(r cases.Request) []byte { return must.Get(cases.Keys{}.Sign(r)) }

// crafted signs what a case cannot describe.
func crafted(template x509.CertificateRequest) []byte {
	return csr.EncodeRequest(must.Get(x509.CreateCertificateRequest(nil, &template, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))))
}

func extended(extensions ...pkix.Extension) []byte {
	return crafted(x509.CertificateRequest{ExtraExtensions: extensions})
}

func namedBy(value any) []byte {
	return crafted(x509.CertificateRequest{Subject: pkix.Name{ExtraNames: []pkix.AttributeTypeAndValue{{Type: pki.OIDConstants.CommonName, Value: value}}}})
}

func numbered(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("n", i))
	}
	return names
}

type reading struct {
	name    string
	request []byte
	want    csr.Parsed
}

func readings() []reading {
	return []reading{{
		"the last common name counts, and all are kept",
		described(cases.Request{CommonName: cases.Names{"a", "b"}, Organizations: []string{"o2", "o1"}, OrganizationalUnits: []string{"u"}}),
		csr.Parsed{CommonName: "b", CommonNames: []string{"a", "b"}, Organizations: []string{"o2", "o1"}, OrganizationalUnits: []string{"u"}},
	}, {
		"a common name in UTF-16 is read as Kubernetes reads it",
		namedBy(asn1.RawValue{Tag: asn1.TagBMPString, Bytes: []byte("\x00h\x00i")}),
		csr.Parsed{CommonName: "hi", CommonNames: []string{"hi"}},
	}, {
		"addresses are canonical",
		described(cases.Request{DNSNames: []string{"A.Example.com."}, IPAddresses: []string{"FD00:0::1"}}),
		csr.Parsed{DNSNames: []string{"a.example.com"}, IPAddresses: []string{"fd00::1"}},
	}, {
		"IPv4 in sixteen bytes is IPv4",
		extended(pkix.Extension{Id: asn1.ObjectIdentifier{2, 5, 29, 17}, Value: must.Get(asn1.Marshal([]asn1.RawValue{
			{Class: asn1.ClassContextSpecific, Tag: 7, Bytes: net.IPv4(127, 0, 0, 1)},
		}))}),
		csr.Parsed{IPAddresses: []string{"127.0.0.1"}},
	}, {
		"SANs that Go's parser passes over are seen",
		extended(must.Get(pki.MarshalSANs(pki.GeneralNames{
			UniformResourceIdentifiers: []string{"spiffe://a/b"},
			RFC822Names:                []string{"a@example.com"},
			OtherNames:                 []pki.OtherName{{TypeID: asn1.ObjectIdentifier{1, 2, 3}, Value: asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: asn1.NullBytes}}},
			DirectoryNames:             []pkix.RDNSequence{pkix.Name{CommonName: "d"}.ToRDNSequence()},
			RegisteredIDs:              []asn1.ObjectIdentifier{{1, 2, 4}},
		}, false))),
		csr.Parsed{
			URIs: []string{"spiffe://a/b"}, EmailAddresses: []string{"a@example.com"},
			OtherNames: []string{"otherName:1.2.3", "directoryName:CN=d", "registeredID:1.2.4"},
		},
	}, {
		"a CA is seen in both extensions",
		extended(must.Get(pki.MarshalBasicConstraints(true, nil)), must.Get(pki.MarshalKeyUsage(x509.KeyUsageCertSign|x509.KeyUsageCRLSign))),
		csr.Parsed{IsCA: true, KeyUsages: []string{"cert sign", "crl sign"}},
	}, {
		"constraints that ask for no CA give none",
		extended(must.Get(pki.MarshalBasicConstraints(false, nil))),
		csr.Parsed{},
	}, {
		"the first block counts, whatever text is around it",
		slices.Concat([]byte("Subject: CN=other\n"), namedBy("first"), []byte("more\n"), namedBy("second")),
		csr.Parsed{CommonName: "first", CommonNames: []string{"first"}},
	}, {
		"Windows line ends change nothing",
		[]byte(strings.ReplaceAll(string(namedBy("a")), "\n", "\r\n")),
		csr.Parsed{CommonName: "a", CommonNames: []string{"a"}},
	}, {
		"a request at the limits is read",
		described(cases.Request{DNSNames: numbered(csr.MaxSANs), Organizations: numbered(csr.MaxSubjectParts)}),
		csr.Parsed{DNSNames: numbered(csr.MaxSANs), Organizations: numbered(csr.MaxSubjectParts)},
	}}
}

func TestWhatARequestAsksFor(t *testing.T) {
	for _, c := range readings() {
		t.Run(c.name, func(t *testing.T) {
			got, err := csr.Parse(objectWith(c.request))
			if err != nil {
				t.Fatal(err)
			}
			got.Object, got.DER, got.KeyAlgorithm, got.KeyBits = csr.Object{}, nil, "", 0
			if fmt.Sprintf("%#v", *got) != fmt.Sprintf("%#v", c.want) {
				t.Errorf("got  %+v\nwant %+v", *got, c.want)
			}
		})
	}
}

func TestKeysAreDescribed(t *testing.T) {
	block, _ := pem.Decode(namedBy("a"))
	const ed25519ID, ed448ID = "\x06\x03\x2b\x65\x70", "\x06\x03\x2b\x65\x71"
	for want, request := range map[string][]byte{
		"ECDSA 224":   described(cases.Request{Key: "p224"}),
		"ECDSA 521":   described(cases.Request{Key: "p521"}),
		"RSA 1024":    described(cases.Request{Key: "rsa1024"}),
		"Ed25519 256": described(cases.Request{Key: "ed25519"}),
		"unknown 0":   csr.EncodeRequest([]byte(strings.ReplaceAll(string(block.Bytes), ed25519ID, ed448ID))),
	} {
		facts := must.Get(csr.Parse(objectWith(request)))
		if got := fmt.Sprint(facts.KeyAlgorithm, " ", facts.KeyBits); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnUnreadableCSRIsAnErrorThatNamesTheCause(t *testing.T) {
	request := func(r []byte) func(*csr.Object) { return func(o *csr.Object) { o.Spec.Request = r } }
	tooMany := map[string]string{}
	for _, key := range numbered(csr.MaxEntries + 1) {
		tooMany[key] = ""
	}
	for _, c := range []struct {
		name  string
		spoil func(*csr.Object)
		want  string
	}{
		{"no signer", func(o *csr.Object) { o.Spec.SignerName = "" }, "spec.signerName"},
		{"no request", request(nil), "PEM block"},
		{"another block comes first", request(append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE"}), namedBy("a")...)), "PEM block"},
		{"no PKCS#10", request(csr.EncodeRequest([]byte("text"))), "not a valid PKCS#10"},
		{"a subject part that rules could not see", request(namedBy(asn1.RawValue{Tag: 28, Bytes: []byte("\x00\x00\x00a")})), "2.5.4.3"},
		{"broken constraints", request(extended(pkix.Extension{Id: pki.OIDExtensionBasicConstraints, Value: []byte{1}})), "2.5.29.19"},
		{"a broken key usage", request(extended(pkix.Extension{Id: pki.OIDExtensionKeyUsage, Value: []byte{1}})), "2.5.29.15"},
		{"constraints given twice", request(extended(must.Get(pki.MarshalBasicConstraints(true, nil)), must.Get(pki.MarshalBasicConstraints(false, nil)))), "duplicate"},
		{"too many bytes", request(append(namedBy("a"), make([]byte, csr.MaxRequestBytes)...)), "limit of 131072"},
		{"too many SANs", request(described(cases.Request{DNSNames: numbered(csr.MaxSANs), EmailAddresses: []string{"a@b"}})), "257 SANs, over the limit of 256"},
		{"too many subject parts", request(described(cases.Request{Organizations: numbered(csr.MaxSubjectParts + 1)})), "65 subject parts, over the limit of 64"},
		{"too many usages", func(o *csr.Object) { o.Spec.Usages = numbered(csr.MaxEntries + 1) }, "257 usages"},
		{"too many labels", func(o *csr.Object) { o.Metadata.Labels = tooMany }, "257 labels"},
		{"too many annotations", func(o *csr.Object) { o.Metadata.Annotations = tooMany }, "257 annotations"},
	} {
		t.Run(c.name, func(t *testing.T) {
			object := objectWith(namedBy("a"))
			c.spoil(object)
			if _, err := csr.Parse(object); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}
}

func TestTheDurationIsTheOneThatTheSignerWillRead(t *testing.T) {
	const issuer, clusterIssuer = "issuers.cert-manager.io/ns.a", "clusterissuers.cert-manager.io/a"
	for _, c := range []struct {
		name, signer, annotation string
		seconds                  *int32
		want                     string
	}{
		{"none is stated", issuer, "", nil, "none"},
		{"the spec states one", issuer, "", new(int32(600)), "600"},
		{"the annotation wins for an issuer", issuer, "1h", new(int32(600)), "3600"},
		{"a fraction is rounded up", clusterIssuer, "1h1ms", nil, "3601"},
		{"zero leaves it to the issuer", issuer, "0s", new(int32(600)), "none"},
		{"so does what rounds to zero", issuer, "999ms", nil, "none"},
		{"so does less than zero", issuer, "-1h", nil, "none"},
		{"a built-in signer ignores the annotation", csr.ClientSigner, "1h", nil, "none"},
		{"so does a signer with a similar name", "issuers.cert-manager.io.example.com/a", "soon", new(int32(600)), "600"},
		{"a broken annotation is an error", issuer, "30d", new(int32(600)), "error"},
	} {
		t.Run(c.name, func(t *testing.T) {
			object := objectWith(namedBy("a"))
			object.Spec.SignerName, object.Spec.ExpirationSeconds = c.signer, c.seconds
			if c.annotation != "" {
				object.Metadata.Annotations = map[string]string{"experimental.cert-manager.io/request-duration": c.annotation}
			}
			got := "none"
			if facts, err := csr.Parse(object); err != nil {
				got = "error"
			} else if facts.DurationSeconds != nil {
				got = fmt.Sprint(*facts.DurationSeconds)
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestFactsKeepNoKeyPastedBesideTheRequestAndLeaveTheCSRAlone(t *testing.T) {
	const secret = "-----BEGIN PRIVATE KEY-----\nc2VjcmV0\n-----END PRIVATE KEY-----\n"
	object := objectWith(append(namedBy("a"), secret...))
	object.Metadata.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: secret, "team": "a"}
	facts := must.Get(csr.Parse(object))
	if !reflect.DeepEqual(facts.Object.Metadata.Annotations, map[string]string{"team": "a"}) || facts.Object.Spec.Request != nil {
		t.Errorf("the facts hold %+v", facts.Object)
	}
	if !slices.Equal(csr.EncodeRequest(facts.DER), namedBy("a")) {
		t.Error("DER is not the request alone")
	}
	if len(object.Metadata.Annotations) != 2 || object.Spec.Request == nil {
		t.Errorf("the CSR, which a cache may share, became %+v", object)
	}
}

func TestStateOf(t *testing.T) {
	type conditions = []certificatesv1.CertificateSigningRequestCondition
	for want, status := range map[csr.State]certificatesv1.CertificateSigningRequestStatus{
		csr.Pending:  {Conditions: conditions{{Type: "Reviewed"}}},
		csr.Approved: {Conditions: conditions{{Type: "Approved"}}},
		csr.Issued:   {Conditions: conditions{{Type: "Approved"}}, Certificate: []byte("a")},
		csr.Failed:   {Conditions: conditions{{Type: "Approved"}, {Type: "Failed"}}},
		csr.Denied:   {Conditions: conditions{{Type: "Denied"}}},
	} {
		if got := csr.StateOf(&certificatesv1.CertificateSigningRequest{Status: status}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// Kubernetes signs what Go's parser reads, so rules must see all of that.
func FuzzFactsHoldWhatKubernetesWouldSign(f *testing.F) {
	for _, c := range readings() {
		block, _ := pem.Decode(c.request)
		f.Add(block.Bytes)
	}
	f.Fuzz(func(t *testing.T, der []byte) {
		facts, err := csr.Parse(objectWith(csr.EncodeRequest(der)))
		if err != nil {
			return
		}
		signed, err := x509.ParseCertificateRequest(der)
		if err != nil {
			t.Fatalf("read a request that Kubernetes would not: %v", err)
		}
		if facts.CommonName != signed.Subject.CommonName || !slices.Equal(facts.Organizations, signed.Subject.Organization) {
			t.Errorf("got %q in %q, want %v", facts.CommonName, facts.Organizations, signed.Subject)
		}
		if facts.CommonName != "" && !slices.Contains(facts.CommonNames, facts.CommonName) {
			t.Errorf("%q is not among %q", facts.CommonName, facts.CommonNames)
		}
		addresses := signed.DNSNames
		for _, ip := range signed.IPAddresses {
			addresses = append(addresses, ip.String())
		}
		for _, a := range addresses {
			if !slices.Contains(facts.Addresses(), address.Canonical(a)) {
				t.Errorf("%q is not among %q", a, facts.Addresses())
			}
		}
		if len(facts.URIs) < len(signed.URIs) || len(facts.EmailAddresses) < len(signed.EmailAddresses) {
			t.Errorf("got %q and %q, want %q and %q", facts.URIs, facts.EmailAddresses, signed.URIs, signed.EmailAddresses)
		}
	})
}
