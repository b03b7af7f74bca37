# METADATA
# title: Nobody gets a CA
# description: >-
#   Denies a certificate that could sign others: by basic constraints, by the usages `cert sign` or `crl sign`, or by
#   cert-manager's annotation.
package csrgate.rules.no_ca

deny contains _asks_by("its basic constraints") if input.request.isCA == true

deny contains _asks_by(`the usage "cert sign"`) if "cert sign" in input.usages

deny contains _asks_by(`the usage "crl sign"`) if "crl sign" in input.usages

deny contains _asks_by(`the usage "cert sign"`) if "cert sign" in input.request.keyUsages

deny contains _asks_by(`the usage "crl sign"`) if "crl sign" in input.request.keyUsages

deny contains _asks_by(`the annotation "experimental.cert-manager.io/request-is-ca"`) if {
	lower(input.annotations["experimental.cert-manager.io/request-is-ca"]) == "true"
}

_asks_by(means) := sprintf("the request asks for a CA by %s, which only an entry of exceptions can allow", [means])
