package policy

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/open-policy-agent/opa/v1/ast"
)

// outputVariable is what a definition binds its messages to.
const outputVariable = ast.Var("$output")

// definition is a query for some of an output's messages.
type definition struct {
	body ast.Body
	// reads returns the fields of the input that it reads, itself or through helpers.
	reads func() []*inputField
	// selection returns the part of the input that it is given.
	selection func() selection
}

// singleDefinitions splits an output into its definitions. It returns nil unless each of them only adds messages, as
// `deny contains MESSAGE if ...` does.
func (p *Program) singleDefinitions(output ast.Ref, rules []*ast.Rule) map[*ast.Rule]*definition {
	definitions := map[*ast.Rule]*definition{}
	for _, rule := range rules {
		if rule.Head.RuleKind() != ast.MultiValue || !rule.Module.Package.Path.Extend(rule.Head.Ref()).Equal(output) {
			return nil
		}
		definitions[rule] = p.newDefinition(rule.Body, ast.SetTerm(rule.Head.Key), rule)
	}
	return definitions
}

func (p *Program) newDefinition(conditions ast.Body, messages *ast.Term, rules ...*ast.Rule) *definition {
	bind := ast.Equality.Expr(messages, ast.NewTerm(outputVariable))
	bind.Index = len(conditions)
	reads := sync.OnceValue(func() []*inputField { return p.fieldsRead(rules) })
	return &definition{body: append(slices.Clip(conditions), bind), reads: reads, selection: sync.OnceValue(func() selection {
		// A missing field could turn a denial into silence. Tests show that none is missing for the built-in rules, so
		// only those get less than the whole input.
		if (File{Name: rules[0].Location.File}).IsBuiltIn() {
			return p.inputFields.selecting(reads())
		}
		return selection{field: p.inputFields, whole: true}
	})}
}

// fieldsRead returns the fields that the rules refer to, or any rule that OPA may evaluate along with them.
func (p *Program) fieldsRead(rules []*ast.Rule) (fields []*inputField) {
	seen := map[*ast.Rule]bool{}
	for queue := slices.Clone(rules); len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		ast.WalkRefs(queue[0], func(ref ast.Ref) bool {
			if ref.HasPrefix(ast.DefaultRootRef) {
				queue = append(queue, p.rulesEvaluatedFor(ref)...)
			} else if ref.HasPrefix(ast.InputRootRef) {
				if field, _ := p.inputFields.descend(ref[1:]); !slices.Contains(fields, field) {
					fields = append(fields, field)
				}
			}
			return false
		})
	}
	return fields
}

// rulesEvaluatedFor returns more than the compiler's graph links to a reference. To read p[_].a, OPA evaluates all of p,
// and so p[key].b too.
func (p *Program) rulesEvaluatedFor(ref ast.Ref) []*ast.Rule {
	prefix, node := ref.GroundPrefix(), p.compiler.RuleTree
	for i, step := range prefix {
		if node = node.Child(step.Value); node == nil {
			return nil
		} else if len(node.Values) > 0 {
			return p.compiler.GetRulesWithPrefix(prefix[:i+1])
		}
	}
	return p.compiler.GetRulesWithPrefix(prefix)
}

// lastSilent holds the fields that a definition read when it last gave no message. Rules are pure functions, so it
// gives none again while those fields keep their values. Most requests have the same usages, key and groups.
type lastSilent struct{ values atomic.Pointer[[]*ast.Term] }

func (s *lastSilent) matches(d *definition, input *Input) bool {
	values := s.values.Load()
	return values != nil && slices.EqualFunc(d.reads(), *values, func(field *inputField, was *ast.Term) bool { return input.whole(field).Equal(was) })
}

func (s *lastSilent) remember(d *definition, input *Input) {
	values := make([]*ast.Term, len(d.reads()))
	for i, field := range d.reads() {
		values[i] = input.whole(field)
	}
	s.values.Store(&values)
}

// newLastSilent returns an empty lastSilent for each definition of the rules' outputs.
func newLastSilent(rules []*Rule) map[*definition]*lastSilent {
	all := map[*definition]*lastSilent{}
	for _, rule := range rules {
		for _, q := range rule.queries {
			for _, d := range q.definitions {
				all[d] = &lastSilent{}
			}
		}
	}
	return all
}
