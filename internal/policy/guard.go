package policy

import (
	"context"
	"slices"
)

// guardRule is the built-in rule whose awaits keep every approving rule from approving.
const guardRule = "address-conflict"

// Guard returns the reasons why no evidence may approve the request. Neither a rule's state nor an exception changes them.
func (p *Policy) Guard(ctx context.Context, input *Input) []Result {
	i := slices.IndexFunc(p.rules, func(rule *Rule) bool { return rule.ID == guardRule })
	return p.evaluate(ctx, p.rules[i:i+1], Awaits, input)
}
