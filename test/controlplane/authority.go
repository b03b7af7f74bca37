package controlplane

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/csrgate/csrgate/test/must"
)

// Authority is a self-signed CA.
type Authority struct {
	KeyPair
	CertFile, KeyFile string

	certificate *x509.Certificate
	signer      crypto.Signer
}

// KeyPair is a certificate and its key, in PEM.
type KeyPair struct{ Cert, Key []byte }

// NewAuthority makes a CA and saves it as NAME.crt and NAME.key in dir.
func NewAuthority(dir, name string) (*Authority, error) {
	a := &Authority{CertFile: filepath.Join(dir, name+".crt"), KeyFile: filepath.Join(dir, name+".key"), signer: NewKey()}
	a.certificate = &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	a.KeyPair = a.sign(a.certificate, a.signer)
	return a, a.Write(a.CertFile, a.KeyFile)
}

// Issue returns a certificate that authenticates the user, and serves the IPs and DNS names.
func (a *Authority) Issue(user User, addresses ...string) KeyPair {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: user.Name, Organization: user.Groups},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
	template.IPAddresses, template.DNSNames = splitAddresses(addresses)
	return a.sign(template, NewKey())
}

// Pool returns a pool that trusts this CA alone.
func (a *Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(a.Cert)
	return pool
}

func (a *Authority) sign(template *x509.Certificate, key crypto.Signer) KeyPair {
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(2, 0, 0)
	der := must.Get(x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.signer))
	return KeyPair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), Key: encodeKey(key)}
}

// Write saves the pair.
func (k KeyPair) Write(certFile, keyFile string) error {
	return errors.Join(os.WriteFile(certFile, k.Cert, 0o600), os.WriteFile(keyFile, k.Key, 0o600))
}

// TLS returns the pair as tls.Config takes it.
func (k KeyPair) TLS() []tls.Certificate {
	return []tls.Certificate{must.Get(tls.X509KeyPair(k.Cert, k.Key))}
}

// NewKey returns a P-256 key, as kubelets use.
func NewKey() crypto.Signer { return must.Get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func encodeKey(key crypto.Signer) []byte { return must.Get(keyutil.MarshalPrivateKeyToPEM(key)) }

func splitAddresses(addresses []string) (ips []net.IP, names []string) {
	for _, address := range addresses {
		if ip := net.ParseIP(address); ip != nil {
			ips = append(ips, ip)
		} else {
			names = append(names, address)
		}
	}
	return ips, names
}
