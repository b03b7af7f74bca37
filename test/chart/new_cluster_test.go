package chart_test

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/csrgate/csrgate/test/must"
)

func TestAGeneratedCertificateIsOneThatTheAPIServerAccepts(t *testing.T) {
	t.Parallel()
	for _, helm := range helms() {
		r := parse(t, must.Succeed(template(t, helm, inCluster, "--values="+chart+"/values-new-cluster.yaml"))(t))
		secret := get[corev1.Secret](t, r, "Secret/"+deployment(t, r).Template.Spec.Volumes[0].Secret.SecretName)
		served := must.Succeed(tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"]))(t).Leaf
		configuration := webhookConfiguration(t, r)
		for _, entry := range configuration.Webhooks {
			roots, service := x509.NewCertPool(), entry.ClientConfig.Service
			roots.AppendCertsFromPEM(entry.ClientConfig.CABundle)
			must.Succeed(served.Verify(x509.VerifyOptions{Roots: roots, DNSName: service.Name + "." + service.Namespace + ".svc", CurrentTime: time.Now().AddDate(4, 11, 0)}))(t)
		}
		expect(t, "cert-manager's injection", configuration.Annotations["cert-manager.io/inject-ca-from"], "")
		for key, object := range r {
			expect(t, key+" needs cert-manager", object.GetAPIVersion() == "cert-manager.io/v1", false)
		}
	}
}

func TestWithAnAPIServerAddressNoPodNeedsAServiceOrClusterDNS(t *testing.T) {
	t.Parallel()
	for url, want := range map[string][2]string{
		"https://api.example.com":  {"api.example.com", "443"},
		"https://192.0.2.1:6443/":  {"192.0.2.1", "6443"},
		"https://[2001:db8::1]":    {"2001:db8::1", "443"},
		"https://[2001:db8::1]:64": {"2001:db8::1", "64"},
	} {
		r := render(t, "--set=hostNetwork=true", "--set-literal=apiServer="+url)
		for _, pod := range []corev1.PodSpec{deployment(t, r).Template.Spec, get[batchv1.Job](t, r, "Job/csrgate-status").Spec.Template.Spec} {
			for i, name := range []string{"KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"} {
				expect(t, url+" gives "+name, slices.Contains(pod.Containers[0].Env, corev1.EnvVar{Name: name, Value: want[i]}), true)
			}
			expect(t, "dnsPolicy", pod.DNSPolicy, corev1.DNSDefault)
		}
	}
}
