package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/csrgate/csrgate/test/must"
)

func TestImportApproverPolicy(t *testing.T) {
	source := string(must.Get(os.ReadFile("testdata/approver-policy.yaml")))
	t.Run("it lists what it leaves out, and passes its own cases", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "policy")
		piped(t, source, "import", "approver-policy", "-f", "-", dir).
			want(0, `CEL validation "self.contains(cr.namespace)"`, `checked is left out: the plugins ["inventory"]`, `"10.2.0.0/16" in allowed.ipAddresses`).
			without("has no case")
		csrgate(t, "test", dir).want(0, "12 passed, 0 failed").without("warning")
		piped(t, source, "import", "approver-policy", "-f", "-", dir).want(2, "exist")
	})
	t.Run("it names a duration that it cannot read", func(t *testing.T) {
		inDays := regexp.MustCompile(`maxDuration: \w+`).ReplaceAllString(source, "maxDuration: 90d")
		piped(t, inDays, "import", "approver-policy", "-f", "-", filepath.Join(t.TempDir(), "policy")).want(0, `its maxDuration "90d" is not`)
	})
	policies, bindings, _ := strings.Cut(source, "---\napiVersion: v1\n")
	for name, test := range map[string]struct{ input, cause string }{
		"policies without RBAC":         {policies, "found no role binding"},
		"RBAC without policies":         {"apiVersion: v1\n" + bindings, "found no CertificateRequestPolicy"},
		"a misspelt restriction":        {strings.Replace(source, "maxDuration", "maxDuraton", 1), "maxDuraton"},
		"value in place of values":      {strings.Replace(source, "values:", "value:", 1), `did you mean "values"`},
		"a misspelt kind":               {strings.Replace(source, "kind: CertificateRequestPolicy", "kind: CertificateRequestPolicies", 1), "kind"},
		"a binding without a namespace": {strings.ReplaceAll(source, ", namespace: team-a", ""), "no metadata.namespace"},
		"policies that nobody may use":  {strings.ReplaceAll(source, "[use]", "[get]"), "no policy can be converted"},
	} {
		t.Run("it writes nothing for "+name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "policy")
			piped(t, test.input, "import", "approver-policy", "-f", "-", dir).want(2, test.cause)
			if _, err := os.Stat(dir); err == nil {
				t.Error("the directory exists")
			}
		})
	}
}
