package cli_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/csrgate/csrgate/test/must"
)

const bobsCase = `cases:
  - name: bob asks
    signer: kubernetes.io/kube-apiserver-client
    requester: {username: bob}
    request: {commonName: bob}
    usages: [digital signature, client auth]
    want: {allowed: true}
`

const endlessRule = `deny contains "never" if {
	some a in numbers.range(1, 2000)
	some b in numbers.range(1, 2000)
	some c in numbers.range(1, 2000)
	a + b + c < 0
}`

func TestTheProjectsOwnTestsPass(t *testing.T) {
	t.Run("the cases, the profiles' requests and the built-in unit tests", func(t *testing.T) {
		csrgate(t, "test", "--built-in", "-v", "../../test/cases").
			want(0, "test/cases/refused.yaml:", "policies/profiles/cases/minio.yaml:", "ok policies/rules/no-ca/no_ca_test.rego:", " 0 failed").without("warning:")
	})
	t.Run("every sample, wholly covered and with no warning", func(t *testing.T) {
		o := csrgate(t, "test", "--min-coverage", "100", "../../config/samples").want(0).without("warning:")
		if got := strings.Count(o.stdout, " 0 failed, under ../../config/samples/"); got != 7 {
			t.Errorf("%d samples ran:\n%s", got, o.stdout)
		}
	})
}

func TestTheFirstReleasesFilesOpenHoweverTheyAreSaved(t *testing.T) {
	for saving, save := range savings() {
		t.Run(saving, func(t *testing.T) {
			t.Parallel()
			again := files{}
			for _, name := range []string{"settings.yaml", "cases.yaml", "decisions.log"} {
				again[name] = save(string(must.Get(os.ReadFile("testdata/v1/" + name))))
			}
			dir := again.dir(t)
			csrgate(t, "test", dir).want(0, "5 passed, 0 failed")
			csrgate(t, "replay", filepath.Join(dir, "decisions.log"), "--policy", dir).want(0, "0 of 5 decisions would change").without("could not")
		})
	}
}

func TestAFaultyPolicyGetsAnErrorThatNamesThePlace(t *testing.T) {
	request := asList(objectsOf(clientCase("csr-1", "bob"))...)
	for _, test := range []struct {
		name, file, text string
		want             []string
	}{
		{"a misspelt setting", "settings.yaml", "nodes:\n  adressRanges: []", []string{"settings.yaml:2", `did you mean "addressRanges"`}},
		{"a misspelt rule id", "settings.yaml", "rules:\n  no-cas: warn", []string{"settings.yaml:2", `did you mean "no-ca"`}},
		{"a misspelt profile", "settings.yaml", "mode: warn\nprofiles: [openshfit]", []string{"settings.yaml:2", `did you mean "openshift"`}},
		{"a state that does not exist", "settings.yaml", "rules: {self-approval: on}", []string{"settings.yaml:1", `got "on", want one of enforce, warn, off`}},
		{"one profile outside a list", "settings.yaml", "profiles: openshift", []string{"settings.yaml:1: profiles: got text, want a list"}},
		{"a name that YAML reads as a number", "settings.yaml", "nodes: {inventory: [{name: 123}]}", []string{"got a number, want text: put it in quotes"}},
		{"an exception without a reason", "settings.yaml", "exceptions: [{name: a, match: {signer: a/b}, waive: [no-ca]}]", []string{"missing key: reason"}},
		{"an exception that matches on nothing", "settings.yaml", "exceptions: [{name: a, reason: b, match: {}, waive: [no-ca]}]", []string{"match: got 0 keys"}},
		{"half of clusterAPI", "settings.yaml", "nodes: {clusterAPI: {namespace: a}}", []string{"missing key: clusterName, which goes with namespace"}},
		{"a bad CIDR", "settings.yaml", "nodes:\n  addressRanges:\n  - 10.0.0.0/33", []string{"settings.yaml:3", "not a CIDR"}},
		{"a bad name pattern", "settings.yaml", "nodes:\n  namePattern: worker-(", []string{"settings.yaml:2", "namePattern"}},
		{"a bad pattern in an exception", "settings.yaml", "exceptions:\n- name: a\n  reason: b\n  waive: [no-ca]\n  match: {commonName: 'x{'}", []string{"settings.yaml:5", "brace"}},
		{"settings that are not YAML", "settings.yaml", "mode: warn\n\tprofiles: []", []string{"settings.yaml:2"}},
		{"settings under another name", "settings.yml", "mode: warn", []string{"settings.yml would be ignored"}},
		{"a misspelt input field", "mine.rego", rule(`deny contains "x" if input.request.comonName == "x"`), []string{"mine.rego:2", `did you mean "commonName"`}},
		{"a rule with no output", "mine.rego", rule(`denied contains "x"`), []string{"mine.rego:1", "no output"}},
		{"an output that is no set", "mine.rego", rule(`deny := true`), []string{"mine.rego:2", "set of strings"}},
		{"a rule that calls the network", "mine.rego", rule(`deny contains http.send({}).status`), []string{"mine.rego:2", "http.send is not available"}},
		{"a rule that calls itself", "mine.rego", rule("deny contains x if some x in deny"), []string{"mine.rego:2", "recursive"}},
		{"Rego that does not parse", "mine.rego", rule("deny contains if {"), []string{"mine.rego:2"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			dir := files{test.file: test.text}.dir(t)
			csrgate(t, "test", dir).want(2, test.want...)
			csrgate(t, "rules", "--policy", dir).want(2, test.want...)
			piped(t, request, "check", "-f", "-", "--policy", dir).want(2, test.want...)
		})
	}
	t.Run("a rule that does not end", func(t *testing.T) {
		dir := files{"mine.rego": rule(endlessRule)}.dir(t)
		csrgate(t, "test", dir).want(1, "FAIL pre-flight", "the rule mine failed at mine.rego:1", "ran past the limit", "0 passed, 1 failed")
		piped(t, request, "check", "-f", "-", "--policy", dir).want(1, "[error] the rule mine failed at mine.rego:1")
	})
}

func TestTestReports(t *testing.T) {
	const notBob = `deny contains "not bob" if input.requester.username == "bob"`
	const twoBranches = "deny contains \"long\" if {\n\tcount(input.name) > 100\n\tcount(input.usages) > 5\n}"
	const units = `package mine_test
import data.csrgate.rules.mine
test_passes if mine.deny == {"not bob"} with input.requester.username as "bob"
test_fails if {
	print("deny is", mine.deny)
	mine.deny != set()
}
test_table[name] if {
	some name in ["bob", "carol"]
	mine.deny != set() with input as {"requester": {"username": name}}
}
test_settings if data.settings.mode == "enforce"
test_errs if to_number(concat("", ["x"]))
todo_test_later if false
`
	for _, test := range []struct {
		name   string
		files  files
		args   []string
		status int
		want   []string
	}{
		{"want against got", files{"mine.rego": rule(notBob)}, nil, 1,
			[]string{"cases.yaml:2: bob asks allowed: want true, got false refused [mine] not bob", "0 passed, 1 failed"}},
		{"a refusal by another rule than the wanted one", files{"mine.rego": rule(notBob), "cases.yaml": strings.Replace(bobsCase, "true", "false, rules: [no-ca]", 1)}, nil, 1,
			[]string{"want at least [no-ca], got [mine]"}},
		{"a refusal that is only a fault", files{"mine.rego": rule(`deny contains "x" if to_number(input.name)`), "cases.yaml": strings.Replace(bobsCase, "true", "false", 1)}, nil, 1,
			[]string{"want a verdict, got an error", "mine.rego:2"}},
		{"print, also where the case passes", files{"mine.rego": rule("deny contains \"x\" if {\n\tprint(\"name:\", input.name)\n\tfalse\n}")}, nil, 0,
			[]string{"print: mine.rego:3: name: bob asks coverage:"}},
		{"the lines that no test reached", files{"mine.rego": rule(twoBranches)}, nil, 0, []string{"of mine.rego; lines not reached: 2 4"}},
		{"too little coverage", files{"mine.rego": rule(twoBranches)}, []string{"--min-coverage", "90"}, 1, []string{"FAIL coverage under 90%"}},
		{"unit tests", files{"mine.rego": rule(notBob), "mine_test.rego": units}, []string{"--run", "test_"}, 1, []string{
			"mine_test.rego:4: test_fails want true", "print: deny is set()", `"carol": want true`, "to_number", "2 passed, 3 failed, 1 skipped", "100% of mine.rego"}},
		{"tests in a folder of the policy", files{"mine.rego": rule(notBob), "tests/mine_test.rego": units, "tests/more.yml": bobsCase}, []string{"--run", "passes|asks"}, 1,
			[]string{"1 passed, 2 failed"}},
		{"cases in JSON, beside YAML that holds none", files{"more.json": `{"cases": [{"name": "n", "signer": "a.b/c", "request": {}, "want": {"allowed": true}}]}`, "values.yaml": "a: b"}, nil, 0,
			[]string{"2 passed, 0 failed, under the defaults"}},
		{"a misspelt key of a case", files{"cases.yaml": strings.Replace(bobsCase, "usages", "usage", 1)}, nil, 2, []string{"cases.yaml:6", `did you mean "usages"`}},
		{"a misspelt key at the top", files{"cases.yaml": strings.Replace(bobsCase, "cases", "case", 1)}, nil, 2, []string{"cases.yaml:1", `did you mean "cases"`}},
		{"a misspelt rule in a case", files{"cases.yaml": strings.Replace(bobsCase, "true", "false, rules: [no-cas]", 1)}, nil, 2, []string{"cases.yaml:7", `did you mean "no-ca"`}},
		{"a unit test that does not compile", files{"mine_test.rego": "package a\ntest_a if nothing(1)\n"}, nil, 2, []string{"mine_test.rego:2"}},
		{"a filter that matches nothing", nil, []string{"--run", "carol"}, 2, []string{"no test's name matches"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			all := files{"cases.yaml": bobsCase}
			maps.Copy(all, test.files)
			csrgate(t, append([]string{"test", all.dir(t)}, test.args...)...).want(test.status, test.want...)
		})
	}
}

func TestTestFindsThePolicy(t *testing.T) {
	strict := files{"mine.rego": rule(`deny contains "no" if input.name == "bob asks"`), "cases.yaml": bobsCase}.dir(t)
	elsewhere := files{"bob.txt": bobsCase}.dir(t)
	csrgate(t, "test", "--policy", strict).want(1, "0 passed, 1 failed")
	csrgate(t, "test", filepath.Join(strict, "cases.yaml")).want(1, "0 passed, 1 failed")
	csrgate(t, "test", "--policy", strict, filepath.Join(elsewhere, "bob.txt")).want(1, "0 passed, 1 failed")
	csrgate(t, "test", filepath.Join(elsewhere, "bob.txt")).want(0, "1 passed, 0 failed, under the defaults")
	csrgate(t, "test", elsewhere).want(2, "has no policy and no cases")
	t.Chdir(strict)
	csrgate(t, "test").want(1, "0 passed, 1 failed")
}
