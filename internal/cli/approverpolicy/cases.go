package approverpolicy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/cases"
)

const (
	// maxCasesPerPolicy keeps the case file readable when a policy is bound in many namespaces.
	maxCasesPerPolicy = 3
	// Only the first grants of a signer get cases that must be refused, since each refusal is compared with all its grants.
	maxGrantsWithRefusals = 50
)

// casesFile makes up a request for each grant, and variants of it that must be refused. It also returns a sentence for
// each such request that the policy does not approve.
func casesFile(ctx context.Context, p *policy.Policy, bySigner map[string][]importedGrant) (file []byte, refused []string, _ error) {
	out := bytes.NewBufferString("# yaml-language-server: $schema=schemas/cases.json\n" +
		"# The requests here are made up to fit the grants. Add a case for each kind of certificate that you have.\ncases:\n")
	runner := cases.NewRunner(p)
	// add writes the case if it passes, and otherwise returns why it does not.
	add := func(c cases.Case) (objection string, _ error) {
		result, err := runner.Run(ctx, &c)
		if err != nil {
			return err.Error(), ctx.Err()
		} else if len(result.Mismatches) > 0 {
			return cmp.Or(result.Decision.Violations.String(), result.Mismatches[0]), nil
		}
		return "", writeListItem(out, "  ", &c)
	}
	for _, signer := range slices.Sorted(maps.Keys(bySigner)) {
		count := map[string]int{}
		for i, g := range bySigner[signer] {
			if count[g.origin]++; count[g.origin] > maxCasesPerPolicy {
				continue
			}
			fitting := fittingCase(signer, &g.Grant)
			objection, err := add(fitting)
			if err != nil {
				return nil, nil, err
			}
			if objection != "" {
				refused = append(refused, fmt.Sprintf("The grant %s has no case, because a request that was made up for it is refused: %s", g.Name, objection))
				continue
			}
			if i >= maxGrantsWithRefusals {
				continue
			}
			// A variant is left out if another grant allows it.
			for _, variant := range refusedVariants(fitting) {
				if _, err := add(variant); err != nil {
					return nil, nil, err
				}
			}
		}
	}
	_, err := add(cases.Case{
		Name: "an issuer that no policy selected is refused", Namespace: &cases.Namespace{Name: "default"}, Signer: "clusterissuers.unknown.invalid/other",
		Requester: csr.User{Username: "someone"}, Request: cases.Request{DNSNames: []string{"other.invalid"}}, Want: cases.Want{Rules: []string{ruleID}},
	})
	return out.Bytes(), refused, err
}

func fittingCase(signer string, g *policy.Grant) cases.Case {
	c := cases.Case{
		Name:      fmt.Sprintf("%s at %s", g.Name, signer),
		Namespace: &cases.Namespace{Name: example(g.To.Namespaces)[0], Labels: g.To.NamespaceLabels},
		Requester: csr.User{Username: append(example(g.To.Users), "someone")[0], Groups: example(g.To.Groups)},
		Request: cases.Request{
			CommonName: example(g.CommonName), Organizations: example(g.Organizations), OrganizationalUnits: example(g.OrganizationalUnits),
			Countries: example(g.Countries), Provinces: example(g.Provinces), Localities: example(g.Localities),
			StreetAddresses: example(g.StreetAddresses), PostalCodes: example(g.PostalCodes), SerialNumbers: example(g.SerialNumbers),
			DNSNames: example(g.DNSNames), URIs: example(g.URIs), EmailAddresses: example(g.EmailAddresses), Key: exampleKey(g.Key),
		},
		Want: cases.Want{Allowed: true, Approvable: new(true)},
	}
	if c.Signer = strings.TrimSuffix(signer, "*"); c.Signer == csr.IssuerPrefix {
		c.Signer += c.Namespace.Name + "."
	}
	c.Signer += append(example(g.To.Issuers), "example")[0]
	if slices.Contains(g.Required, "duration") {
		c.Duration = cmp.Or(g.MaxDuration, g.MinDuration, "24h")
	}
	if len(g.IPAddresses) > 0 {
		c.Request.IPAddresses = g.IPAddresses[:1]
		if prefix, err := netip.ParsePrefix(g.IPAddresses[0]); err == nil {
			c.Request.IPAddresses = []string{prefix.Addr().Next().String()}
		}
	}
	return c
}

func refusedVariants(fitting cases.Case) []cases.Case {
	fitting.Want = cases.Want{Rules: []string{"granted"}}
	stranger, otherName, ca := fitting, fitting, fitting
	stranger.Name, stranger.Requester = fitting.Name+", but for a requester without a binding", csr.User{Username: "stranger"}
	otherName.Name, otherName.Request.DNSNames = fitting.Name+", but for another name", []string{"other.invalid"}
	ca.Name, ca.Request.IsCA = fitting.Name+", but for a CA", true
	return []cases.Case{stranger, otherName, ca}
}

// example returns a list of one text that matches the first pattern, or nil if there is none.
func example(patterns []string) []string {
	if len(patterns) == 0 {
		return nil
	}
	return []string{regexp.MustCompile(`(?s)\\.|\*`).ReplaceAllStringFunc(patterns[0], func(special string) string {
		return cmp.Or(special[1:], "example")
	})}
}

// exampleKey returns the first kind of key within the limits, and "" for a case's default.
func exampleKey(limits policy.KeyLimits) string {
	for _, key := range []struct {
		name, algorithm string
		bits            int
	}{
		{"", "ECDSA", 256}, {"p384", "ECDSA", 384}, {"p521", "ECDSA", 521}, {"ed25519", "Ed25519", 256},
		{"rsa2048", "RSA", 2048}, {"rsa3072", "RSA", 3072}, {"rsa4096", "RSA", 4096},
	} {
		if (limits.Algorithms == nil || slices.Contains(limits.Algorithms, key.algorithm)) && limits.MinBits <= key.bits && key.bits <= cmp.Or(limits.MaxBits, key.bits) {
			return key.name
		}
	}
	return ""
}
