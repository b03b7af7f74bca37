package policy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"

	"github.com/csrgate/csrgate/internal/policy"
)

func readDir(t *testing.T, contents map[string]string) (policy.Files, error) {
	t.Helper()
	dir, tree := filepath.Join(t.TempDir(), "policy"), fstest.MapFS{}
	for name, content := range contents {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return policy.ReadDir(dir)
}

func TestAPolicyReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := policy.Files{{Name: "a.rego", Text: "a\n"}, {Name: "settings.yaml", Text: "b\n"}}
	contents := map[string]string{"settings.yaml": "\xef\xbb\xbfb\r\n", "cases.yaml": "c", "README.md": "d", ".#a.rego": "e"}
	const utf16 = "\xff\xfea\x00\r\x00\n\x00"
	got, err := policy.ReadConfigMap(&corev1.ConfigMap{Data: contents, BinaryData: map[string][]byte{"a.rego": []byte(utf16)}})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the ConfigMap gives %q, %v", got, err)
	}
	contents["a.rego"], contents["..data/a.rego"], contents["tests/a_test.rego"] = utf16, "f", "g"
	if got, err = readDir(t, contents); err != nil || !slices.Equal(got, want) {
		t.Errorf("the directory gives %q, %v", got, err)
	}
}

func TestNoPartOfAPolicyIsSilentlyLeftOut(t *testing.T) {
	half := strings.Repeat("#", policy.MaxBytes/2+1)
	for want, contents := range map[string]map[string]string{
		"name it settings.yaml":        {"settings.yml": ""},
		"move this file up":            {"rules/a.rego": ""},
		"b.rego takes the policy over": {"a.rego": half, "b.rego": half},
	} {
		_, err := readDir(t, contents)
		wantError(t, err, "", want)
	}
}

func TestTheHashChangesOnlyWithWhatDecides(t *testing.T) {
	rule := policy.File{Name: "a.rego", Text: "a"}
	hash := policy.Files{rule}.Hash()
	if (policy.Files{rule, {Name: "a_test.rego"}}).Hash() != hash {
		t.Error("a test changed the hash")
	}
	if (policy.Files{{Name: rule.Name, Text: "b"}}).Hash() == hash || (policy.Files{rule, {Name: "settings.yaml"}}).Hash() == hash {
		t.Error("an edit left the hash as it was")
	}
}
