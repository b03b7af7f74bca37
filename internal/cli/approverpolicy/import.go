package approverpolicy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/csrgate/csrgate/internal/cli/initialize"
	"github.com/csrgate/csrgate/internal/inventory/rbac"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policy/document"
	"github.com/csrgate/csrgate/internal/text"
)

const (
	ruleFile, ruleID = "issuer_has_grants.rego", "issuer-has-grants"
	maxCommentBytes  = 1024
)

// Result is an imported policy.
type Result struct {
	Files []initialize.File
	// Differences are sentences on what could not be converted.
	Differences []string
}

// importedGrant is a grant and where it came from.
type importedGrant struct {
	policy.Grant
	origin string
	losses []string
}

// Import converts the policies among the documents. Its result approves no request that approver-policy would not.
func Import(ctx context.Context, documents []document.Document) (*Result, error) {
	originals, roles, err := read(documents)
	if err != nil {
		return nil, err
	}
	result, bySigner := &Result{}, map[string][]importedGrant{}
	var leftOut []string
	for _, o := range originals {
		c := &conversion{original: o}
		err := c.addTo(bySigner, roles)
		for _, loss := range c.losses {
			result.Differences = append(result.Differences, fmt.Sprintf("In the policy %s, %s.", o.Metadata.Name, loss))
		}
		if err != nil {
			sentence := fmt.Sprintf("The policy %s is left out: %v.", o.Metadata.Name, err)
			result.Differences, leftOut = append(result.Differences, sentence), append(leftOut, sentence)
		}
	}
	if len(bySigner) == 0 {
		return nil, errors.New("no policy can be converted:\n" + strings.Join(result.Differences, "\n"))
	}
	settings, err := settingsFile(bySigner, leftOut)
	if err != nil {
		return nil, err
	}
	var p *policy.Policy
	if result.Files, p, err = initialize.Imported(settings, files, ruleFile); err != nil {
		return nil, err
	}
	cases, refused, err := casesFile(ctx, p, bySigner)
	result.Files = append(result.Files, initialize.File{Name: "cases.yaml", Content: cases})
	result.Differences = slices.Concat(result.Differences, refused, []string{
		"csrgate's built-in rules apply too. For example, key-strength refuses a weak key that the original allowed.",
		"A request that fits no grant stays pending, where the original denied it. To deny it, set deny: true on its signer.",
		"The grants are a copy of today's role bindings, and do not follow later changes to them.",
	})
	return result, err
}

func (c *conversion) addTo(bySigner map[string][]importedGrant, roles *rbac.Store) error {
	if err := c.convertSpec(); err != nil {
		return err
	}
	signers, err := c.signers()
	if err != nil {
		return err
	}
	grants, err := c.grants(roles)
	for _, signer := range signers {
		for _, grant := range grants {
			bySigner[signer] = append(bySigner[signer], importedGrant{grant, c.Metadata.Name, c.losses})
		}
	}
	return err
}

func settingsFile(bySigner map[string][]importedGrant, leftOut []string) ([]byte, error) {
	var out bytes.Buffer
	out.WriteString(`# yaml-language-server: $schema=schemas/settings.json
# Imported from approver-policy. A CertificateRequest is approved if it fits one whole grant of its signer.
# Each grant's "to" comes from its policy's selector, and from the bindings that let someone use that policy.
`)
	comment := func(indent, sentence string) {
		fmt.Fprintf(&out, "%s# %s\n", indent, text.Printable(sentence, maxCommentBytes))
	}
	for _, sentence := range leftOut {
		comment("", sentence)
	}
	out.WriteString("signers:\n")
	for _, signer := range slices.Sorted(maps.Keys(bySigner)) {
		fmt.Fprintf(&out, "  %s:\n    # Uncomment this to deny a request that fits no grant, instead of leaving it pending.\n    # deny: true\n    grants:\n", signer)
		for _, g := range bySigner[signer] {
			const indent = "      "
			comment(indent, "From the CertificateRequestPolicy "+g.origin+".")
			for _, loss := range g.losses {
				comment(indent, "Not converted: "+loss+".")
			}
			if err := writeListItem(&out, indent, &g.Grant); err != nil {
				return nil, err
			}
		}
	}
	return out.Bytes(), nil
}

// writeListItem writes a struct as an item of a YAML list, with one line of JSON for each field.
func writeListItem[Item any](out *bytes.Buffer, indent string, item *Item) error {
	encoded, err := json.Marshal(item, json.Deterministic(true))
	if err != nil {
		return err
	}
	fields := jsontext.NewDecoder(bytes.NewReader(encoded))
	if _, err := fields.ReadToken(); err != nil {
		return err
	}
	for start := "- "; fields.PeekKind() == '"'; start = "  " {
		token, err := fields.ReadToken()
		if err != nil {
			return err
		}
		key := token.String()
		value, err := fields.ReadValue()
		if value = value.Clone(); err == nil {
			err = value.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s%s%s: %s\n", indent, start, key, text.EscapeJSON(value))
	}
	return nil
}
