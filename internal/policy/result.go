package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// Result is one message of a rule, or its error.
type Result struct {
	Rule    *Rule
	Message string
	Err     error
}

// RuleError says that a rule's own Rego failed.
type RuleError struct {
	Rule string
	// Place is the file and line.
	Place string
	// Err may quote the input.
	Err error
}

func (e *RuleError) Error() string {
	return fmt.Sprintf("the rule %s failed at %s: %v", e.Rule, e.Place, e.Err)
}

func (e *RuleError) Unwrap() error { return e.Err }

func newRuleError(rule *Rule, err error) *RuleError {
	location := &ast.Location{File: rule.File, Row: rule.Line}
	if opaErr, ok := errors.AsType[*topdown.Error](err); ok && opaErr.Location != nil {
		location, err = opaErr.Location, errors.New(opaErr.Message)
	}
	return &RuleError{Rule: rule.ID, Place: place(location), Err: err}
}

// evaluate runs each rule that has the output. Each has a query of its own, so that an error in one spares the others.
func (p *Policy) evaluate(ctx context.Context, rules []*Rule, output Output, input *Input) (results []Result) {
	e := &evaluation{policy: p, input: input}
	for _, rule := range rules {
		if !rule.Gives(output) {
			continue
		}
		values, err := e.run(ctx, rule.queries[output])
		messages, malformed := messagesOf(output, values)
		for _, message := range messages {
			results = append(results, Result{Rule: rule, Message: message})
		}
		if err = cmp.Or(err, malformed); err != nil {
			results = append(results, Result{Rule: rule, Err: newRuleError(rule, err)})
		}
	}
	return results
}

// messagesOf returns the messages in the sets, sorted and each once, and an error for anything else in them.
func messagesOf(output Output, sets []*ast.Term) (messages []string, malformed error) {
	for _, value := range sets {
		set, ok := value.Value.(ast.Set)
		if !ok {
			return nil, fmt.Errorf("%s is a %s, want a set of strings", output, ast.ValueName(value.Value))
		}
		for _, item := range set.Slice() {
			if message, ok := item.Value.(ast.String); ok {
				messages = append(messages, string(message))
			} else if malformed == nil {
				malformed = fmt.Errorf("%s holds a %s, want only strings", output, ast.ValueName(item.Value))
			}
		}
	}
	slices.Sort(messages)
	return slices.Compact(messages), malformed
}
