# METADATA
# title: A SPIFFE id is that of the service account that asks
# description: >-
#   Denies anything but the one URI `spiffe://TRUST-DOMAIN/ns/NAMESPACE/sa/NAME` of the requester, with no other name.
#   It is for workloads that file their own requests: istiod files those of others, and would need an exception.
# custom:
#   signers: [clusterissuers.cert-manager.io/spiffe]
package csrgate.rules.spiffe_id

_own_id := sprintf("spiffe://%s/ns/%s/sa/%s", [data.settings.custom.trustDomain, namespace, name]) if {
	["system", "serviceaccount", namespace, name] = split(input.requester.username, ":")
}

deny contains message if {
	not _own_id
	message := sprintf("%q has no SPIFFE id: want a service account, and custom.trustDomain", [input.requester.username])
}

deny contains message if {
	input.request.uris != [_own_id]
	message := sprintf("the URIs are %v, want only %q", [input.request.uris, _own_id])
}

deny contains sprintf("%q has no place beside a SPIFFE id", [name]) if {
	some field in ["commonNames", "dnsNames", "ipAddresses", "emailAddresses", "otherNames"]
	some name in input.request[field]
}
