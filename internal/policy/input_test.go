package policy_test

import (
	"slices"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/csrgate/csrgate/internal/policy"
)

func TestOnlyTheFieldsThatRulesReadAreBuiltAndEachOnlyOnce(t *testing.T) {
	p := load(t, mine("deny contains country if some country in input.request.countries\ndeny contains \"many\" if count(input.request.countries) > 1"))
	built := map[string]int{}
	results := p.Plan("example.com/a").Evaluate(t.Context(), policy.Deny, p.NewInput(func(path string) *ast.Term {
		built[path]++
		return map[string]*ast.Term{"request": policy.FieldByField, "request.countries": ast.MustParseTerm(`["DE", "FR"]`)}[path]
	}))
	if len(results) != 3 {
		t.Errorf("got %+v, want three denials", results)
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
