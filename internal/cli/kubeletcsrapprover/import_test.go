package kubeletcsrapprover_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/csrgate/csrgate/internal/cli/kubeletcsrapprover"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policy/document"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/test/must"
)

func read(text string) (*kubeletcsrapprover.Config, error) {
	documents, err := document.Parse("values.yaml", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return kubeletcsrapprover.Read(documents)
}

// values are the Helm values of the original.
type values struct {
	Regex          string   `json:"providerRegex"`
	Prefixes       []string `json:"providerIpPrefixes"`
	MaxExpiration  int32    `json:"maxExpirationSeconds"`
	AllowedNames   int      `json:"allowedDnsNames"`
	BypassDNS      bool     `json:"bypassDnsResolution"`
	BypassHostname bool     `json:"bypassHostnameCheck"`
}

// originalApproves follows the list of verifications in the original's README.
func (v values) originalApproves(c *cases.Case) bool {
	node, isNode := strings.CutPrefix(c.Requester.Username, csr.NodePrefix)
	names, ips := c.Request.DNSNames, c.Request.IPAddresses
	outside := func(ip string) bool {
		return len(v.Prefixes) > 0 && !slices.ContainsFunc(v.Prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(netip.MustParseAddr(ip)) })
	}
	ok := c.Signer == csr.ServingSigner && isNode && c.Request.CommonName[0] == c.Requester.Username &&
		(c.ExpirationSeconds == nil || *c.ExpirationSeconds <= v.MaxExpiration) &&
		len(names) <= v.AllowedNames && len(names)+len(ips) > 0 && !slices.ContainsFunc(ips, outside)
	var resolved []string
	for _, name := range names {
		ok = ok && regexp.MustCompile(v.Regex).MatchString(name) && (v.BypassHostname || strings.HasPrefix(name, node))
		ok = ok && (v.BypassDNS || len(c.DNS[name]) > 0 && !slices.ContainsFunc(c.DNS[name], outside))
		resolved = append(resolved, c.DNS[name]...)
	}
	return ok && (v.BypassDNS || len(names) == 0 || !slices.ContainsFunc(ips, func(ip string) bool { return !slices.Contains(resolved, ip) }))
}

// meetsNoStricterCheck tells whether the request is untouched by the differences that the import prints.
func (v values) meetsNoStricterCheck(c *cases.Case) bool {
	node, names := c.Nodes[0].Name, c.Request.DNSNames
	foreign := func(name string) bool { return name != node && !strings.HasPrefix(name, node+".") }
	return c.Requester.Username == csr.NodePrefix+node &&
		(len(v.Prefixes) > 0 || !v.BypassDNS && len(names) > 0 || len(c.Request.IPAddresses) == 0) &&
		(v.BypassHostname && v.Regex != "" || !slices.ContainsFunc(names, foreign))
}

type dice struct{ *rand.Rand }

func one[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some keeps the first choice most of the time, and each other one now and then.
func (d dice) some(choices ...string) (kept []string) {
	for i, choice := range choices {
		if percent := d.IntN(100); i == 0 && percent < 85 || percent < 10 {
			kept = append(kept, choice)
		}
	}
	return kept
}

func (d dice) values() values {
	return values{
		Regex: one(d, "", `^worker-\d+\.example\.com$`, `\.example\.com$`, `^(worker|ip)-`, `^worker-[0-9]+(\.example\.(com|org))?$`, `^db\.`),
		Prefixes: one(d, nil, []string{"10.0.0.0/24"}, []string{"10.0.0.5/16", "fd00::/64"}, []string{"::/0"},
			[]string{"10.0.0.0/8", "192.168.0.0/16"}, []string{"0.0.0.0/0"}),
		MaxExpiration: one[int32](d, 3600, 86400, 31622400), AllowedNames: one(d, 1, 1, 2, 3),
		BypassDNS: d.IntN(2) == 0, BypassHostname: d.IntN(3) == 0,
	}
}

func (d dice) request() *cases.Case {
	node := one(d, "worker-1", "worker-1", "worker-1.example.com")
	allIPs := []string{"10.0.0.11", "10.0.1.11", "192.168.1.1", "fd00::11"}
	names := d.some("worker-1.example.com", "worker-1", "worker-10.example.com", "worker-1.example.org", "ip-10-0-0-11.example.com")
	ips, user := d.some(allIPs...), csr.NodePrefix+node
	c := &cases.Case{
		Name: "random", Signer: csr.ServingSigner, Usages: []string{"digital signature", "server auth"},
		Requester:         csr.User{Username: d.mostly(user, "system:node:worker-2", "bob"), Groups: []string{csr.NodesGroup}},
		Request:           cases.Request{CommonName: cases.Names{user}, Organizations: []string{csr.NodesGroup}, DNSNames: names, IPAddresses: ips},
		ExpirationSeconds: one(d, nil, nil, nil, new(int32(3600)), new(int32(3601)), new(int32(31622401))),
		Nodes:             []cases.Node{{Name: node, Addresses: slices.Concat(names, ips)}},
		DNS:               map[string][]string{},
	}
	for _, name := range names {
		c.DNS[name] = d.some(allIPs...)
	}
	return c
}

func (d dice) mostly(usual string, others ...string) string {
	if d.IntN(10) > 0 {
		return usual
	}
	return one(d, others...)
}

func TestAnImportedPolicyApprovesWhatTheOriginalDoesButForItsStatedDifferences(t *testing.T) {
	const configs, requests = 100, 40
	rule := must.Get(policy.Load(policy.Files{{Name: "imported.rego", Text: string(must.Get(os.ReadFile("files/kubelet_csr_approver.rego")))}}, nil))
	outcomes := map[[2]bool]int{}
	for seed := range uint64(configs) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		v := d.values()
		config := must.Get(read(string(must.Get(json.Marshal(v)))))
		settings := must.Get(document.Parse(policy.SettingsFile, bytes.NewReader(config.Settings())))
		runner := cases.NewRunner(must.Get(rule.Configure(nil, settings...)))
		for range requests {
			c := d.request()
			decision, original := must.Get(runner.Run(t.Context(), c)).Decision, v.originalApproves(c)
			outcomes[[2]bool{original, decision.Approvable}]++
			unexplained := decision.Allowed && !decision.Approvable && len(decision.Awaits) == 0
			if unexplained || decision.Approvable != original && (!original || v.meetsNoStricterCheck(c)) {
				t.Errorf("seed %d: the original approves: %t, the import: %t (%v%v)\nvalues: %+v\nrequest: %+v\nDNS: %v",
					seed, original, decision.Approvable, decision.Violations, decision.Awaits, v, c.Request, c.DNS)
			}
		}
	}
	const often = configs * requests / 10
	if outcomes[[2]bool{true, true}] < often || outcomes[[2]bool{false, false}] < often || outcomes[[2]bool{true, false}] == 0 {
		t.Errorf("the requests are too one-sided to show much: %v", outcomes)
	}
}

func deployment(container string) string {
	return fmt.Sprintf("kind: Deployment\nspec: {template: {spec: {containers: [{name: proxy}, {name: a, image: ghcr.io/postfinance/kubelet-csr-approver, %s}]}}}\n", container)
}

func TestEveryFormOfOneConfigurationGivesTheSameSettings(t *testing.T) {
	const plain = "{providerRegex: '^w-\\d$', providerIpPrefixes: [10.0.0.0/24, 'fd00::/64'], maxExpirationSeconds: 31622400, bypassDnsResolution: true}"
	const env = `env: [{name: PROVIDER_REGEX, value: '^w-\d$'}, {name: PROVIDER_IP_PREFIXES, value: '10.0.0.0/24,fd00::/64'},
  {name: MAX_EXPIRATION_SEC, value: '31622400'}, {name: BYPASS_DNS_RESOLUTION, value: '1'}, {name: ALLOWED_DNS_NAMES, value: ''}]`
	want := string(must.Get(read(plain)).Settings())
	for _, line := range []string{`providerRegex: "^w-\\d$"`, `addressRanges: ["10.0.0.0/24", "fd00::/64"]`, "maxDuration: 31622400s", "enabled: false"} {
		if !strings.Contains(want, line) {
			t.Errorf("want %s in:\n%s", line, want)
		}
	}
	for name, text := range map[string]string{
		"strings, as --set-string gives them": `{providerRegex: "'^w-\\d$'", providerIpPrefixes: "10.0.0.0/24, fd00::/64", maxExpirationSeconds: "31622400",
  bypassDnsResolution: "true", bypassHostnameCheck: "false", allowedDnsNames: 0}`,
		"what helm get values prints": "USER-SUPPLIED VALUES:\nproviderRegex: x\nbypassDnsResolution: false\n" + env,
		"later values":                "{providerRegex: x, providerIpPrefixes: [192.0.2.0/24]}\n---\n" + plain,
		"a subchart's values":         "kubelet-csr-approver: " + plain,
		"a HelmRelease":               "kind: HelmRelease\nspec: {values: " + plain + "}",
		"a Deployment among others":   "kind: ServiceAccount\n---\n" + deployment("args: [-level, '3', -leader-election], "+env),
		"a List":                      "kind: List\nitems:\n- " + strings.ReplaceAll(deployment(env), "\n", "\n  "),
		"flags, which outweigh the env": deployment(`command: [/approver, --bypass-dns-resolution], args: ['--provider-regex=^w-\d$', -max-expiration-sec, '31622400'],
  env: [{name: PROVIDER_REGEX, value: x}, {name: PROVIDER_IP_PREFIXES, value: '10.0.0.0/24,fd00::/64'}]`),
	} {
		t.Run(name, func(t *testing.T) {
			config, err := read(text)
			if err != nil {
				t.Fatal(err)
			}
			if got := string(config.Settings()); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestAConfigurationThatCannotBeKnownIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"replicas: 2":                                                              "found neither",
		"providerRegex: '('":                                                       "the provider regex",
		"providerIpPrefixes: [10.0.0.1]":                                           `"10.0.0.1" is not a CIDR`,
		"providerIpPrefixes: {a: b}":                                               "values.yaml:1: providerIpPrefixes",
		"maxExpirationSeconds: 1d":                                                 `MAX_EXPIRATION_SEC is "1d"`,
		"maxExpirationSeconds: 99999999":                                           "takes only 0 to",
		"providerIpPrefixes: ['::ffff:10.0.0.0/104']":                              "is not a CIDR",
		"spec: {valuesFrom: [], values: {providerRegex: a}}":                       "not in this file",
		"dnsConfig: {nameservers: 10.0.0.2}":                                       "dnsConfig.nameservers: got text",
		deployment("args: [-allowed-dns-names, 2]"):                                "args[1]: got a number, want text",
		deployment("env: [{name: BYPASS_DNS_RESOLUTION, value: true}]"):            "env[0].value: got true or false",
		deployment("args: [-new-check]"):                                           "new-check",
		deployment("args: [-bypass-dns-resolution, 'false']"):                      `"false" is no flag`,
		deployment("args: ['-provider-regex=$(REGEX)']"):                           "$(REGEX)",
		deployment("envFrom: [{configMapRef: {name: a}}]"):                         "envFrom",
		deployment("env: [{name: PROVIDER_REGEX, valueFrom: {secretKeyRef: {}}}]"): "valueFrom",
		deployment("args: []") + "---\n" + deployment("args: []"):                  "more than one",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %q", text, err, want)
		}
	}
}
