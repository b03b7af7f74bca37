package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/csrgate/csrgate/internal/policy"
)

// MissingFactsError is the error of a rule whose facts could not be read from the cluster.
type MissingFactsError struct{ Cause error }

func (e MissingFactsError) Error() string { return e.Cause.Error() }

func (e MissingFactsError) Unwrap() error { return e.Cause }

// failedLookup is a lookup that returned an error, and what is unknown because of it.
type failedLookup struct {
	err   error
	facts policy.Dependencies
}

func (e *evaluation) failedLookups() (failed []failedLookup) {
	if err := cmp.Or(e.lookupErr, e.facts.Node.Err()); err != nil {
		failed = append(failed, failedLookup{err, policy.NodeFacts | policy.ClusterFacts})
	}
	if e.namespaceErr != nil {
		failed = append(failed, failedLookup{e.namespaceErr, policy.NamespaceFacts})
	}
	if e.adminErr != nil {
		failed = append(failed, failedLookup{e.adminErr, policy.AdminFact})
	}
	if e.revocationErr != nil {
		failed = append(failed, failedLookup{e.revocationErr, policy.RevocationFact})
	}
	return failed
}

// evaluate asks the rules. A rule that reads facts which could not be had fails with that cause, unless no value of them
// could make it deny. So a node's own renewal still passes while its Node cannot be read.
func (e *evaluation) evaluate(ctx context.Context, output policy.Output, input *policy.Input) []policy.Result {
	results, failed := e.plan.Evaluate(ctx, output, input), e.failedLookups()
	if failed == nil {
		return results
	}
	for _, rule := range e.plan.Rules(output) {
		var cause error
		var unknown []string
		for _, lookup := range failed {
			if rule.Reads&lookup.facts != 0 {
				cause, unknown = cmp.Or(cause, lookup.err), append(unknown, inputPaths(lookup.facts)...)
			}
		}
		ofRule := func(r policy.Result) bool { return r.Rule == rule }
		if cause == nil || output == policy.Deny && !slices.ContainsFunc(results, ofRule) && !e.policy.CouldDeny(ctx, rule, input, unknown) {
			continue
		}
		results = append(slices.DeleteFunc(results, ofRule), policy.Result{Rule: rule, Err: MissingFactsError{cause}})
	}
	return results
}
