package policy_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/test/must"
)

var builtIn = sync.OnceValues(func() (*policy.Program, error) { return policy.Compile(nil, policy.Debug{}) })

// mine is a policy with the rule "mine", whose body starts on line 2.
func mine(body string) policy.Files {
	return policy.Files{{Name: "mine.rego", Text: "package csrgate.rules.mine\n" + body}}
}

func load(t *testing.T, files policy.Files) *policy.Policy {
	t.Helper()
	p, err := policy.Load(files, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// denials runs the denying rules of a signer on a whole input.
func denials(t *testing.T, p *policy.Policy, signer string, input *ast.Term) []policy.Result {
	t.Helper()
	return p.Plan(signer).Evaluate(t.Context(), policy.Deny, inputOf(p, input))
}

func inputOf(p *policy.Policy, whole *ast.Term) *policy.Input {
	return p.NewInput(func(path string) *ast.Term { return whole.Get(ast.StringTerm(path)) })
}

func wantError(t *testing.T, err error, place, cause string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error at %s with %q", err, place, cause)
	}
}

func ids(rules []*policy.Rule) (ids []string) {
	for _, rule := range rules {
		ids = append(ids, rule.ID)
	}
	slices.Sort(ids)
	return ids
}

func TestAFaultyRuleIsAnErrorThatNamesItsLine(t *testing.T) {
	const deny = `deny contains "no" if `
	for _, c := range []struct{ name, body, line, want string }{
		{"a syntax error", "\ndeny contains if {", "3", "unexpected"},
		{"a misspelt field", deny + `input.request.comonName == "a"`, "2", `did you mean "commonName"?`},
		{"one in a function", deny + "f(1)\nf(_) if input.requester.usename", "3", `did you mean "username"?`},
		{"one of a function's argument", deny + "{ f(input.requester); f(input.approver) }\nf(user) if g(user)\ng(user) if user.usename", "4", `did you mean "username"?`},
		{"one after else", deny + "x\nx if { input.name == \"\" } else if {\ninput.singer }", "4", `did you mean "signer"?`},
		{"one in every", deny + "every r in input.node.records {\nr.sorce == 1 }", "3", `did you mean "source"?`},
		{"one in object.get", deny + `object.get(input.request, "isCa", false)`, "2", `did you mean "isCA"?`},
		{"one on object.get's path", deny + `object.get(input, ["node", "object", "redy"], false)`, "2", `did you mean "ready"?`},
		{"one behind an import", "import input.request as r\n" + deny + "f(1)\nf(_) if r.dnsName", "4", `did you mean "dnsNames"?`},
		{"one under not", deny + "not input.node.objet", "2", `did you mean "object"?`},
		{"a loop over text", deny + `{ some part in input.request.commonName; part == "a" }`, "2", "input.request.commonName is of type string, so it has no elements"},
		{"a list used as a set", deny + `input.requester.groups["ops"]`, "2", "write `VALUE in input.requester.groups`"},
		{"a number that equals text", deny + `input.durationSeconds == "600"`, "2", "the types number and string never match: write a number without quotes"},
		{"a misspelt setting", deny + "data.settings.nodes.domain", "2", `did you mean "domains"?`},
		{"a misspelt helper", deny + "data.csrgate.common.controlplane", "2", "does not exist"},
		{"data that nobody loads", deny + "data.teams[input.name]", "2", "data.settings.custom"},
		{"no output", "denied contains \"no\" if true", "1", "has no output"},
		{"a boolean output", "\ndeny if input.request.isCA", "3", "want a set of strings"},
		{"an object, as older Rego wrote it", `deny[m] if m := "no"`, "2", "want a set of strings"},
		{"a list", `approve := ["yes"]`, "2", "want a set of strings"},
		{"a set of numbers", "deny contains 1", "2", "want a set of strings"},
		{"a set of objects", `deny contains {"msg": "no"}`, "2", "want a set of strings"},
		{"a function", `deny(x) := {x}`, "2", "want a set of strings"},
		{"an output deeper down", deny + "true\nmore." + deny + "true", "3", "would never be asked"},
		{"recursion", deny + "a\na if b\nb if a", "", "recursive"},
		{"the network", deny + `http.send({"method": "get", "url": "http://localhost"})`, "2", "http.send is not available"},
		{"DNS", deny + `net.lookup_ip_addr("localhost")`, "2", "not available"},
		{"the clock", deny + "time.now_ns() > 0", "2", "input.now"},
		{"the clock, through a token's expiry", deny + `io.jwt.decode_verify("a", {})`, "2", "not available"},
		{"the clock, through a certificate's expiry", deny + `crypto.x509.parse_and_verify_certificates("a")`, "2", "not available"},
		{"chance", deny + `rand.intn("a", 2) == 0`, "2", "not available"},
		{"the environment", deny + "opa.runtime().env", "2", "not available"},
		{"files, through a schema", deny + `json.match_schema({}, {})`, "2", "not available"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := policy.Load(mine(c.body), nil)
			wantError(t, err, "mine.rego:"+c.line, c.want)
		})
	}
}

func TestAFaultyPackageIsAnErrorThatNamesItsFile(t *testing.T) {
	const deny = "\ndeny contains \"no\" if true"
	metadata := func(custom string) string {
		return "# METADATA\n# custom: " + custom + "\npackage csrgate.rules.mine" + deny
	}
	for _, c := range []struct{ name, text, want string }{
		{"it extends a built-in rule", "package csrgate.rules.node_takeover\n_may_rejoin := true", "collides"},
		{"it extends the helpers", "package csrgate.common\ncontrol_plane := true", "collides"},
		{"it reaches into them from above", "package csrgate\ncommon.control_plane := true", "collides"},
		{"it reaches into them by a variable", "package csrgate\nrules[id]._may_rejoin := true if some id in [\"node_takeover\"]", "collides"},
		{"it makes settings", "package settings.custom\na := 1", "collides"},
		{"it takes a built-in id from deeper down", "package csrgate.rules.team.no_ca" + deny, `"no-ca" is taken`},
		{"it takes the id of faults", "package csrgate.rules.error" + deny, `"error" is taken`},
		{"it stands outside csrgate.rules", "package csrgate.rule.mine" + deny, "would never be asked"},
		{"it has no id", "package csrgate.rules" + deny, "would never be asked"},
		{"its signers are no list", metadata("{signers: example.com/a}"), "must list"},
		{"a signer is misspelt", metadata("{signers: [kubernetes.io/kubelet-servng]}"), `did you mean "kubernetes.io/kubelet-serving"?`},
		{"the key signers is misspelt", metadata("{signer: [example.com/a]}"), `did you mean "signers"?`},
		{"its default is no state", metadata("{default: audit}"), "custom.default"},
		{"its signers stand above a definition", "package csrgate.rules.mine\n# METADATA\n# custom: {signers: [example.com/a]}" + deny, "above the package"},
		{"it is too large", "package a\n#" + strings.Repeat("a", policy.MaxRegoBytes), "over the limit"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := policy.Load(policy.Files{{Name: "mine.rego", Text: c.text}}, nil)
			wantError(t, err, "mine.rego", c.want)
		})
	}
}

func TestSoundRegoIsNotMistakenForASlip(t *testing.T) {
	load(t, append(mine(`import data.lib
deny contains "a" if input.labels.team == data.settings.custom.teams[_].name
deny contains "b" if object.get(input.requester.extra, "scopes", []) == []
deny contains "c" if every record in input.node.records { record.addresses[0] != "" }
deny contains "d" if lib.name(input.requester) == lib.name(input.request)
deny contains "e" if lib.owner(input.requester) == lib.owner(data.settings.custom)`),
		policy.File{Name: "lib.rego", Text: "package lib\nname(x) := x.username\nname(x) := x.commonName\nowner(x) := x.owner"},
		policy.File{Name: "mine_test.rego", Text: "tests take no part in decisions"}))
}

func TestTheBuiltInRulesMeetTheirSigners(t *testing.T) {
	const all = "approver-allowed dns-syntax key-strength max-duration no-ca revoked "
	p := load(t, nil)
	for signer, want := range map[string][2]string{
		"example.com/a":      {all, ""},
		csr.ClientSigner:     {all + "usages reserved-identity admin-identity", ""},
		csr.NodeClientSigner: {all + "usages node-subject node-requester node-takeover node-token", "node-token recorded-node"},
		csr.ServingSigner: {
			all + "usages node-subject node-requester node-known serving-addresses address-conflict reserved-address address-range",
			"recorded-node node-in-range dns-record serving-renewal",
		},
	} {
		plan := p.Plan(signer)
		for i, got := range [][]string{ids(plan.Denying), ids(plan.Approving)} {
			if !slices.Equal(got, slices.Sorted(strings.FieldsSeq(want[i]))) {
				t.Errorf("%s meets %q, want %s", signer, got, want[i])
			}
		}
	}
}

// What a rule reads decides which faults stop it, what is read again live, and what a look back counts.
func TestWhatRulesRead(t *testing.T) {
	const node, now = policy.NodeFacts, policy.TimeFact
	want := map[string]policy.Dependencies{
		"address-conflict": node | now, "dns-syntax": 0, "address-range": 0, "admin-identity": policy.AdminFact, "approver-allowed": policy.ApproverFact,
		"key-strength": 0, "max-duration": 0, "no-ca": policy.NamespaceFacts, "granted": policy.NamespaceFacts, "node-in-range": node, "node-known": node, "node-listed": node,
		"node-requester": 0, "node-subject": 0, "node-takeover": node | now, "recorded-node": node | now,
		"reserved-address": node | policy.ClusterFacts, "reserved-identity": 0, "self-approval": policy.ApproverFact,
		"node-token": node, "dns-record": node | policy.DNSFact, "serving-addresses": node, "serving-renewal": node | policy.ServedFact, "signer-known": 0, "usages": 0,
		"revoked": policy.RevocationFact,

		"in-else": now, "in-a-function": policy.AdminFact, "by-a-rule": node,
		"the-whole": policy.ApproverFact | now | node | policy.ClusterFacts | policy.AdminFact | policy.ServedFact | policy.DNSFact | policy.NamespaceFacts | policy.RevocationFact,
	}
	var files policy.Files
	for name, body := range map[string]string{
		"in_else":       "x\nx if { input.name == \"\" } else if { input.now > 0 }",
		"in_a_function": "f(1)\nf(_) if input.admin",
		"by_a_rule":     "count(data.csrgate.rules.node_known.deny) > 0",
		"the_whole":     `contains(json.marshal(input), "a")`,
	} {
		files = append(files, policy.File{Name: name + ".rego", Text: "package csrgate.rules." + name + "\ndeny contains \"no\" if " + body})
	}
	got := map[string]policy.Dependencies{}
	for _, rule := range load(t, files).Rules() {
		got[rule.ID] = rule.Reads
	}
	if !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestARuleThatFailsGivesAnErrorAndLeavesTheOthersStanding(t *testing.T) {
	const loop = "deny contains \"no\" if {\nr := numbers.range(1, 2000); some a in r; some b in r; some c in r; a + b + c < 0 }"
	input := ast.MustParseTerm(`{"name": "a", "request": {"isCA": true}}`)
	for _, c := range []struct{ name, body, want string }{
		{"a built-in function fails, even under not", "deny contains \"no\" if {\nnot to_number(input.name) }", "mine.rego:3: to_number"},
		{"a value has two definitions", "deny contains x\nx := \"a\"\nx := \"b\" if input.name", "conflicting values"},
		{"the output turns out to be no set", `deny := json.unmarshal("[]")`, "deny is a array"},
		{"a message turns out to be no text", `deny contains json.unmarshal("1")`, "deny holds a number"},
		{"it runs on", loop, "past the limit of"},
	} {
		t.Run(c.name, func(t *testing.T) {
			results := denials(t, load(t, mine(c.body)), "example.com/a", input)
			slices.SortFunc(results, func(a, b policy.Result) int { return strings.Compare(a.Rule.ID, b.Rule.ID) })
			if len(results) != 2 || results[1].Rule.ID != "no-ca" || results[1].Err != nil {
				t.Fatalf("got %+v, want an error and the denial of no-ca", results)
			}
			wantError(t, results[0].Err, "the rule mine failed at mine.rego:", c.want)
		})
	}
}

func TestARuleThatHoardsMemoryIsStopped(t *testing.T) {
	const hoard = "deny contains \"no\" if {\ns := sprintf(\"%0999999d\", [0]); count([concat(s, [\"\", format_int(i, 10)]) | some i in numbers.range(1, 1500)]) < 0 }"
	p := load(t, mine(hoard))
	var err error
	for range 20 { // On a busy machine its time may run out first.
		results := denials(t, p, "example.com/a", ast.ObjectTerm())
		if len(results) != 1 {
			t.Fatalf("got %+v, want an error", results)
		}
		if err = results[0].Err; strings.Contains(fmt.Sprint(err), "memory") {
			break
		}
	}
	wantError(t, err, "the rule mine failed at mine.rego:", "past the limit of 64 MiB of memory")
}

func TestAnUndefinedOutputHidesNoOtherRule(t *testing.T) {
	p := load(t, mine(`deny := {"no"} if input.name == "b"`))
	results := denials(t, p, "example.com/a", ast.MustParseTerm(`{"name": "a", "request": {"isCA": true}}`))
	if len(results) != 1 || results[0].Rule.ID != "no-ca" || results[0].Err != nil {
		t.Errorf("got %+v, want the denial of no-ca", results)
	}
}

func TestRecompilingKeepsTheRulesOnlyWhileTheirFilesAreTheSame(t *testing.T) {
	rule := func(message string) policy.File {
		return mine(fmt.Sprintf("deny contains concat(\" \", [%q, data.settings.mode])", message))[0]
	}
	mode := func(mode string) policy.File { return policy.File{Name: policy.SettingsFile, Text: "mode: " + mode} }
	program := load(t, policy.Files{rule("old"), mode("enforce")}).Program
	for _, c := range []struct {
		files  policy.Files
		want   string
		reused bool
	}{
		{policy.Files{rule("old"), mode("warn")}, "old warn", true},
		{policy.Files{rule("new"), mode("enforce")}, "new enforce", false},
		{policy.Files{mode("warn")}, "", false},
	} {
		p := must.Get(must.Get(program.Recompile(c.files)).Configure(nil))
		got := ""
		if results := denials(t, p, "example.com/a", ast.ObjectTerm()); len(results) > 0 {
			got = results[0].Message
		}
		if reused := p.Rules()[0] == program.Rules()[0]; got != c.want || reused != c.reused || p.Hash != c.files.Hash() {
			t.Errorf("got %q under the hash %s with reused %v, want %q under %s with %v", got, p.Hash, reused, c.want, c.files.Hash(), c.reused)
		}
	}
}
