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
)

// printDecisions writes a table, then the reasons for each CSR that has any, then a summary.
func printDecisions(w io.Writer, d *docket, decisions []gate.Decision) error {
	out := bufio.NewWriter(w)
	var rows [][]string
	var unchecked []string
	refused, settled := 0, 0
	for i, decision := range decisions {
		state := csr.StateOf(d.csrs[i])
		rules := slices.Concat(decision.Violations.Rules(), decision.Warnings.Rules(), decision.Evidence.Rules())
		rows = append(rows, []string{
			decision.CSR, strings.TrimPrefix(decision.Signer, "kubernetes.io/"), decision.Requester, string(state), verdictOf(&decision), strings.Join(rules, ","),
		})
		if !decision.Allowed {
			if refused++; state != csr.Pending {
				settled++
			}
		}
		unchecked = append(unchecked, decision.Unchecked...)
	}
	if len(rows) > 0 {
		if err := printTable(out, []string{"CSR", "SIGNER", "REQUESTER", "STATE", "VERDICT", "RULES"}, rows); err != nil {
			return err
		}
		_, _ = fmt.Fprintln(out)
	}
	for i := range decisions {
		printReasons(out, &decisions[i])
	}
	_, _ = fmt.Fprintf(out, "%d allowed, %d refused, under %s (policy %s).\n", len(decisions)-refused, refused, d.origin, d.policy.Hash)
	if settled > 0 {
		_, _ = fmt.Fprintf(out, "%d of the refused are no longer pending, and were judged on the Nodes as they are now.\n", settled)
	}
	if slices.Sort(unchecked); len(unchecked) > 0 {
		_, _ = fmt.Fprintf(out, "Not checked, for want of a cluster: %s.\n", strings.Join(slices.Compact(unchecked), ", "))
	}
	return out.Flush()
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
