package policy_test

import (
	"slices"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/csrgate/csrgate/internal/policy"
)

func TestOnlyTheFieldsThatBuiltInRulesReadAreBuiltAndEachOnlyOnce(t *testing.T) {
	p := load(t, nil)
	built := map[string]int{}
	results := p.Plan("example.com/a").Evaluate(t.Context(), policy.Deny, p.NewInput(func(path string) *ast.Term {
		built[path]++
		return map[string]*ast.Term{"request": policy.FieldByField, "request.isCA": ast.BooleanTerm(true)}[path]
	}))
	if len(results) != 1 || results[0].Rule.ID != "no-ca" {
		t.Errorf("got %+v, want the denial of no-ca", results)
	}
	for path, times := range built {
		if times > 1 || slices.Contains([]string{"request.provinces", "labels", "request.key.bits"}, path) {
			t.Errorf("%s was built %d times", path, times)
		}
	}
}

func TestARuleCouldDenyIfAFieldThatRulesItOutIsUnknown(t *testing.T) {
	p := load(t, mine(`deny contains "no" if { input.name == "a"; input.node.object.ready == false }`))
	rule := p.Rules()[slices.IndexFunc(p.Rules(), func(rule *policy.Rule) bool { return rule.ID == "mine" })]
	for _, c := range []struct {
		input, unknown string
		want           bool
	}{
		{`{"name": "a", "node": {"object": {"ready": true}}}`, "node.object", true},
		{`{"name": "a"}`, "node.object", true},
		{`{"name": "a"}`, "node", true},
		{`{"name": "a", "node": {"object": {"ready": true}}}`, "node.claims", false},
		{`{"name": "b"}`, "node.object", false},
	} {
		if got := p.CouldDeny(t.Context(), rule, inputOf(p, ast.MustParseTerm(c.input)), []string{c.unknown}); got != c.want {
			t.Errorf("%s with %s unknown: got %v", c.input, c.unknown, got)
		}
	}
}
