package chart_test

import (
	"encoding/binary"
	"maps"
	"testing"
	"unicode/utf16"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/csrgate/csrgate/test/must"
)

func webhookConfiguration(t *testing.T, r release) admissionv1.ValidatingWebhookConfiguration {
	t.Helper()
	return get[admissionv1.ValidatingWebhookConfiguration](t, r, "ValidatingWebhookConfiguration/csrgate")
}

// failsClosed names the entries that stop a request when no replica answers.
func failsClosed(t *testing.T, r release) (names []string) {
	t.Helper()
	for _, entry := range webhookConfiguration(t, r).Webhooks {
		if *entry.FailurePolicy == admissionv1.Fail && entry.Name != "probe.csrgate.io" {
			names = append(names, entry.Name)
		}
	}
	return names
}

func policyFiles(t *testing.T, r release) map[string]string {
	t.Helper()
	configMap, files := get[corev1.ConfigMap](t, r, "ConfigMap/csrgate-policy"), map[string]string{}
	maps.Copy(files, configMap.Data)
	for name, content := range configMap.BinaryData {
		files[name] = string(content)
	}
	return files
}

func TestSettingsReachTheConfigMapAndWarnModeFailsOpen(t *testing.T) {
	t.Parallel()
	closed := []string{"approval.csrgate.io", "annotations.csrgate.io"}
	type row struct {
		name, flag, settings string
		closed               []string
	}
	text := func(name, settings string, closed []string) row {
		return row{name, "--set-file=policy.settings=" + file(t, settings), settings, closed}
	}
	powerShell := must.Succeed(binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeffmode: warn\r\n"))))(t)
	for _, test := range []row{
		{"none", "--set=replicas=2", "{}\n", closed},
		{"a map in warn mode", "--set=policy.settings.mode=warn", "mode: warn\n", nil},
		{"a map with one rule in warn", "--set=policy.settings.rules.no-ca=warn", "rules:\n  no-ca: warn\n", closed},
		{"a map with a bare off", "--values=" + file(t, "policy: {settings: {rules: {no-ca: off}}}"), "rules:\n  no-ca: \"off\"\n", closed},
		{"warn mode that is told to fail closed", "--set=policy.settings.mode=warn,webhook.failurePolicy=Fail", "mode: warn\n", closed},
		text("text in warn mode", "---\nmode: warn # for now\nrules: {no-ca: off}\n\n", nil),
		text("text that only mentions warn mode", "# mode: warn\ncustom:\n  mode: warn", closed),
		text("comments alone", "# nothing yet\n", closed),
		text("CRLF and a byte order mark", "\ufeffmode: warn\r\nprofiles: []\r\n", nil),
		text("UTF-16", string(powerShell), nil),
	} {
		t.Run(test.name, func(t *testing.T) {
			r := render(t, test.flag)
			expect(t, "files", policyFiles(t, r), map[string]string{"settings.yaml": test.settings})
			expect(t, "closed entries", failsClosed(t, r), test.closed)
		})
	}
}

func TestARuleArrivesUnchangedHoweverItIsNamed(t *testing.T) {
	t.Parallel()
	const rego = "package csrgate.rules.mine\n\n# ---\ndeny contains `{{ <é> }}` if {\n\ttrue \n}\n"
	for _, key := range []string{"mine", "mine.rego", `mine\.rego`} {
		r := render(t, "--set-file=policy.rules."+key+"="+file(t, rego))
		expect(t, key, policyFiles(t, r), map[string]string{"settings.yaml": "{}\n", "mine.rego": rego})
	}
}

func TestLayersReachTheConfigMapAndTheLastModeCounts(t *testing.T) {
	t.Parallel()
	flags := []string{"--set=policy.settings.mode=enforce", "--set-file=policy.layers.prod=" + file(t, "mode: warn # for now\n")}
	r := render(t, flags...)
	expect(t, "files", policyFiles(t, r), map[string]string{"settings.yaml": "mode: enforce\n", "prod.settings.yaml": "mode: warn # for now\n"})
	expect(t, "closed entries", failsClosed(t, r), nil)

	r = render(t, append(flags, "--set=policy.layers.prod-eu.mode=enforce")...)
	expect(t, "the later layer", policyFiles(t, r)["prod-eu.settings.yaml"], "mode: enforce\n")
	expect(t, "closed entries", failsClosed(t, r), []string{"approval.csrgate.io", "annotations.csrgate.io"})
}
