package gate

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
)

// nodeField returns a field of input.node.
func (s *inputSource) nodeField(path string) *ast.Term {
	if !s.aboutNode {
		return nil
	}
	switch name, rest, _ := strings.Cut(path, "."); name {
	case "":
		return policy.FieldByField
	case "name":
		return str(s.query.Node)
	case "validName":
		return ast.InternedTerm(len(content.IsDNS1123Subdomain(s.query.Node)) == 0)
	case "matchesPattern":
		return ast.InternedTerm(s.policy.MatchesNamePattern(s.query.Node))
	case "isRequester":
		return ast.InternedTerm(s.requesterIsTheNode())
	case "exists":
		return ast.InternedTerm(s.facts.Node != nil)
	case "unreported":
		return list(s.unreported())
	case "records":
		return s.recordsInput()
	case "claims":
		return s.claimsInput()
	case "object":
		return s.nodeObjectField(rest)
	default:
		return nil
	}
}

// nodeObjectField returns a field of input.node.object.
func (s *inputSource) nodeObjectField(path string) *ast.Term {
	node := s.facts.Node
	if node == nil || path == "since" && node.Since.IsZero() {
		return nil
	}
	switch path {
	case "":
		return policy.FieldByField
	case "labels":
		return textByKey(node.Labels.All())
	case "ready":
		return ast.InternedTerm(node.Ready)
	case "silent":
		return ast.InternedTerm(node.Silent())
	case "since":
		return instant(node.Since)
	case "addresses":
		return list(node.Addresses)
	case "controlPlane":
		return s.controlPlaneInput(node.Labels)
	default:
		return nil
	}
}

// clusterField returns a field of input.cluster.
func (s *inputSource) clusterField(path string) *ast.Term {
	if !s.aboutNode {
		return nil
	}
	switch path {
	case "":
		return policy.FieldByField
	case "serviceRanges":
		return list(s.facts.ServiceRanges)
	case "serviceNames":
		return list(s.facts.ServiceNames)
	case "apiServer":
		return list(s.facts.APIServer)
	default:
		return nil
	}
}

func (s *inputSource) unreported() (addresses []string) {
	for _, judged := range s.judged {
		if s.facts.Node == nil || !slices.Contains(s.facts.Node.Addresses, judged) {
			addresses = append(addresses, judged)
		}
	}
	return addresses
}

func (e *evaluation) controlPlaneInput(labels inventory.Labels) *ast.Term {
	return ast.InternedTerm(labels.HasAny(e.policy.Settings.Nodes.ControlPlaneLabels))
}

func (e *evaluation) recordsInput() *ast.Term {
	var records []*ast.Term
	if entry := e.policy.Entry(e.query.Node); entry != nil {
		records = append(records, ast.ObjectTerm(item("source", str("inventory")), item("name", str(entry.Name)), item("addresses", list(entry.Addresses))))
	}
	for i, m := range slices.Concat(e.facts.Machines, e.facts.LastMachines) {
		if !m.InCluster(e.policy.Settings.Nodes.ClusterAPI) {
			continue
		}
		fields := []field{
			item("source", str("machine")), item("name", str(m.Namespace+"/"+m.Name)),
			item("addresses", list(m.Addresses)), item("linked", ast.InternedTerm(m.Linked)),
		}
		if i >= len(e.facts.Machines) {
			fields = append(fields, item("stale", ast.InternedTerm(true)))
		}
		if !m.Created.IsZero() {
			fields = append(fields, item("created", instant(m.Created)))
		}
		records = append(records, ast.ObjectTerm(fields...))
	}
	return arrayOf(records)
}

func (e *evaluation) claimsInput() *ast.Term {
	var claims []*ast.Term
	add := func(source string, c inventory.Claim) {
		fields := []field{item("address", str(c.Address)), item("node", str(c.Node)), item("source", str(source)), item("ready", ast.InternedTerm(c.Ready))}
		if c.Silent && !c.Since.IsZero() {
			fields = append(fields, item("silentSince", instant(c.Since)), item("controlPlane", e.controlPlaneInput(c.Labels)))
		}
		claims = append(claims, ast.ObjectTerm(fields...))
	}
	for _, claim := range e.facts.Claims {
		add("node", claim)
	}
	for _, requested := range e.query.Addresses {
		listed := 0
		for _, owner := range e.policy.Owners(requested) {
			if owner != e.query.Node && listed < inventory.MaxClaims {
				add("inventory", inventory.Claim{Address: requested, Node: owner})
				listed++
			}
		}
	}
	return arrayOf(claims)
}
