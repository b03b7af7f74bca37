package gate

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/csr/address"
	"github.com/csrgate/csrgate/internal/policy"
)

// inputSource builds what rules see, as policies/schemas/input.json describes it. It builds Rego's values directly, since
// going through JSON costs more than the rules do.
type inputSource struct {
	// evaluation is a copy, so that facts which arrive later do not change an input.
	evaluation
	// judged are the addresses that no exception lists.
	judged []string
}

func (e *evaluation) newInput(judged []string) *policy.Input {
	return e.policy.NewInput((&inputSource{evaluation: *e, judged: judged}).field)
}

// field is a policy.Fields.
func (s *inputSource) field(path string) *ast.Term {
	request, object := s.request.CSR, &s.request.CSR.Object
	switch name, rest, _ := strings.Cut(path, "."); name {
	case "kind":
		return str(object.Kind())
	case "name":
		return str(object.Metadata.Name)
	case "signer":
		return str(object.Spec.SignerName)
	case "judgedAs":
		return str(s.plan.JudgedAs)
	case "usages":
		return list(request.Usages)
	case "labels":
		return textByKey(maps.All(object.Metadata.Labels))
	case "annotations":
		return textByKey(maps.All(object.Metadata.Annotations))
	case "requester":
		return userField(&object.Spec.User, rest)
	case "approver":
		return userField(cmp.Or(s.request.Approver, &csr.User{}), rest)
	case "now":
		return instant(s.request.Time)
	case "request":
		return requestField(request, rest)
	case "addresses":
		return s.addressesField(rest)
	case "node":
		return s.nodeField(rest)
	case "cluster":
		return s.clusterField(rest)
	default:
		return s.optionalField(name)
	}
}

// optionalField returns a field that only some requests have.
func (s *inputSource) optionalField(name string) *ast.Term {
	request, signer, facts := s.request.CSR, s.plan.Signer, &s.facts
	switch {
	case name == "durationSeconds" && request.DurationSeconds != nil:
		return number(*request.DurationSeconds)
	case name == "signerSettings" && signer != nil:
		return signerInput(signer)
	case name == "grant" && signer != nil && signer.Grants != nil:
		return grantInput(signer.Grants.Fit(request, s.namespaceLabels()))
	case name == "namespace" && request.Object.Spec.IssuerRef != nil:
		return s.namespaceInput()
	case name == "issuer" && facts.Issuer != nil:
		return ast.ObjectTerm(item("type", str(facts.Issuer.Type)))
	case name == "admin" && facts.Admin != nil:
		return ast.InternedTerm(*facts.Admin)
	case name == "roleBindings" && facts.RoleBindings != nil:
		return roleBindingsInput(facts.RoleBindings)
	case name == "revocations" && len(facts.Revocations) > 0:
		return revocationsInput(facts.Revocations)
	case name == "dns" && facts.DNS != nil:
		return dnsInput(facts.DNS)
	case name == "servedCertificate" && facts.Served != nil:
		return ast.ObjectTerm(
			item("commonName", str(facts.Served.CommonName)), item("organizations", list(facts.Served.Organizations)),
			item("dnsNames", list(facts.Served.DNSNames)), item("ipAddresses", list(facts.Served.IPAddresses)))
	default:
		return nil
	}
}

func (s *inputSource) addressesField(path string) *ast.Term {
	if path == "" {
		return policy.FieldByField
	}
	var addresses []*ast.Term
	for _, judged := range s.judged {
		if _, isIP := address.IP(judged); isIP == (path == "ips") {
			addresses = append(addresses, str(judged))
		}
	}
	return arrayOf(addresses)
}

func signerInput(s *policy.SignerSettings) *ast.Term {
	var fields []field
	if s.MaxDuration > 0 {
		fields = append(fields, item("maxDurationSeconds", number(int64(s.MaxDuration/time.Second))))
	}
	if s.Approvers != nil {
		fields = append(fields, item("approvers", ast.ObjectTerm(item("users", list(s.Approvers.Users)), item("groups", list(s.Approvers.Groups)))))
	}
	return objectOf(fields)
}
