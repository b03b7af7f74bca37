package properties

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/policy/document"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/policies"
	"github.com/csrgate/csrgate/test/must"
)

func TestSpellingAndOrderChangeNothing(t *testing.T) {
	judge := func(seed, style uint64) string {
		d := decide(t, newWorld(seed, style).stage())
		return fmt.Sprintf("%s\nevidence: %v\nawaits: %v", verdict(d), d.Evidence, d.Awaits)
	}
	for seed := range uint64(worlds) {
		if one, other := judge(seed, 0), judge(seed, 1); one != other {
			t.Errorf("world %d gives\n%s\nbut written another way\n%s", seed, one, other)
		}
	}
}

func TestAnExceptionWaivesOnlyTheRulesThatItNamesAndOnlyWhereItMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for seed := range uint64(worlds) {
		w := newWorld(seed, 0)
		w.settings["exceptions"] = nil
		want := decide(t, w.stage())

		var named, others []string
		for i, position := range random.Perm(len(defaults().Rules())) {
			if id := defaults().Rules()[position].ID; i%2 == 0 {
				named = append(named, id)
			} else {
				others = append(others, id)
			}
		}
		exception := func(name, requester, expires string, waive []string) tree {
			match := tree{"requester": tree{"users": []string{requester}}, "commonName": "*", "organizations": []string{"*"}}
			return tree{"name": name, "reason": "test", "expires": expires, "match": match, "waive": waive}
		}
		w.settings["exceptions"] = []tree{
			exception("for-another", "nobody", "9999-01-01", others), exception("expired", "*", "2020-01-01", others), exception("mine", "*", "9999-01-01", named),
		}

		isNamed := func(f gate.Finding) bool { return slices.Contains(named, f.Rule) }
		waived := slices.DeleteFunc(slices.Concat(want.Violations, want.Warnings), func(f gate.Finding) bool { return !isNamed(f) }).Rules()
		slices.Sort(waived)
		got := decide(t, w.stage())
		want.Violations, want.Warnings, want.Waived = slices.DeleteFunc(want.Violations, isNamed), slices.DeleteFunc(want.Warnings, isNamed), got.Waived
		want.Allowed = len(want.Violations) == 0
		if verdict(got) != verdict(want) || !slices.Equal(got.Waived.Rules(), waived) {
			t.Errorf("world %d, waiving %q, gives\n%s\nwant %q waived, and\n%s", seed, named, verdict(got), waived, verdict(want))
		}
	}
}

// Rules are type-checked against the schema, so where the input strays from it a deny can be undefined.
func TestEveryInputFitsItsSchemaAndHasNoNull(t *testing.T) {
	schema := must.Get(document.LoadSchema(policies.FS, "schemas/input.json"))
	check := func(name string, prepared cases.Prepared) {
		prepared.Gate.Kubelets = renewing{prepared}
		d := decide(t, prepared)
		if d.Input == nil {
			return // The request cannot be read.
		}
		input := d.Input.Value()
		if err := schema.Validate(must.Get(ast.JSON(input))); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		ast.WalkTerms(ast.NewTerm(input), func(term *ast.Term) bool {
			if _, isNull := term.Value.(ast.Null); isNull {
				t.Errorf("%s: a null in %v", name, input)
			}
			return false
		})
	}
	for seed := range uint64(worlds) {
		check(fmt.Sprint("world ", seed), newWorld(seed, 0).stage())
	}
	runner := cases.NewRunner(defaults())
	for _, file := range caseFiles(t) {
		for _, c := range must.Get(cases.ReadFile(file)) {
			check(c.Place(), must.Get(runner.Prepare(&c)))
		}
	}
}
