package status

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/csrgate/csrgate/internal/kube/installation"
	"github.com/csrgate/csrgate/internal/policy"
)

// probeAttempts allows for a replica that has just died: the Service sends it calls until Kubernetes notices.
const probeAttempts = 4

// checkReach tests whether the API server can call csrgate.
func (in *inspection) checkReach(ctx context.Context) {
	if in.entry(probeEntry) == nil {
		in.probeSkipped(Degraded, "the webhook configuration lacks the entry "+probeEntry, in.reapply())
		return
	}
	name := in.installed.PolicyConfigMap + installation.ProbeSuffix
	var failure string
	for range probeAttempts {
		err := in.probe(ctx, name)
		if err == nil {
			in.add(Unavailable, "webhook", "the API server does not call csrgate: it let a probe pass that csrgate refuses",
				"check that its admission plugin ValidatingAdmissionWebhook is on, and that the platform does not exempt this namespace from webhooks")
			return
		}
		// The API server names the webhook that refused or failed only in its message, and it may be someone else's.
		if strings.Contains(err.Error(), fmt.Sprintf("admission webhook %q denied", probeEntry)) {
			in.Reached = true
			break
		}
		_, cause, called := strings.Cut(err.Error(), fmt.Sprintf("failed calling webhook %q: ", probeEntry))
		if !called {
			in.probeSkipped(Note, err.Error(), fmt.Sprintf("run this as a user who may create and patch the ConfigMap %s/%s; it is only a dry run", in.Namespace, name))
			return
		}
		failure = strings.TrimPrefix(cause, "failed to call webhook: ")
		if in.ready() == 0 {
			break
		}
	}
	switch {
	case !in.Reached:
		in.add(Unavailable, "webhook", "the API server cannot call csrgate: "+failure,
			in.reachRemedy(failure)+". To let all approvals pass meanwhile, run `kubectl delete validatingwebhookconfiguration "+in.installed.Webhooks.Name+"`")
	case failure != "":
		in.add(Degraded, "webhook", "some of the API server's calls fail: "+failure, "if a replica has just been lost, wait. Otherwise "+in.reachRemedy(failure))
	}
}

// probe applies a broken policy in a dry run, which stores nothing. The chart's probe entry matches only this
// request and fails closed, so the error is either csrgate's refusal or the reason why the call failed.
// It uses apply because RBAC can limit an apply to one name, but not a create.
func (in *inspection) probe(ctx context.Context, name string) error {
	broken := applyv1.ConfigMap(name, in.Namespace).WithData(map[string]string{policy.SettingsFile: "mode: probe"})
	_, err := in.client.CoreV1().ConfigMaps(in.Namespace).Apply(ctx, broken, metav1.ApplyOptions{FieldManager: "csrgate", DryRun: []string{metav1.DryRunAll}})
	return err
}

// probeSkipped reports that the probe could not be made. The replicas' readiness then decides whether the gate is available.
func (in *inspection) probeSkipped(severity Severity, why, remedy string) {
	in.add(severity, "webhook", "could not test whether the API server can call csrgate: "+why, remedy)
	if in.ready() == 0 {
		in.add(Unavailable, "replicas", "no replica is ready", "see "+in.kubectl("describe pods -l %s", installation.AppSelector))
	}
}

func (in *inspection) reachRemedy(failure string) string {
	switch {
	case strings.Contains(failure, "x509:"):
		return "the CA bundle does not match csrgate's certificate: " + in.restoreCABundle()
	case strings.Contains(failure, "remote error: tls:"):
		return "have the API server present a certificate that the chart value webhook.clientCertificate accepts"
	case in.ready() == 0:
		return "get a replica ready"
	default:
		return "check that the cluster routes Services. Then open the webhook's port from the control plane to the pods (firewall, NetworkPolicy), or use the chart value hostNetwork"
	}
}
