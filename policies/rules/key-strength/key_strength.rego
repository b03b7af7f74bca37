# METADATA
# title: Keys are strong enough
# description: Denies RSA under 2048 bits, curves under 256 bits, and unknown algorithms.
package csrgate.rules.key_strength

deny contains _too_short(2048) if {
	input.request.key.algorithm == "RSA"
	input.request.key.bits < 2048
}

deny contains _too_short(256) if {
	input.request.key.algorithm == "ECDSA"
	input.request.key.bits < 256
}

deny contains "the key's algorithm is unknown, want RSA, ECDSA or Ed25519" if input.request.key.algorithm == "unknown"

_too_short(least) := sprintf(
	"the %s key has %d bits, want %d or more",
	[input.request.key.algorithm, input.request.key.bits, least],
)
