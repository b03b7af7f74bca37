package approverpolicy_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/csrgate/csrgate/internal/cli/approverpolicy"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policy/document"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/test/must"
)

// world is a cluster's policies and bindings. If it is lossless, it has only what the import can convert.
type world struct {
	*rand.Rand
	lossless bool
	policies []*modelPolicy
	bindings []*modelBinding
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

// rarely returns the zero value most of the time.
func rarely[T any](w *world, choices ...T) (none T) {
	if w.IntN(4) > 0 {
		return none
	}
	return pick(w, choices...)
}

func (w *world) attribute(exact []string, lossy ...string) *modelAttribute {
	if w.IntN(5) == 0 {
		return nil
	}
	a := &modelAttribute{Values: []string{pick(w, exact...), pick(w, exact...)}, Required: w.IntN(10) == 0}
	if !w.lossless && len(lossy) > 0 {
		a.Values[0] = pick(w, lossy...)
	}
	if !w.lossless && w.IntN(8) == 0 {
		a.Validations = []modelValidation{{"false"}}
	}
	return a
}

func (w *world) policy() *modelPolicy {
	p := &modelPolicy{}
	a, c, s := &p.Allowed, &p.Constraints, &p.Selector
	if a.CommonName = w.attribute([]string{"*", "web", "{user}", `w\eb`, "*.example.com"}); a.CommonName != nil {
		a.CommonName.Value, a.CommonName.Values = a.CommonName.Values[0], nil
	}
	a.DNSNames = w.attribute([]string{"*", "*.example.com", "a.example.com", "a*", "*.*.example.com"}, "A.example.com", "a.example.com.", "{namespace}.example.com", "*.")
	a.IPAddresses = w.attribute([]string{"*", "10.1.*", "10.*.*.*", "10.1.0.1", "fd00::1"}, "10.0.0.0/8", "10.*.0.1", "10.1*", "FD00::1", "010.1.0.1", "::ffff:10.1.0.1", "*.*")
	a.URIs = w.attribute([]string{"*", "spiffe://example.com/*", "spiffe://example.com/{namespace}"})
	a.Subject.Organizations = w.attribute([]string{"*", "a", "{user}"})
	a.IsCA, a.Usages = rarely(w, true), pick(w, nil, []string{"server auth"}, []string{"server auth", "digital signature", "key encipherment"})
	c.MinDuration, c.MaxDuration = rarely(w, "1h", "0s"), rarely(w, "24h", "2160h")
	c.PrivateKey.Algorithm, c.PrivateKey.MinSize, c.PrivateKey.MaxSize = rarely(w, "RSA", "ECDSA"), rarely(w, new(0), new(384)), rarely(w, new(384), new(4096))
	s.IssuerRef.Name, s.IssuerRef.Kind, s.IssuerRef.Group = rarely(w, "ca", "c*", "*a", "*"), rarely(w, "Issuer", "ClusterIssuer", "*Issuer", "Cluster*"), "cert-manager.io"
	if w.IntN(6) == 0 {
		s.IssuerRef.Kind, s.IssuerRef.Group = "StepIssuer", "example.com"
	} else if !w.lossless {
		s.IssuerRef.Group, p.Plugins = pick(w, "", "*", "*.com", "cert-manager.io"), rarely(w, map[string]struct{}{"other": {}})
	}
	s.Namespace.MatchNames, s.Namespace.MatchLabels = rarely(w, []string{"team-*"}, []string{"ops", "team-a"}), rarely(w, map[string]string{"tier": "prod"}, map[string]string{"tier": ""})
	return p
}

func (w *world) binding() *modelBinding {
	subject := func() rbacv1.Subject {
		return pick(w, rbacv1.Subject{Kind: "User", Name: "ann"}, rbacv1.Subject{Kind: "User", Name: "*"}, rbacv1.Subject{Kind: "User", Name: "{user}"},
			rbacv1.Subject{Kind: "Group", Name: "devs"}, rbacv1.Subject{Kind: "Group", Name: "ann"}, rbacv1.Subject{Kind: "ServiceAccount", Namespace: "ops", Name: "cm"})
	}
	return &modelBinding{namespace: pick(w, "", "", "team-a", "team-b", "ops"), subjects: []rbacv1.Subject{subject(), subject()}, rule: rbacv1.PolicyRule{
		Verbs: []string{pick(w, "use", "use", "use", "*", "get")}, APIGroups: []string{pick(w, "policy.cert-manager.io", "policy.cert-manager.io", "*", "cert-manager.io")},
		Resources: []string{pick(w, "certificaterequestpolicies", "*")}, ResourceNames: rarely(w, []string{"p0"}, []string{"p1", "p2"}, []string{"*"}),
	}}
}

func (w *world) request() *modelRequest {
	r := &modelRequest{issuerName: pick(w, "ca", "ca", "cb", "team-a.ca"), issuerKind: pick(w, "Issuer", "ClusterIssuer"), issuerGroup: "cert-manager.io"}
	if w.IntN(6) == 0 {
		r.issuerKind, r.issuerGroup = "StepIssuer", "example.com"
	}
	r.Namespace = &cases.Namespace{Name: pick(w, "team-a", "team-b", "ops"), Labels: pick(w, nil, map[string]string{"tier": "prod"}, map[string]string{"tier": ""})}
	r.Requester = csr.User{Username: pick(w, "ann", "bob", "system:serviceaccount:ops:cm"), Groups: pick(w, nil, []string{"devs"})}
	r.Request = cases.Request{
		CommonName:  rarely(w, cases.Names{"web"}, cases.Names{"ann"}, cases.Names{`w\eb`}, cases.Names{"*.example.com"}, cases.Names{"web", "other"}),
		DNSNames:    pick(w, nil, []string{"a.example.com"}, []string{"a.b.example.com"}, []string{"*.example.com"}, []string{"team-a.example.com"}, []string{"a.example.com", "b.org"}),
		IPAddresses: rarely(w, []string{"10.1.0.1"}, []string{"10.2.3.4"}, []string{"110.1.0.1"}, []string{"fd00::1"}),
		URIs:        rarely(w, []string{"spiffe://example.com/team-a"}, []string{"spiffe://example.org/a"}), Organizations: rarely(w, []string{"a"}, []string{"ann"}),
		Countries: rarely(w, nil, nil, []string{"NZ"}), IsCA: rarely(w, true, false), Key: pick(w, "p256", "p384", "rsa2048", "ed25519"),
	}
	r.Usages = rarely(w, []string{"server auth"}, []string{"digital signature"}, []string{"server auth", "key encipherment"}, []string{"client auth"})
	r.Duration = pick(w, "", "1h", "24h", "24h", "59m59.5s", "24h0m0.5s")
	return r
}

func (w *world) approves(r *modelRequest) bool {
	for i, p := range w.policies {
		bound := slices.ContainsFunc(w.bindings, func(b *modelBinding) bool { return b.letsUse(fmt.Sprint("p", i), r) })
		if bound && p.selects(r) && p.allows(r) {
			return true
		}
	}
	return false
}

func (w *world) manifest(t *testing.T) string {
	var out strings.Builder
	for i, p := range w.policies {
		fmt.Fprintf(&out, "---\n{apiVersion: policy.cert-manager.io/v1alpha1, kind: CertificateRequestPolicy, metadata: {name: p%d}, spec: %s}\n", i, must.Succeed(json.Marshal(p))(t))
	}
	for i, b := range w.bindings {
		kind := "Role"
		if b.namespace == "" {
			kind = "ClusterRole"
		}
		start := fmt.Sprintf("---\n{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: b%d, namespace: %q}, kind: %s", i, b.namespace, kind)
		fmt.Fprintf(&out, "%s, rules: [%s]}\n", start, must.Succeed(json.Marshal(b.rule))(t))
		fmt.Fprintf(&out, "%sBinding, roleRef: {kind: %s, name: b%d}, subjects: %s}\n", start, kind, i, must.Succeed(json.Marshal(b.subjects))(t))
	}
	return out.String()
}

func TestAnImportAllowsNoMoreThanTheOriginalAndNoLessUnlessItSaysSo(t *testing.T) {
	const worlds, requests = 20, 300
	approved, keys := 0, cases.Keys{}
	for seed := range uint64(worlds) {
		w := &world{Rand: rand.New(rand.NewPCG(16, seed)), lossless: seed%2 == 0}
		for range 3 {
			w.policies, w.bindings = append(w.policies, w.policy()), append(w.bindings, w.binding(), w.binding())
		}
		source := w.manifest(t)
		imported, err := approverpolicy.Import(t.Context(), must.Succeed(document.Parse("source", strings.NewReader(source)))(t))
		if err != nil && !w.lossless && strings.HasPrefix(err.Error(), "no policy can be converted") {
			continue
		}
		var files policy.Files
		for _, file := range must.Succeed(imported, err)(t).Files[:2] {
			files = append(files, policy.File{Name: file.Name, Text: string(file.Content)})
		}
		runner := cases.NewRunner(must.Succeed(policy.Load(files, nil))(t))
		for _, c := range must.Succeed(cases.Read("cases.yaml", bytes.NewReader(imported.Files[2].Content)))(t) {
			if result := must.Succeed(runner.Run(t.Context(), &c))(t); len(result.Mismatches) > 0 {
				t.Errorf("seed %d: the case %q fails: %q", seed, c.Name, result.Mismatches)
			}
		}
		for range requests {
			r := w.request()
			// The runner gets a key that is quick to make, and the request is then signed with one that all seeds share.
			c := r.Case
			c.Signer, c.Request.Key = csr.ClusterIssuerPrefix+"any", "ed25519"
			prepared := must.Succeed(runner.Prepare(&c))(t)
			spec, issuer := &prepared.Request.CSR.Spec, csr.IssuerRef{Name: r.issuerName, Kind: r.issuerKind, Group: r.issuerGroup}
			spec.Request, spec.IssuerRef, spec.SignerName = must.Succeed(keys.Sign(r.Request))(t), &issuer, issuer.Signer(r.Namespace.Name, issuer.UsualResource())
			d, want := prepared.Gate.Decide(t.Context(), prepared.Policy, prepared.Request), w.approves(r)
			if d.Allowed != d.Approvable || d.Allowed && !want || w.lossless && d.Allowed != want {
				t.Fatalf("seed %d: allowed %v and approvable %v, but the original approves: %v\n%v\n%s at %+v\n%s\n%s",
					seed, d.Allowed, d.Approvable, want, d.Violations, must.Succeed(json.Marshal(&r.Case))(t), issuer, source, imported.Files[0].Content)
			}
			if !d.Allowed {
				continue
			}
			approved++
			// The original approves no CSR, though one can name the same signer.
			prepared.Request.CSR.Metadata.Namespace, spec.IssuerRef = "", nil
			if prepared.Gate.Decide(t.Context(), prepared.Policy, prepared.Request).Approvable {
				t.Fatalf("seed %d: a CSR is approvable under\n%s", seed, imported.Files[0].Content)
			}
		}
	}
	if t.Logf("%d requests were approved", approved); approved < worlds*requests/50 {
		t.Error("that is too few to show much")
	}
}
