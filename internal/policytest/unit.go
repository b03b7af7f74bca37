package policytest

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/cover"
	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/csrgate/csrgate/internal/policy"
)

// maxUnitTestTime bounds a unit test, which may hold a whole table of evaluations.
const maxUnitTestTime = 10 * time.Second

// unitTestFiles returns the tests in the policy's own directory, those found elsewhere, and if asked the built-in ones.
func (s *Suite) unitTestFiles() (files policy.Files, err error) {
	if s.BuiltIn {
		if files, err = policy.BuiltInFiles(); err != nil {
			return nil, err
		}
	}
	for _, dir := range s.PolicyDirs {
		own, err := policy.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, file := range own {
			files = append(files, policy.File{Name: filepath.Join(dir, file.Name), Text: file.Text})
		}
	}
	return slices.DeleteFunc(append(files, s.unitTests...), func(f policy.File) bool { return !f.IsTest() }), nil
}

func (s *Suite) runUnitTests(ctx context.Context, p *policy.Policy, tracer *cover.Cover, only *regexp.Regexp) ([]Result, error) {
	files, err := s.unitTestFiles()
	if err != nil || len(files) == 0 {
		return nil, err
	}
	modules, err := p.Modules()
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if modules[file.Name], err = ast.ParseModule(file.Name, file.Text); err != nil {
			return nil, policy.Explain(err)
		}
	}
	store, err := p.Data()
	if err != nil {
		return nil, err
	}
	// The rules have been checked against the schema. A test's input holds only what it needs.
	finished, err := tester.NewRunner().SetCompiler(p.NewCompiler().WithSchemas(nil)).SetStore(store).SetModules(modules).
		SetCoverageRuns(nil).SetCoverageQueryTracer(tracer).RaiseBuiltinErrors(true).SetTimeout(maxUnitTestTime).
		Filter(only.String()).RunTests(ctx, nil)
	if err != nil {
		return nil, policy.Explain(err)
	}
	var tests []*tester.Result
	for test := range finished {
		tests = append(tests, test)
	}
	slices.SortFunc(tests, func(a, b *tester.Result) int {
		return cmp.Or(cmp.Compare(a.Location.File, b.Location.File), a.Location.Row-b.Location.Row)
	})
	results := make([]Result, len(tests))
	for i, test := range tests {
		results[i] = unitResult(test)
	}
	return results, nil
}

func unitResult(test *tester.Result) Result {
	result := Result{Place: fmt.Sprintf("%s:%d", test.Location.File, test.Location.Row), Name: test.Name, Outcome: Failed}
	for line := range strings.Lines(string(test.Output)) {
		if len(result.Printed) < maxPrinted {
			result.Printed = append(result.Printed, strings.TrimSuffix(line, "\n"))
		}
	}
	switch {
	case test.Skip:
		result.Outcome = Skipped
	case test.Pass():
		result.Outcome = Passed
	case topdown.IsCancel(test.Error):
		result.Details = []string{fmt.Sprintf("it ran past the limit of %v", maxUnitTestTime)}
	case test.Error != nil:
		result.Details = []string{test.Error.Error()}
	default:
		for path, part := range test.SubResults.Iter {
			if part.Fail && len(part.SubResults) == 0 {
				result.Details = append(result.Details, fmt.Sprintf("%q: want true, got false or undefined", strings.Join(path, "/")))
			}
		}
		if result.Details == nil {
			result.Details = []string{"want true, got false or undefined"}
		}
	}
	return result
}
