package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/policies"
	"github.com/csrgate/csrgate/test/must"
)

func TestInitMakesAPolicyThatPassesAtOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "policy")
	csrgate(t, "init", dir).want(0)
	csrgate(t, "test", "--min-coverage", "100", dir).want(0, "2 passed, 0 failed").without("warning")

	t.Run("its settings are the defaults", func(t *testing.T) {
		got, want := must.Get(policy.Load(must.Get(policy.ReadDir(dir)), nil)), must.Get(policy.Load(nil, nil))
		if asJSON(got.Settings) != asJSON(want.Settings) {
			t.Errorf("got %s\nwant %s", asJSON(got.Settings), asJSON(want.Settings))
		}
	})
	t.Run("its YAML files point editors to schemas that are there", func(t *testing.T) {
		for _, name := range []string{"settings", "cases"} {
			first, _, _ := strings.Cut(string(must.Get(os.ReadFile(filepath.Join(dir, name+".yaml")))), "\n")
			path := strings.TrimPrefix(first, "# yaml-language-server: $schema=")
			if got, err := os.ReadFile(filepath.Join(dir, path)); err != nil || string(got) != string(must.Get(policies.FS.ReadFile("schemas/"+name+".json"))) {
				t.Errorf("%s.yaml starts with %q: %v", name, first, err)
			}
		}
	})
	t.Run("its rule refuses no platform", func(t *testing.T) {
		mine := string(must.Get(os.ReadFile(filepath.Join(dir, "own_groups.rego"))))
		csrgate(t, "test", files{"own_groups.rego": mine, "settings.yaml": allProfiles}.dir(t)).want(0).without("warning")
	})
}

func TestInitLeavesAPolicyAlone(t *testing.T) {
	dir := files{"cases.yaml": "mine", "schemas/input.json": "old"}.dir(t)
	csrgate(t, "init", dir).want(2, "cases.yaml exists, so nothing was written")
	csrgate(t, "init", dir, "--schemas-only").want(0)
	if left := must.Get(os.ReadDir(dir)); len(left) != 2 || string(must.Get(os.ReadFile(filepath.Join(dir, "cases.yaml")))) != "mine" {
		t.Errorf("the directory now has %v", left)
	}
	if string(must.Get(os.ReadFile(filepath.Join(dir, "schemas/input.json")))) == "old" {
		t.Error("the schemas are still the old ones")
	}
}
