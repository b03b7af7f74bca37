package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/spf13/cobra"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/policy"
)

// printDecisions writes a table, then the reasons for each CSR that has any, then a summary.
func printDecisions(w io.Writer, d *docket, decisions []gate.Decision) error {
	out := bufio.NewWriter(w)
	var rows [][]string
	var unchecked []string
	settled := 0
	for i, decision := range decisions {
		state := csr.StateOf(d.csrs[i])
		rows = append(rows, []string{
			decision.CSR, strings.TrimPrefix(decision.Signer, "kubernetes.io/"), decision.Requester, string(state), verdictOf(&decision), rulesOf(&decision),
		})
		if !decision.Allowed && state != csr.Pending {
			settled++
		}
		unchecked = append(unchecked, decision.Unchecked...)
	}
	if err := printVerdicts(out, []string{"CSR", "SIGNER", "REQUESTER", "STATE", "VERDICT", "RULES"}, rows, d, decisions); err != nil {
		return err
	}
	if settled > 0 {
		_, _ = fmt.Fprintf(out, "%d of the refused are no longer pending, and were judged on the Nodes as they are now.\n", settled)
	}
	if slices.Sort(unchecked); len(unchecked) > 0 {
		_, _ = fmt.Fprintf(out, "Not checked, for want of a cluster: %s.\n", strings.Join(slices.Compact(unchecked), ", "))
	}
	return out.Flush()
}

func printVerdicts(out *bufio.Writer, header []string, rows [][]string, d *docket, decisions []gate.Decision) error {
	if len(rows) > 0 {
		if err := printTable(out, header, rows); err != nil {
			return err
		}
		_, _ = fmt.Fprintln(out)
	}
	refused := 0
	for i := range decisions {
		if printReasons(out, &decisions[i]); !decisions[i].Allowed {
			refused++
		}
	}
	_, err := fmt.Fprintf(out, "%d allowed, %d refused, under %s.\n", len(decisions)-refused, refused, describePolicy(d.policy, d.origin))
	return err
}

// describePolicy names the profiles too, since some turn themselves on.
func describePolicy(p *policy.Policy, origin string) string {
	if profiles := p.Settings.Profiles; len(profiles) > 0 {
		return fmt.Sprintf("%s (policy %s, profiles: %s)", origin, p.Hash, strings.Join(profiles, ", "))
	}
	return fmt.Sprintf("%s (policy %s)", origin, p.Hash)
}

func rulesOf(d *gate.Decision) string {
	return strings.Join(slices.Concat(d.Violations.Rules(), d.Warnings.Rules(), d.Evidence.Rules()), ",")
}

func verdictOf(d *gate.Decision) string {
	if d.Approvable {
		return "approvable"
	}
	return string(d.Outcome())
}

func printReasons(out *bufio.Writer, d *gate.Decision) {
	if len(d.Violations)+len(d.Warnings)+len(d.Waived) == 0 {
		return
	}
	_, _ = fmt.Fprintf(out, "%s:\n", gate.Quote(d.CSR))
	list := func(kind string, findings gate.Findings) {
		for _, finding := range findings {
			_, _ = fmt.Fprintf(out, "  %s %v\n", kind, finding)
		}
	}
	list("refused", d.Violations)
	list("warning", d.Warnings)
	list("waived ", d.Waived)
	_, _ = fmt.Fprintln(out)
}

// printInputs writes one JSON document for each CSR, so that a single one can go straight to opa eval --input.
func printInputs(cmd *cobra.Command, decisions []gate.Decision) error {
	for _, d := range decisions {
		if d.Input == nil {
			cmd.PrintErrf("CSR %s has no input: %v\n", gate.Quote(d.CSR), slices.Concat(d.Violations, d.Warnings))
			continue
		}
		input, err := ast.JSON(d.Input)
		if err != nil {
			return err
		}
		encoded, err := json.Marshal(input) // It knows OPA's numbers.
		if err != nil {
			return err
		}
		if err := printJSON(cmd.OutOrStdout(), jsontext.Value(encoded)); err != nil {
			return err
		}
	}
	return nil
}
