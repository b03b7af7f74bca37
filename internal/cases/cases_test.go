package cases_test

import (
	"path/filepath"
	"testing"

	"github.com/csrgate/csrgate/internal/cases"
	"github.com/csrgate/csrgate/internal/policy"
)

func TestTheProjectsCasesPass(t *testing.T) {
	defaults, err := policy.Load(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	runner := cases.NewRunner(defaults)
	files, _ := filepath.Glob("../../test/cases/*.yaml")
	if len(files) == 0 {
		t.Fatal("no case files")
	}
	for _, file := range files {
		all, err := cases.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range all {
			t.Run(c.Name, func(t *testing.T) {
				result, err := runner.Run(t.Context(), &c)
				if err != nil {
					t.Fatal(err)
				}
				if len(result.Mismatches) > 0 {
					t.Errorf("%s: %q\nviolations: %v\nawaits: %v", c.Place(), result.Mismatches, result.Decision.Violations, result.Decision.Awaits)
				}
			})
		}
	}
}
