package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// podsOf returns the pod of each workload in one of the chart's templates.
func podsOf(t *testing.T, template string, flags ...string) (pods []*corev1.Pod) {
	t.Helper()
	for document := range strings.SplitSeq(string(renderTemplate(t, template, flags...)), "\n---\n") {
		var workload struct {
			Kind string
			Spec struct{ Template corev1.PodTemplateSpec }
		}
		check(t, yaml.Unmarshal([]byte(document), &workload))
		pod := &corev1.Pod{ObjectMeta: workload.Spec.Template.ObjectMeta, Spec: workload.Spec.Template.Spec}
		if workload.Kind == "Pod" {
			check(t, yaml.UnmarshalStrict([]byte(document), pod))
		}
		if len(pod.Spec.Containers) > 0 {
			pod.Name, pod.Namespace = strings.ToLower(workload.Kind), ""
			pods = append(pods, pod)
		}
	}
	return pods
}

func TestEveryPodOfTheChartIsRestrictedAndLeavesItsUserToOpenShift(t *testing.T) {
	const accounts = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: csrgate, namespace: restricted}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: csrgate-status, namespace: restricted}}`
	check(t, cluster.Admin.Apply(t.Context(),
		"{apiVersion: v1, kind: Namespace, metadata: {name: restricted, labels: {pod-security.kubernetes.io/enforce: restricted}}}\n---"+accounts))
	t.Cleanup(func() { check(t, cluster.Admin.Delete(context.Background(), accounts)) })
	admit := func(pod *corev1.Pod) error {
		_, err := cluster.Admin.CoreV1().Pods("restricted").Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}

	pods := append(podsOf(t, "deployment.yaml", "--set=machines.kubeconfigSecret.name=management"), podsOf(t, "status-check.yaml")...)
	if len(pods) != 3 {
		t.Fatalf("found %d pods, want a replica, the Job's and the test's", len(pods))
	}
	for _, pod := range pods {
		check(t, admit(pod))
		if security := pod.Spec.SecurityContext; security.RunAsUser != nil || security.FSGroup != nil || pod.Spec.Containers[0].SecurityContext.RunAsUser != nil {
			t.Errorf("the %s names a user", pod.Name)
		}
	}
	check(t, mentions(fmt.Sprint(admit(podsOf(t, "deployment.yaml", "--set=hostNetwork=true")[0])), "violates PodSecurity", "hostNetwork=true"))
}
