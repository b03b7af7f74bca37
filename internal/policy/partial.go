package policy

import (
	"context"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
)

// CouldDeny tells whether some values of the unknown parts of the input, such as "input.node.object", would make the rule
// deny. It says yes unless OPA's partial evaluation proves otherwise.
func (p *Policy) CouldDeny(ctx context.Context, rule *Rule, input *Input, unknown []string) bool {
	denials := p.compiler.Modules[rule.File].Package.Path.Append(ast.StringTerm(string(Deny))).Append(ast.VarTerm("message"))
	query, err := rego.New(
		rego.Compiler(p.compiler), rego.Store(p.store), rego.ParsedInput(input.Value()), rego.Unknowns(unknown),
		rego.ParsedQuery(ast.NewBody(ast.NewExpr(ast.NewTerm(denials)))), rego.StrictBuiltinErrors(true),
	).PrepareForPartial(ctx)
	if err != nil {
		return true
	}
	remaining, err := query.Partial(ctx, rego.EvalExternalCancel(&limits{ctx: ctx, settings: p.data}))
	return err != nil || len(remaining.Queries) > 0
}
