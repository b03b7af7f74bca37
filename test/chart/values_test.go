package chart_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/csrgate/csrgate/internal/version"
	"github.com/csrgate/csrgate/test/must"
)

const (
	// inCluster stands for discovery: Helm knows kinds only when it has a cluster.
	inCluster = "--api-versions=apps/v1/Deployment"
	someCA    = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"
)

func TestBadValuesAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	ca := file(t, someCA)
	for _, test := range []struct {
		name  string
		flags []string
		want  string
	}{
		{"no image", []string{"--set=image.repository="}, "image.repository is required"},
		{"no cert-manager", []string{inCluster}, "cert-manager is not installed"},
		{"no cert-manager to inject an own Secret's CA", []string{inCluster, "--set=certificate.existingSecret=tls"}, "--set-file certificate.caBundle"},
		{"a Kubernetes without matchConditions", []string{"--kube-version=1.27.9"}, ">=1.28.0-0"},
		{"a misspelt value", []string{"--set=replica=3"}, "replica"},
		{"a misspelt nested value", []string{"--set=outage.nodeBootstrap.enable=true"}, "enable"},
		{"a path for settings", []string{"--set=policy.settings=policy/settings.yaml"}, "use --set-file"},
		{"settings that are no YAML", []string{"--set-file=policy.settings=" + file(t, "mode: warn\n rules: [")}, "line 2"},
		{"one rule under two names", []string{`--set=policy.rules.a=x,policy.rules.a\.rego=y`}, "a.rego twice"},
		{"settings beside a ConfigMap of one's own", []string{"--set=policy.existingConfigMap=mine,policy.settings.mode=warn"}, "one or the other"},
		{"an approver for no signer", []string{"--set=approver.enabled=true", "--set-json=approver.signers=[]"}, "signers"},
		{"an approver whose signers are deleted", []string{"--set=approver.enabled=true,approver.signers=null"}, "signers"},
		{"a Secret and an issuer", []string{"--set=certificate.existingSecret=tls,certificate.issuerRef.name=ca"}, "exclude each other"},
		{"a generated certificate and an issuer", []string{"--set=certificate.generate=true,certificate.issuerRef.name=ca"}, "set only one"},
		{"an API server that is no URL", []string{"--set=apiServer=192.0.2.1:6443"}, "apiServer"},
		{"an API server behind a proxy's path", []string{"--set=apiServer=https://proxy.example.com/clusters/1"}, "apiServer"},
		{"a CA for the chart's own chain", []string{"--set-file=certificate.caBundle=" + ca}, "certificate.existingSecret"},
		{"a path for a CA", []string{"--set=certificate.existingSecret=tls,certificate.caBundle=ca.crt"}, "BEGIN CERTIFICATE"},
		{"a certificate that outlives its CA", []string{"--set=certificate.duration=100000h"}, "duration"},
		{"client names without a CA", []string{"--set=webhook.clientCertificate.names={kube-apiserver}"}, "needs webhook.clientCertificate.ca"},
		{"one port twice", []string{"--set=ports.health=8080"}, "ports must differ"},
		{"a NetworkPolicy on the host's network", []string{"--set=hostNetwork=true,networkPolicy.enabled=true"}, "would protect nothing"},
		{"an unknown alert", []string{"--set=monitoring.prometheusRule.enabled=true,monitoring.prometheusRule.disabled={Down}"}, `no alert "Down"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			for _, helm := range helms() {
				if _, err := template(t, helm, test.flags...); err == nil || !strings.Contains(err.Error(), test.want) {
					t.Errorf("%s: got %v, want an error with %q", helm, err, test.want)
				}
			}
		})
	}
}

func TestAParentChartsValuesChangeNothing(t *testing.T) {
	t.Parallel()
	expect(t, "release", render(t, "--set=global.region=eu,enabled=true"), render(t))
}

type schema struct {
	Properties           map[string]schema `json:"properties"`
	AdditionalProperties any               `json:"additionalProperties"`
}

func TestEveryObjectWithNamedFieldsIsClosed(t *testing.T) {
	t.Parallel()
	var top schema
	if err := yaml.Unmarshal([]byte(read(t, chart+"/values.schema.json")), &top); err != nil || len(top.Properties) == 0 {
		t.Fatalf("no schema: %v", err)
	}
	var walk func(string, schema)
	walk = func(path string, s schema) {
		if len(s.Properties) > 0 && s.AdditionalProperties != false {
			t.Errorf("%s admits unknown keys", path)
		}
		for name, child := range s.Properties {
			walk(path+"."+name, child)
		}
	}
	walk("values", top)
}

func TestTheChartPassesLintAndHasTheProgramsVersion(t *testing.T) {
	t.Parallel()
	for _, helm := range helms() {
		must.Succeed(run(tool(t, helm), "lint", "--strict", chart, "--set=image.repository=example.com/csrgate"))(t)
	}
	var metadata struct{ Version, AppVersion string }
	if err := yaml.Unmarshal([]byte(read(t, chart+"/Chart.yaml")), &metadata); err != nil {
		t.Fatal(err)
	}
	expect(t, "version", metadata.Version, version.Version)
	expect(t, "appVersion", metadata.AppVersion, version.Version)
}

func TestConfigIsCurrent(t *testing.T) {
	t.Parallel()
	tool(t, "helm") // so that the script has no download to report
	if must.Succeed(run(root+"/config/render.sh"))(t) != read(t, root+"/config/manifests.yaml") {
		t.Error("config/manifests.yaml is stale: run go generate ./config")
	}
	built := parse(t, must.Succeed(run(tool(t, "kubectl"), "kustomize", root+"/config"))(t))
	for _, key := range []string{"Namespace/csrgate", "Deployment/csrgate", "ValidatingWebhookConfiguration/csrgate"} {
		if built[key] == nil {
			t.Errorf("kustomize leaves out %s", key)
		}
	}
	expect(t, "namespace of the role for Events", built["Role/csrgate-default"].GetNamespace(), "default")
}
