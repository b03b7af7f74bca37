package integration

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

// No kubelet runs the pods here, so this release stays down. test/e2e has one that comes up.
func TestHelmManagesAReleaseWhoseGateIsDown(t *testing.T) {
	for _, name := range []string{"helm3", "helm"} {
		t.Run(name, func(t *testing.T) {
			tools, err := controlplane.Tools(name)
			check(t, err)
			t.Cleanup(func() { check(t, cluster.Reset(context.Background())) })
			helm := func(args ...string) (string, error) {
				output, err := cluster.Admin.Command(context.Background(), filepath.Join(tools, name), append(args, "--namespace="+name, "--no-hooks")...).CombinedOutput()
				if err != nil {
					return "", fmt.Errorf("%s: %w: %s", args[0], err, output)
				}
				return string(output), cluster.WaitForWebhooks(context.Background())
			}
			upgrade := func(flags ...string) (string, error) {
				return helm(append([]string{"upgrade", "--install", "gate", "../../charts/csrgate", "--create-namespace", "--set=image.repository=csrgate"}, flags...)...)
			}
			approve := func() error { return alice().Approve(t.Context(), goodCSR(t).Name) }
			ownCertificate := []string{"--set=certificate.existingSecret=tls", "--set-file=certificate.caBundle=" + cluster.CA.CertFile}

			_, err = upgrade()
			check(t, mentions(fmt.Sprint(err), "cert-manager is not installed", "gate-csrgate."+name+".svc"))

			notes, err := upgrade(append(ownCertificate, "--set=policy.settings.mode=warn")...)
			check(t, err)
			t.Cleanup(func() {
				_, err := helm("uninstall", "gate", "--ignore-not-found")
				check(t, err)
			})
			check(t, mentions(notes, "warn mode", "every approval passes"))
			check(t, approve())

			notes, err = upgrade(append(ownCertificate, "--set=approver.enabled=true,networkPolicy.enabled=true,monitoring.dashboard.enabled=true")...)
			check(t, err)
			check(t, mentions(notes, "kubectl delete validatingwebhookconfiguration gate-csrgate"))
			check(t, stoppedBy(closedEntry, approve()))

			_, err = helm("rollback", "gate", "1")
			check(t, err)
			check(t, approve())

			// An upgrade puts back a gate that was taken out.
			check(t, cluster.Admin.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(t.Context(), "gate-csrgate", metav1.DeleteOptions{}))
			_, err = upgrade(ownCertificate...)
			check(t, err)
			check(t, stoppedBy(closedEntry, approve()))

			_, err = helm("uninstall", "gate")
			check(t, err)
			check(t, approve())
		})
	}
}
