package cli

import (
	"cmp"
	"crypto/x509/pkix"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/spf13/cobra"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/policy"
)

// decisionView is a decision as -o json prints it.
type decisionView struct {
	*gate.Decision
	// State is empty for a request that a Node has yet to file.
	State   csr.State    `json:"state,omitempty"`
	Subject *subjectView `json:"subject,omitempty"`
	Cluster *clusterView `json:"cluster,omitempty"`
}

// viewDecision is the view of the decision on the i-th request.
func (in *checkInput) viewDecision(i int, d *gate.Decision) decisionView {
	view := decisionView{Decision: d, Subject: subjectOf(d.Parsed), Cluster: in.cluster}
	if i < len(in.requests) {
		view.State = in.requests[i].state
	}
	return view
}

// subjectView is the identity that a request asks for. To Kubernetes, these are the user and its groups.
type subjectView struct {
	CommonName    string   `json:"commonName"`
	Organizations []string `json:"organizations"`
}

// subjectOf returns nil for a request that could not be read.
func subjectOf(parsed *csr.Parsed) *subjectView {
	if parsed == nil {
		return nil
	}
	return &subjectView{parsed.CommonName, parsed.Organizations}
}

// String escapes the names, so that a comma in one cannot pass for the start of the next.
func (s *subjectView) String() string {
	if s == nil {
		return ""
	}
	return pkix.Name{CommonName: s.CommonName, Organization: s.Organizations}.String()
}

// clusterView tells apart the output of several clusters. Many kubeconfigs use the same names, so it has the address too.
type clusterView struct {
	Name    string `json:"name"`
	Context string `json:"context"`
	Server  string `json:"server"`
}

// view names the cluster that the flags choose. Call it once connecting has worked.
func (f clusterFlags) view() *clusterView {
	kubeconfig, _ := f.ToRawKubeConfigLoader().RawConfig() // A pod has none.
	view := &clusterView{Name: *f.ClusterName, Context: cmp.Or(*f.Context, kubeconfig.CurrentContext)}
	if context := kubeconfig.Contexts[view.Context]; context != nil && view.Name == "" {
		view.Name = context.Cluster
	}
	if config, err := f.ToRESTConfig(); err == nil {
		view.Server = config.Host
	}
	return view
}

// printInputs writes one JSON document for each CSR, so that a single one can go straight to opa eval --input.
func printInputs(cmd *cobra.Command, decisions []gate.Decision) error {
	for _, d := range decisions {
		if d.Input == nil {
			cmd.PrintErrf("CSR %s has no input: %v\n", gate.Quote(d.CSR), slices.Concat(d.Violations, d.Warnings))
			continue
		}
		input, err := encodeInput(d.Input)
		if err != nil {
			return err
		}
		if err := printJSON(cmd.OutOrStdout(), input); err != nil {
			return err
		}
	}
	return nil
}

func encodeInput(input *policy.Input) (jsontext.Value, error) {
	value, err := ast.JSON(input.Value())
	if err != nil {
		return nil, err
	}
	return json.Marshal(value) // It knows OPA's numbers.
}
