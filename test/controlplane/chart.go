package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/csrgate/csrgate/test/must"
)

// render runs `helm template`, with a certificate of the cluster's CA in place of cert-manager's.
func (g *Gate) render(ctx context.Context, options GateOptions) (string, error) {
	args := []string{
		"template", GateName, "charts/csrgate", "--namespace=" + GateNamespace, "--no-hooks", "--values=-",
		"--set=image.repository=csrgate,certificate.existingSecret=csrgate-tls", "--set-file=certificate.caBundle=" + g.cluster.CA.CertFile,
	}
	if options.Settings != "" {
		file := filepath.Join(g.dir, "settings.yaml")
		if err := os.WriteFile(file, []byte(options.Settings), 0o600); err != nil {
			return "", err
		}
		args = append(args, "--set-file=policy.settings="+file)
	}
	for name, rego := range options.Rules {
		file := filepath.Join(g.dir, name)
		if err := os.WriteFile(file, []byte(rego), 0o600); err != nil {
			return "", err
		}
		args = append(args, fmt.Sprintf("--set-file=policy.rules.%s=%s", strings.TrimSuffix(name, ".rego"), file))
	}
	helm := exec.CommandContext(ctx, filepath.Join(g.cluster.Tools, "helm"), args...)
	helm.Stdin = strings.NewReader(options.Values)
	return outputAtRoot(helm)
}

// applyWorkload creates what the chart renders, up to the webhook configuration, which it returns.
// No controller acts on the Deployment: it only lends the replicas its arguments and its ServiceAccount.
func (g *Gate) applyWorkload(ctx context.Context) (webhooks *admissionv1.ValidatingWebhookConfiguration, _ error) {
	err := eachObject(g.Manifest, func(object *unstructured.Unstructured) error {
		switch object.GetKind() {
		case "ValidatingWebhookConfiguration":
			webhooks = &admissionv1.ValidatingWebhookConfiguration{}
			return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, webhooks)
		case "Deployment":
			var deployment appsv1.Deployment
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment); err != nil {
				return err
			}
			g.pod = deployment.Spec.Template.Spec
		case "Service":
			// The API server calls a URL on loopback over HTTP/2, but a Service over HTTP/1.1, as in production.
			object.Object["spec"] = map[string]any{"type": string(corev1.ServiceTypeExternalName), "externalName": loopback}
		}
		return g.cluster.Admin.apply(ctx, object)
	})
	return webhooks, err
}

// applyWebhooks closes the gate, with every entry pointed at the replicas' stand-in Service.
func (g *Gate) applyWebhooks(ctx context.Context, webhooks *admissionv1.ValidatingWebhookConfiguration) error {
	for _, webhook := range webhooks.Webhooks {
		webhook.ClientConfig.Service.Port = new(g.service.port())
	}
	if err := g.cluster.Admin.Apply(ctx, string(must.Get(yaml.Marshal(webhooks)))); err != nil {
		return err
	}
	return g.cluster.WaitForWebhooks(ctx)
}
