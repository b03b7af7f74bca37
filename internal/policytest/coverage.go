package policytest

import (
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/cover"

	"github.com/csrgate/csrgate/internal/policy"
)

// Coverage says how much of one Rego file the tests evaluated.
type Coverage struct {
	File    string  `json:"file"`
	Percent float64 `json:"percent"`
	// Missed are the lines on which something starts that no test reached.
	Missed []int `json:"missedLines,omitempty"`
}

func (s *Suite) coverage(program *policy.Program, tracer *cover.Cover) ([]Coverage, error) {
	modules, err := program.Modules()
	if err != nil {
		return nil, err
	}
	if !s.BuiltIn {
		maps.DeleteFunc(modules, func(name string, _ *ast.Module) bool {
			return !slices.ContainsFunc(program.Files(), func(file policy.File) bool { return file.Name == name })
		})
	}
	report := tracer.Report(modules)
	var all []Coverage
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		file := Coverage{File: name, Percent: 100}
		for _, missed := range report.Files[name].NotCovered {
			file.Percent, file.Missed = report.Files[name].Coverage, append(file.Missed, missed.Start.Row)
		}
		slices.Sort(file.Missed)
		file.Missed = slices.Compact(file.Missed)
		all = append(all, file)
	}
	return all, nil
}
