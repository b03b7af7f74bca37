package policy

import (
	"context"
	"errors"
	"fmt"
	"strconv"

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

// query asks several rules for one output at once.
type query struct {
	policy *Policy
	output Output
	rules  []*Rule
	// body binds variables[i] to the output of rules[i].
	body      ast.Body
	variables []ast.Var
}

func (p *Policy) newQuery(output Output, rules []*Rule) *query {
	q := &query{policy: p, output: output}
	for _, rule := range rules {
		if rule.Gives(output) {
			variable := ast.Var("output" + strconv.Itoa(len(q.rules)))
			q.rules, q.variables = append(q.rules, rule), append(q.variables, variable)
			q.body.Append(ast.Equality.Expr(ast.NewTerm(rule.outputs[output]), ast.NewTerm(variable)))
		}
	}
	return q
}

func (q *query) evaluate(ctx context.Context, input *ast.Term) (results []Result) {
	if len(q.rules) == 0 {
		return nil
	}
	bindings, err := q.run(ctx, input)
	switch {
	case err == nil && bindings != nil:
		for i, rule := range q.rules {
			results = appendMessages(results, rule, q.output, bindings[q.variables[i]])
		}
	case len(q.rules) > 1:
		// One rule's error, or undefined output, ends the whole query. Asking each alone finds it and keeps the rest.
		for _, rule := range q.rules {
			results = append(results, q.policy.newQuery(q.output, []*Rule{rule}).evaluate(ctx, input)...)
		}
	case err != nil:
		results = []Result{{Rule: q.rules[0], Err: ruleError(q.rules[0], err)}}
	}
	return results
}

func (q *query) run(ctx context.Context, input *ast.Term) (bindings topdown.QueryResult, err error) {
	if ctx.Err() != nil {
		return nil, errOutOfTime
	}
	watchdog := startWatchdog(ctx)
	p := q.policy
	evaluation := topdown.NewQuery(q.body).WithCompiler(p.compiler).WithStore(p.store).WithTransaction(p.transaction).
		WithInput(input).WithCancel(watchdog.cancel).WithMetrics(metrics.NoOp()).WithStrictBuiltinErrors(true).WithPrintHook(p.debug.Print)
	if p.debug.Tracer != nil {
		evaluation = evaluation.WithQueryTracer(p.debug.Tracer)
	}
	err = evaluation.Iter(ctx, func(result topdown.QueryResult) error {
		bindings = result
		return nil
	})
	if cause := watchdog.stop(); cause != nil {
		return nil, cause
	}
	return bindings, err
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
