package gate

import (
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/policy"
)

// requestField returns a field of input.request.
func requestField(r *csr.Parsed, path string) *ast.Term {
	switch path {
	case "", "key":
		return policy.FieldByField
	case "key.algorithm":
		return str(r.KeyAlgorithm)
	case "key.bits":
		return ast.InternedTerm(r.KeyBits)
	case "isCA":
		return ast.InternedTerm(r.IsCA)
	case "commonName":
		return str(r.CommonName)
	case "commonNames":
		return list(r.CommonNames)
	case "organizations":
		return list(r.Organizations)
	case "organizationalUnits":
		return list(r.OrganizationalUnits)
	case "countries":
		return list(r.Countries)
	case "provinces":
		return list(r.Provinces)
	case "localities":
		return list(r.Localities)
	case "streetAddresses":
		return list(r.StreetAddresses)
	case "postalCodes":
		return list(r.PostalCodes)
	case "serialNumbers":
		return list(r.SerialNumbers)
	case "otherAttributes":
		return list(r.OtherAttributes)
	case "dnsNames":
		return list(r.DNSNames)
	case "ipAddresses":
		return list(r.IPAddresses)
	case "uris":
		return list(r.URIs)
	case "emailAddresses":
		return list(r.EmailAddresses)
	case "otherNames":
		return list(r.OtherNames)
	case "keyUsages":
		return list(r.KeyUsages)
	case "extKeyUsages":
		return list(r.ExtKeyUsages)
	default:
		return nil
	}
}

// userField returns a field of input.requester or input.approver.
func userField(u *csr.User, path string) *ast.Term {
	switch path {
	case "":
		return policy.FieldByField
	case "username":
		return str(u.Username)
	case "groups":
		return list(u.Groups)
	case "extra":
		var extra []field
		for key, values := range u.Extra {
			extra = append(extra, item(key, list(values)))
		}
		return objectOf(extra)
	default:
		return nil
	}
}
