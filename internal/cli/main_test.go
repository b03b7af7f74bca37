package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/csrgate/csrgate/internal/cli"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/test/must"
)

// outcome is what a command did.
type outcome struct {
	t              *testing.T
	status         int
	stdout, stderr string
}

func csrgate(t *testing.T, args ...string) outcome { return piped(t, "", args...) }

func piped(t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	status := cli.Run(t.Context(), append([]string{"csrgate"}, args...), genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &stdout, ErrOut: &stderr})
	return outcome{t, status, stdout.String(), stderr.String()}
}

// printed is both streams, with the padding of tables taken out.
func (o outcome) printed() string { return strings.Join(strings.Fields(o.stdout+o.stderr), " ") }

// want fails the test unless the command exited so and printed all the phrases.
func (o outcome) want(status int, phrases ...string) outcome {
	o.t.Helper()
	if o.status != status {
		o.t.Fatalf("exit status %d, want %d:\n%s%s", o.status, status, o.stdout, o.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(o.printed(), phrase) {
			o.t.Errorf("want %q in:\n%s%s", phrase, o.stdout, o.stderr)
		}
	}
	return o
}

func (o outcome) without(phrase string) outcome {
	o.t.Helper()
	if strings.Contains(o.printed(), phrase) {
		o.t.Errorf("want no %q in:\n%s%s", phrase, o.stdout, o.stderr)
	}
	return o
}

func (o outcome) decisions() (all []gate.Decision) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &all); err != nil {
		o.t.Fatalf("%v in:\n%s%s", err, o.stdout, o.stderr)
	}
	return all
}

// files maps names, with slashes, to their text.
type files map[string]string

func (f files) dir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// rule returns a rule with the id "mine", whose body starts on line 2.
func rule(body string) string { return "package csrgate.rules.mine\n" + body + "\n" }

// savings are the ways in which editors and shells save the same text.
func savings() map[string]func(string) string {
	crlf := func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			return must.Get(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(s)))
		}
	}
	return map[string]func(string) string{
		"as it is":               func(s string) string { return s },
		"with CRLF":              crlf,
		"with a byte order mark": func(s string) string { return "\uFEFF" + s },
		"as PowerShell's UTF-16": utf16(unicode.LittleEndian),
		"as big-endian UTF-16":   utf16(unicode.BigEndian),
		"without a last newline": func(s string) string { return strings.TrimRight(s, "\n") },
	}
}

func clientCase(name, commonName string) *cases.Case {
	return &cases.Case{
		Name: name, Signer: csr.ClientSigner, Requester: csr.User{Username: "bob"}, Usages: []string{"digital signature", "client auth"},
		Request: cases.Request{CommonName: cases.Names{commonName}},
	}
}

// servingCase is worker-1 asking for an IP, in a cluster where it has 10.0.0.11 and worker-2 has 10.0.0.12.
func servingCase(name, ip string) *cases.Case {
	return &cases.Case{
		Name: name, Signer: csr.ServingSigner, Usages: []string{"digital signature", "server auth"},
		Requester: csr.User{Username: "system:node:worker-1", Groups: []string{"system:nodes"}},
		Request:   cases.Request{CommonName: cases.Names{"system:node:worker-1"}, Organizations: []string{"system:nodes"}, IPAddresses: []string{ip}},
		Nodes:     []cases.Node{{Name: "worker-1", Addresses: []string{"10.0.0.11"}}, {Name: "worker-2", Addresses: []string{"10.0.0.12"}}},
	}
}

func stage(c *cases.Case) cases.Prepared {
	return must.Get(cases.NewRunner(must.Get(policy.Load(nil, nil))).Prepare(c))
}

// saved returns a case's CSR as the API server would.
func saved(prepared cases.Prepared) *certificatesv1.CertificateSigningRequest {
	c := &certificatesv1.CertificateSigningRequest{TypeMeta: metav1.TypeMeta{APIVersion: "certificates.k8s.io/v1", Kind: "CertificateSigningRequest"}}
	if err := json.Unmarshal(must.Get(json.Marshal(prepared.Request.CSR)), c); err != nil {
		panic(err)
	}
	return c
}

// objectsOf returns a case's CSR, and then its Nodes, as JSON.
func objectsOf(c *cases.Case) []string {
	prepared := stage(c)
	objects := []string{asJSON(saved(prepared))}
	for _, object := range prepared.Objects {
		objects = append(objects, string(object))
	}
	return objects
}

func asJSON[T any](value T) string { return string(must.Get(json.Marshal(value))) }

func asYAML(object string) string { return string(must.Get(yaml.JSONToYAML([]byte(object)))) }

func asList(objects ...string) string {
	return `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(objects, ",\n") + "]}\n"
}
