package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// Result is one message of a rule, or its error.
type Result struct {
	Rule    *Rule
	Message string
	Err     error
}

// outputVariable is what a rule's query binds its output to.
const outputVariable = ast.Var("output")

// query asks for one output of one rule.
type query struct {
	body ast.Body
	// index is the compiler's, and knows which of the output's definitions could hold for an input. It may be nil.
	index ast.RuleIndex
}

func newQuery(compiler *ast.Compiler, output ast.Ref) *query {
	q := &query{body: ast.NewBody(ast.Equality.Expr(ast.NewTerm(output), ast.NewTerm(outputVariable))), index: compiler.RuleIndex(output)}
	nothing := &evaluation{input: ast.InternedEmptyObject, data: baseData{ast.InternedEmptyObjectValue}}
	if !nothing.ruledOut(q) { // Then some definition is always evaluated, and asking is a waste.
		q.index = nil
	}
	return q
}

// evaluate asks each rule that has the output. Each has a query of its own, so that one's error spares the others, and
// since OPA nests the parts of a longer query on the stack, that is faster too. They share what helpers have computed.
func (p *Policy) evaluate(ctx context.Context, rules []*Rule, output Output, input *ast.Term) (results []Result) {
	e := &evaluation{policy: p, input: input, data: p.data}
	for _, rule := range rules {
		query := rule.queries[output]
		if query == nil || e.ruledOut(query) {
			continue
		}
		value, err := e.run(ctx, query.body)
		if err != nil {
			results = append(results, Result{Rule: rule, Err: ruleError(rule, err)})
			// A helper that failed is cached as undefined, which the next rule must not take for an answer.
			e.documents = virtualCache{}
		} else if value != nil {
			results = appendMessages(results, rule, output, value)
		}
	}
	return results
}

type evaluation struct {
	policy    *Policy
	input     *ast.Term
	data      baseData
	documents virtualCache
	limits    limits
}

// ruledOut tells whether OPA would find no definition to evaluate, which for most rules and requests is so.
// Asking its index first spares setting up the evaluation.
func (e *evaluation) ruledOut(q *query) bool {
	if q.index == nil {
		return false
	}
	candidates, err := q.index.Lookup(e)
	if err != nil {
		return false
	}
	defer ast.IndexResultPool.Put(candidates)
	return candidates.Empty()
}

// Resolve gives an index the values that it asks for, or nil for those that are undefined.
func (e *evaluation) Resolve(ref ast.Ref) (ast.Value, error) {
	switch ref[0].Value {
	case ast.InputRootDocument.Value:
		value, _ := e.input.Value.Find(ref[1:])
		return value, nil
	case ast.DefaultRootDocument.Value:
		return e.data.Get(ref), nil
	default:
		return nil, ast.UnknownValueErr{}
	}
}

// run returns the value of outputVariable, or nil if it is undefined.
func (e *evaluation) run(ctx context.Context, query ast.Body) (value *ast.Term, err error) {
	p := e.policy
	e.limits = limits{ctx: ctx}
	q := topdown.NewQuery(query).WithCompiler(p.compiler).WithStore(p.store).WithTransaction(p.transaction).WithInput(e.input).
		WithBaseCache(e.data).WithVirtualCache(&e.documents).WithCancel(&e.limits).WithStrictBuiltinErrors(true).
		WithMetrics(metrics.NoOp()).WithPrintHook(p.debug.Print)
	if p.debug.Tracer != nil {
		q = q.WithQueryTracer(p.debug.Tracer)
	}
	err = q.Iter(ctx, func(result topdown.QueryResult) error {
		value = result[outputVariable]
		return nil
	})
	return value, cmp.Or(e.limits.exceeded, err)
}

func appendMessages(results []Result, rule *Rule, output Output, value *ast.Term) []Result {
	set, ok := value.Value.(ast.Set)
	if !ok {
		return append(results, Result{Rule: rule, Err: ruleError(rule, fmt.Errorf("%s is a %s, want a set of strings", output, ast.ValueName(value.Value)))})
	}
	if set.Len() == 0 {
		return results
	}
	for _, item := range set.Slice() {
		message, ok := item.Value.(ast.String)
		if !ok {
			return append(results, Result{Rule: rule, Err: ruleError(rule, fmt.Errorf("%s holds a %s, want only strings", output, ast.ValueName(item.Value)))})
		}
		results = append(results, Result{Rule: rule, Message: string(message)})
	}
	return results
}

func ruleError(rule *Rule, err error) error {
	location := &ast.Location{File: rule.File, Row: rule.Line}
	if evaluation := (*topdown.Error)(nil); errors.As(err, &evaluation) && evaluation.Location != nil {
		location, err = evaluation.Location, errors.New(evaluation.Message)
	}
	return fmt.Errorf("the rule %s failed at %s: %w", rule.ID, place(location), err)
}
