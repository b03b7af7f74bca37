package policy

import (
	"context"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
)

// CouldDeny tells whether some values of the unknown fields of the input, such as "node.object", would make the rule
// deny. It says yes unless OPA's index or its partial evaluation proves otherwise.
func (p *Policy) CouldDeny(ctx context.Context, rule *Rule, input *Input, unknown []string) bool {
	e := &evaluation{policy: p, input: input}
	var unknownRefs []*ast.Term
	for _, path := range unknown {
		ref := ast.InputRootRef
		for key := range strings.SplitSeq(path, ".") {
			ref = ref.Append(ast.StringTerm(key))
		}
		field, _ := p.inputFields.descend(ref[1:])
		e.unknown, unknownRefs = append(e.unknown, field), append(unknownRefs, ast.NewTerm(ref))
	}
	q := rule.queries[Deny]
	if e.isRuledOut(q) {
		return false
	}
	denials := p.compiler.Modules[rule.File].Package.Path.Append(ast.StringTerm(string(Deny))).Append(ast.VarTerm("message"))
	query, err := rego.New(
		rego.Compiler(p.compiler), rego.Store(p.store), rego.ParsedInput(input.only(q.whole.selection()).Value),
		rego.ParsedUnknowns(unknownRefs), rego.ParsedQuery(ast.NewBody(ast.NewExpr(ast.NewTerm(denials)))), rego.StrictBuiltinErrors(true),
	).PrepareForPartial(ctx)
	if err != nil {
		return true
	}
	remaining, err := query.Partial(ctx, rego.EvalExternalCancel(&limits{ctx: ctx, settings: p.data}))
	return err != nil || len(remaining.Queries) > 0
}
