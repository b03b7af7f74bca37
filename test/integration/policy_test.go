package integration

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

const noInterns = `package csrgate.rules.no_interns

deny contains "interns get no certificates" if input.request.commonName == "intern"
`

func policyConfigMap(files map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: controlplane.GateNamespace, Name: controlplane.PolicyConfigMap},
		Data:       files,
	}
}

// breakPolicy gets a policy that does not compile past /policy, as an upgrade to another version would.
func breakPolicy(t *testing.T) {
	t.Helper()
	broken := policyConfigMap(map[string]string{"settings.yaml": "fromTheFuture: true"})
	broken.Labels = map[string]string{"csrgate.io/version": "99.0.0"}
	check(t, cluster.Admin.Objects.Update(t.Context(), broken))
}

func deletePolicy(t *testing.T) {
	t.Helper()
	check(t, cluster.Admin.Objects.Delete(t.Context(), policyConfigMap(nil)))
}

func policyHash(t *testing.T, replica *controlplane.Replica) string {
	t.Helper()
	page, err := replica.Metrics(t.Context())
	check(t, err)
	hashes := regexp.MustCompile(`(?m)^csrgate_policy_info\{.*hash="(\w+)"`).FindAllStringSubmatch(page, -1)
	if len(hashes) != 1 {
		t.Fatalf("%s reports the policies %q", replica.Name, hashes)
	}
	return hashes[0][1]
}

// refusesInterns asks the one replica, which the API server offers no way to choose.
func refusesInterns(t *testing.T, replica *controlplane.Replica) error {
	t.Helper()
	intern := submit(t, controlplane.Person("intern"), controlplane.ClientRequest("intern"))
	return refusal(postReview(t, caller(nil), replica, reviewOf(intern)), "[no-interns]")
}

func TestABrokenPolicyIsRefusedWhenItIsApplied(t *testing.T) {
	gate := install(t, controlplane.GateOptions{})
	for _, test := range []struct {
		name, file, text string
		want             []string
	}{
		{"Rego that does not parse", "mine.rego", noInterns + "\ndeny contains ) if true\n", []string{"mine.rego:5"}},
		{"a misspelt input field", "mine.rego", strings.Replace(noInterns, "commonName", "comonName", 1), []string{"mine.rego:3", "comonName"}},
		{"a rule that calls the network", "mine.rego", noInterns + "\ndeny contains \"x\" if http.send({})\n", []string{"mine.rego:5", "http.send"}},
		{"a misspelt setting", "settings.yaml", "mode: enforce\nnodez: {}\n", []string{"settings.yaml:2", "nodez"}},
		{"a misspelt rule id", "settings.yaml", "rules:\n  no-cas: warn\n", []string{"settings.yaml:2", "no-cas"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			err := gate.SetPolicy(t.Context(), map[string]string{test.file: test.text})
			if !apierrors.IsForbidden(err) { // kubectl hides the message of an Invalid
				t.Fatalf("got %v, want Forbidden", err)
			}
			check(t, mentions(err.Error(), test.want...))
		})
	}

	t.Run("but not another ConfigMap with the same contents", func(t *testing.T) {
		other := policyConfigMap(map[string]string{"settings.yaml": "nodez: {}"})
		other.Name = "other"
		check(t, errors.Join(cluster.Admin.Objects.Create(t.Context(), other), cluster.Admin.Objects.Delete(t.Context(), other)))
	})
}

func TestThePolicysLifeCycle(t *testing.T) {
	gate := install(t, controlplane.GateOptions{Replicas: 2})
	files := map[string]string{"settings.yaml": "{}", "no_interns.rego": noInterns}
	first := policyHash(t, gate.Replica())
	var edited string
	var latecomer *controlplane.Replica
	wantEditInForce := func(t *testing.T, degraded float64, replicas []*controlplane.Replica) {
		t.Helper()
		for _, replica := range replicas {
			waitForMetric(t, replica, degraded, "csrgate_policy_degraded")
			check(t, replica.Ready(t.Context()))
			check(t, refusesInterns(t, replica))
			if hash := policyHash(t, replica); hash != edited {
				t.Errorf("%s has the policy %s, want %s", replica.Name, hash, edited)
			}
		}
		check(t, alice().Approve(t.Context(), goodCSR(t).Name))
	}

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a good edit comes into force on both replicas", func(t *testing.T) {
			check(t, gate.SetPolicy(t.Context(), files))
			for _, replica := range gate.Replicas() {
				eventually(t, func() error {
					if edited = policyHash(t, replica); edited == first {
						return fmt.Errorf("%s still has the first policy", replica.Name)
					}
					return nil
				})
			}
			wantEditInForce(t, 0, gate.Replicas())
		}},
		{"a policy for another version is let in, and the last good one stays in force", func(t *testing.T) {
			breakPolicy(t)
			wantEditInForce(t, 1, gate.Replicas())
			if metric(t, gate.Replica(), "csrgate_policy_load_errors_total") == 0 {
				t.Error("no load error was counted")
			}
		}},
		{"a new replica that finds no good policy is not ready, and approves nothing", func(t *testing.T) {
			var err error
			latecomer, err = gate.AddReplica()
			check(t, err)
			eventually(t, func() error { return mentions(latecomer.Stderr(), "fromTheFuture") })
			if latecomer.Ready(t.Context()) == nil {
				t.Error("it is ready")
			}
			if postReview(t, caller(nil), latecomer, reviewOf(goodCSR(t))) == nil {
				t.Error("it fell back to the defaults")
			}
		}},
		{"mending the policy heals every replica", func(t *testing.T) {
			check(t, gate.SetPolicy(t.Context(), files))
			check(t, latecomer.WaitReady(t.Context()))
			wantEditInForce(t, 0, gate.Replicas())
		}},
		{"deleting the policy leaves the last good one in force", func(t *testing.T) {
			deletePolicy(t)
			wantEditInForce(t, 1, gate.Replicas())
		}},
		{"creating it again ends the degradation", func(t *testing.T) {
			check(t, cluster.Admin.Objects.Create(t.Context(), policyConfigMap(files)))
			wantEditInForce(t, 0, gate.Replicas())
		}},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}
