# METADATA
# title: Signers are known
# description: Denies a signer that is neither built into Kubernetes nor under `signers`.
# custom:
#   default: "off"
package csrgate.rules.signer_known

import data.csrgate.common

deny contains sprintf("the signer %q is neither built in nor listed under signers", [input.signer]) if {
	not input.signerSettings
	not input.signer in {common.client, common.node_client, common.serving}
}
