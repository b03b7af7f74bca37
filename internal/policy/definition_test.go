package policy_test

import (
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/csrgate/csrgate/internal/policy"
)

func TestARuleThatWasSilentSpeaksOnceAnythingThatItReadsChanges(t *testing.T) {
	const quiet, other = `{"name": "a", "labels": {}, "usages": ["x"]}`, `{"name": "a", "labels": {"team": "b"}, "usages": ["x", "y"]}`
	for name, body := range map[string]string{
		"a field that was absent": `deny contains "no" if input.labels.team != "a"`,
		"through a helper":        "deny contains \"no\" if not _fine\n_fine if count(input.usages) == 1",
		"through a function":      "deny contains \"no\" if _bad(\"team\")\n_bad(key) if input.labels[key]",
		"in an else":              "deny contains \"no\" if _bad\n_bad if input.name == \"z\"\nelse if input.usages[1]",
		"through the whole input": `deny contains "no" if contains(json.marshal(input), "team")`,
		"in a rule that OPA evaluates with the one that is read": "deny contains \"no\" if _p[_].a\n_p[k].a := false if some k in [1]\n" +
			"_p[k].b := 1 / (count(input.usages) - 2) if some k in [1]",
		"in a second definition": "deny contains \"z\" if input.name != \"a\"\ndeny contains \"no\" if count(input.usages) > 1",
	} {
		p := load(t, policy.Files{{Name: "mine.rego", Text: "package csrgate.rules.mine\n" + body}})
		for i, input := range []string{quiet, quiet, other, other, quiet, other} {
			denied := false
			for _, result := range denials(t, p, "example.com/a", ast.MustParseTerm(input)) {
				denied = denied || result.Rule.ID == "mine" && (result.Message == "no" || result.Err != nil)
			}
			if denied != (input == other) {
				t.Errorf("%s: request %d is denied: %v", name, i+1, denied)
			}
		}
	}
}
