package properties

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/test/must"
)

func caseFiles(t *testing.T) []string {
	t.Helper()
	files := must.Get(filepath.Glob("../cases/*.yaml"))
	if len(files) == 0 {
		t.Fatal("no case files")
	}
	return files
}

// renewing is a kubelet that already serves what the prepared asks for.
type renewing struct{ prepared cases.Prepared }

func (r renewing) Served(context.Context, *policy.Policy, *inventory.Node, []string) (*inventory.ServedCertificate, error) {
	asked := must.Get(csr.Parse(r.prepared.Request.CSR))
	return &inventory.ServedCertificate{CommonName: asked.CommonName, Organizations: asked.Organizations, DNSNames: asked.DNSNames, IPAddresses: asked.IPAddresses}, nil
}

// casesWithout reads a case file with the rule turned off in every case, whatever its own settings say.
func casesWithout(id, file string) []cases.Case {
	var content struct{ Cases []tree }
	if err := yaml.Unmarshal(must.Get(os.ReadFile(file)), &content); err != nil {
		panic(err)
	}
	for _, within := range content.Cases {
		for _, key := range []string{"settings", "rules"} {
			if within[key] == nil {
				within[key] = tree{}
			}
			within, _ = within[key].(tree)
		}
		within[id] = "off"
	}
	return must.Get(cases.Read(file, bytes.NewReader(must.Get(yaml.Marshal(content)))))
}

func TestWithoutAnyOneRuleSomeCaseFails(t *testing.T) {
	runner := cases.NewRunner(defaults())
	passes := func(c cases.Case) bool { return len(must.Get(runner.Run(t.Context(), &c)).Mismatches) == 0 }
	for _, file := range caseFiles(t) {
		for _, c := range must.Get(cases.ReadFile(file)) {
			if !passes(c) {
				t.Fatalf("%s fails with every rule in place", c.Place())
			}
		}
	}
	// No case can say what a kubelet serves. For a rule that reads that, the evidence of a renewal stands in.
	renews := func(c cases.Case) bool {
		prepared := must.Get(runner.Prepare(&c))
		unaided := decide(t, prepared).Approvable
		prepared.Gate.Kubelets = renewing{prepared}
		return !unaided && decide(t, prepared).Approvable
	}
	const ordinary = "../cases/ordinary.yaml"
	for _, rule := range defaults().Rules() {
		t.Run(rule.ID, func(t *testing.T) {
			missed := func(file string) bool {
				return slices.ContainsFunc(casesWithout(rule.ID, file), func(c cases.Case) bool { return !passes(c) })
			}
			if rule.Reads&policy.ServedFact != 0 {
				if !slices.ContainsFunc(must.Get(cases.ReadFile(ordinary)), renews) || slices.ContainsFunc(casesWithout(rule.ID, ordinary), renews) {
					t.Error("renewals do not depend on the rule")
				}
			} else if !slices.ContainsFunc(caseFiles(t), missed) {
				t.Error("every case passes without the rule")
			}
		})
	}
}
