package policy

// This file calls OPA's evaluator and rule index directly, and not through the package rego. That halves the CPU
// time of an allowed request. TestEvaluationAgreesWithThePackageRego holds the two to the same results.

import (
	"cmp"
	"context"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// query asks for one output of one rule.
type query struct {
	// whole stands for all the definitions of the output.
	whole *definition
	// If index is not nil, it tells which of the definitions could hold for an input.
	index       ast.RuleIndex
	definitions map[*ast.Rule]*definition
}

func (p *Program) newQuery(output ast.Ref, rules []*ast.Rule) *query {
	q := &query{whole: p.newDefinition(nil, ast.NewTerm(output), rules...)}
	// Under Debug no definition may be skipped, and a tracer must see each one entered.
	if p.debug == (Debug{}) {
		if q.definitions = p.singleDefinitions(output, rules); q.definitions != nil {
			q.index = p.compiler.RuleIndex(output)
		}
	}
	return q
}

// evaluation runs queries on one input. They share what helpers have computed.
type evaluation struct {
	policy *Policy
	input  *Input
	// unknown are the fields of the input that the index must not judge by.
	unknown []*inputField
	cache   topdown.VirtualCache
	limits  limits
}

// run returns sets of messages, which together are the query's output. It skips the definitions that OPA's index rules out,
// and those that were silent on the same values before. For most rules and requests that leaves none.
func (e *evaluation) run(ctx context.Context, q *query) (values []*ast.Term, _ error) {
	e.limits = limits{ctx: ctx, settings: e.policy.data}
	if q.index == nil {
		return e.evaluate(ctx, q.whole)
	}
	candidates, err := q.index.Lookup(e)
	if err != nil {
		return e.evaluate(ctx, q.whole)
	}
	defer ast.IndexResultPool.Put(candidates)
	for _, rule := range candidates.Rules {
		d := q.definitions[rule]
		silent := e.policy.lastSilent[d]
		if silent.matches(d, e.input) {
			continue
		}
		found, err := e.evaluate(ctx, d)
		if err != nil {
			return nil, err
		}
		if values = append(values, found...); len(found) == 0 {
			silent.remember(d, e.input)
		}
	}
	return values, nil
}

// isRuledOut tells whether the index leaves none of the query's definitions.
func (e *evaluation) isRuledOut(q *query) bool {
	if q.index == nil {
		return false
	}
	candidates, err := q.index.Lookup(e)
	return err == nil && candidates.Empty()
}

func (e *evaluation) evaluate(ctx context.Context, d *definition) (values []*ast.Term, _ error) {
	if e.cache == nil {
		e.cache = topdown.NewVirtualCache()
	}
	p := e.policy
	evaluator := topdown.NewQuery(d.body).WithCompiler(p.compiler).WithStore(p.store).WithTransaction(p.transaction).
		WithInput(e.input.only(d.selection())).WithVirtualCache(e.cache).WithCancel(&e.limits).
		WithStrictBuiltinErrors(true).WithMetrics(metrics.NoOp()).WithPrintHook(p.debug.Print)
	if p.debug.Tracer != nil {
		evaluator = evaluator.WithQueryTracer(p.debug.Tracer)
	}
	err := evaluator.Iter(ctx, func(result topdown.QueryResult) error {
		values = append(values, result[outputVariable])
		return nil
	})
	if err = cmp.Or(e.limits.exceeded, err); err != nil {
		e.cache = nil // A helper that failed is cached as undefined, which the next rule would take for an answer.
		return nil, err
	}
	return values, nil
}

// Resolve implements ast.ValueResolver for the index. It returns nil for what is undefined.
func (e *evaluation) Resolve(ref ast.Ref) (ast.Value, error) {
	switch ref[0].Value {
	case ast.InputRootDocument.Value:
		field, rest := e.policy.inputFields.descend(ref[1:])
		if slices.ContainsFunc(e.unknown, field.overlaps) {
			return nil, ast.UnknownValueErr{}
		}
		return e.input.find(field, rest), nil
	case ast.DefaultRootDocument.Value:
		value, _ := e.policy.data.Find(ref[1:])
		return value, nil
	default:
		return nil, ast.UnknownValueErr{}
	}
}
