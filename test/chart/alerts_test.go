package chart_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/csrgate/csrgate/test/must"
)

const runbookURL = "https://github.com/csrgate/csrgate/blob/main/docs/operators/runbook.md"

// alertRules returns the rule file that the Prometheus Operator would write, and each alert's link.
func alertRules(t *testing.T, flags ...string) (rules []byte, links map[string]string) {
	t.Helper()
	r := render(t, append(flags, "--set=monitoring.prometheusRule.enabled=true")...)
	rules = must.Succeed(yaml.Marshal(r["PrometheusRule/csrgate"].Object["spec"]))(t)
	var spec struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	if err := yaml.Unmarshal(rules, &spec); err != nil {
		t.Fatal(err)
	}
	links = map[string]string{}
	for _, rule := range spec.Groups[0].Rules {
		links[rule.Alert] = rule.Annotations["runbook_url"]
	}
	return rules, links
}

func TestEachAlertFiresWhenItShouldAndNoOtherDoes(t *testing.T) {
	t.Parallel()
	rules, links := alertRules(t)
	dir, cases := t.TempDir(), read(t, "testdata/alerts.yaml")
	for name, content := range map[string][]byte{"rules.yaml": rules, "cases.yaml": []byte(cases)} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	must.Succeed(run(tool(t, "promtool"), "test", "rules", filepath.Join(dir, "cases.yaml")))(t)
	for alert := range links {
		if !strings.Contains(cases, `alertname="`+alert+`"`) {
			t.Errorf("no case fires %s", alert)
		}
	}
}

func TestEachAlertLinksToItsSectionOfTheRunbook(t *testing.T) {
	t.Parallel()
	sections := map[string]string{}
	for line := range strings.Lines(read(t, root+"/docs/operators/runbook.md")) {
		if name, found := strings.CutPrefix(strings.TrimSpace(line), "### "); found {
			sections[name] = runbookURL + "#" + strings.ToLower(name)
		}
	}
	_, links := alertRules(t)
	expect(t, "links", links, sections)

	delete(sections, "CsrgateDown")
	_, links = alertRules(t, "--set=monitoring.prometheusRule.disabled={CsrgateDown}")
	expect(t, "alerts with one disabled", slices.Sorted(maps.Keys(links)), slices.Sorted(maps.Keys(sections)))
}

func TestTheServiceMonitorFindsTheMetricsPort(t *testing.T) {
	t.Parallel()
	r := render(t, "--set=monitoring.serviceMonitor.enabled=true,monitoring.serviceMonitor.labels.release=prometheus")
	monitor, service := r["ServiceMonitor/csrgate"], get[corev1.Service](t, r, "Service/csrgate")
	expect(t, "label", monitor.GetLabels()["release"], "prometheus")
	selector, _, _ := unstructured.NestedStringMap(monitor.Object, "spec", "selector", "matchLabels")
	expect(t, "selector", selector, service.Spec.Selector)
	for key, value := range selector {
		expect(t, "the Service's "+key, service.Labels[key], value)
	}
	endpoints, _, _ := unstructured.NestedSlice(monitor.Object, "spec", "endpoints")
	expect(t, "endpoints", endpoints, []any{map[string]any{"port": service.Spec.Ports[1].Name}})
}
