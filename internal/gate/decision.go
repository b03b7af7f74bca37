package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/text"
)

// Bounds on what a decision says, since requesters write part of it.
const (
	MaxMessageBytes    = 512
	MaxMessagesPerRule = 10
	// MaxNameBytes bounds a CSR's or a user's name where it is shown.
	MaxNameBytes = 320
)

// Decision is the verdict on one approval. Its JSON form is what check prints.
type Decision struct {
	// CSR is a CSR's name, or a CertificateRequest's NAMESPACE/NAME. Kind is empty for a CSR.
	CSR       string `json:"csr"`
	Kind      string `json:"kind,omitempty"`
	Signer    string `json:"signer"`
	Requester string `json:"requester"`
	Approver  string `json:"approver"`
	// Allowed says whether the gate lets the approval through.
	Allowed bool `json:"allowed"`
	// Approvable says whether the auto-approver would approve. Only a Gate that weighs evidence sets it.
	Approvable bool     `json:"approvable"`
	Violations Findings `json:"violations"`
	Warnings   Findings `json:"warnings"`
	Waived     Findings `json:"waived"`
	// Evidence is why the request is approvable, and Awaits what it lacks for that.
	Evidence Findings `json:"evidence,omitempty"`
	Awaits   Findings `json:"awaits,omitempty"`
	// Unchecked lists the rules that apply but lacked their facts, for want of a cluster.
	Unchecked []string `json:"unchecked,omitempty"`
	// Policy is the policy's hash.
	Policy string `json:"policy"`

	// Parsed, Facts and Input are what was judged. Parsed and Input are nil if the CSR could not be read.
	Parsed *csr.Parsed     `json:"-"`
	Facts  inventory.Facts `json:"-"`
	Input  *policy.Input   `json:"-"`
}

// Finding is one message of a rule, safe to print. An error has the rule policy.ErrorRule.
type Finding struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
	// Exception names what waived it.
	Exception string `json:"exception,omitempty"`
	// Failure is set if the rule is policy.ErrorRule.
	Failure Failure `json:"failure,omitzero"`
}

// Findings are sorted by rule and message.
type Findings []Finding

// Outcome sums up a decision.
type Outcome string

// The outcomes of a decision. Error is a refusal that an error had a part in.
const (
	Allowed Outcome = "allowed"
	Warned  Outcome = "warned"
	Refused Outcome = "refused"
	Error   Outcome = "error"
)

// Subject names the request in a message, safely.
func (d *Decision) Subject() string { return cmp.Or(d.Kind, "CSR") + " " + Quote(d.CSR) }

// Outcome sums up the decision.
func (d *Decision) Outcome() Outcome {
	switch {
	case d.Violations.Has(policy.ErrorRule):
		return Error
	case !d.Allowed:
		return Refused
	case len(d.Warnings) > 0:
		return Warned
	default:
		return Allowed
	}
}

// Has tells whether any of the findings is the rule's.
func (f Findings) Has(rule string) bool {
	return slices.ContainsFunc(f, func(finding Finding) bool { return finding.Rule == rule })
}

// Rules returns the ids of the findings' rules, each once.
func (f Findings) Rules() []string {
	ids := make([]string, len(f))
	for i, finding := range f {
		ids[i] = finding.Rule
	}
	return slices.Compact(ids)
}

func (f Finding) String() string {
	if f.Exception != "" {
		return fmt.Sprintf("[%s] %s (waived by %s)", f.Rule, f.Message, f.Exception)
	}
	return "[" + f.Rule + "] " + f.Message
}

func (f Findings) String() string {
	lines := make([]string, len(f))
	for i, finding := range f {
		lines[i] = finding.String()
	}
	return strings.Join(lines, "; ")
}

// Quote makes a CSR's or a user's name safe to show.
func Quote(name string) string { return strconv.Quote(Cut(name)) }

// Cut bounds a name, whose length a requester chooses.
func Cut(name string) string {
	if len(name) > MaxNameBytes {
		return strings.ToValidUTF8(name[:MaxNameBytes], "") + "..."
	}
	return name
}

func newFinding(rule, message string) Finding {
	return Finding{Rule: rule, Message: text.Printable(message, MaxMessageBytes)}
}

// tidy sorts the findings, and keeps a bounded number of each rule's.
func (f Findings) tidy() Findings {
	slices.SortFunc(f, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message)) })
	f = slices.Compact(f)
	var kept Findings
	for len(f) > 0 {
		count := 1
		for count < len(f) && f[count].Rule == f[0].Rule {
			count++
		}
		kept = append(kept, f[:min(count, MaxMessagesPerRule)]...)
		if count > MaxMessagesPerRule {
			rest := f[count-1]
			rest.Message = fmt.Sprintf("and %d more", count-MaxMessagesPerRule)
			kept = append(kept, rest)
		}
		f = f[count:]
	}
	return kept
}
