# METADATA
# title: Each team gets only its own DNS names
# description: >-
#   Denies a DNS name or common name outside the domains that `custom.teamDomains` gives to the requester's groups, and
#   any other kind of name.
# custom:
#   signers: [clusterissuers.cert-manager.io/internal]
package csrgate.rules.team_domains

_domains contains domain if {
	some group in input.requester.groups
	some domain in data.settings.custom.teamDomains[group]
}

# Older clients take a common name for a DNS name.
deny contains message if {
	some name in array.concat(input.request.dnsNames, input.request.commonNames)
	not _within_domains(lower(name))
	message := sprintf("%q is outside the requester's domains %v (custom.teamDomains)", [name, sort(_domains)])
}

deny contains sprintf("%q is not a DNS name", [name]) if {
	some field in ["ipAddresses", "uris", "emailAddresses", "otherNames"]
	some name in input.request[field]
}

_within_domains(name) if {
	some domain in _domains
	endswith(concat("", [".", name]), concat("", [".", domain]))
}
