package csrgate.rules.key_strength_test

import data.csrgate.fixtures_test as fixtures
import data.csrgate.rules.key_strength

test_deny_on_a_client_request[name] if {
	some name, case in {
		"P-256": {"want": []},
		"P-224": {"request": {"key": {"bits": 224}}, "want": ["ECDSA key has 224 bits, want 256"]},
		"RSA at the limit": {"request": {"key": {"algorithm": "RSA", "bits": 2048}}, "want": []},
		"RSA a bit short": {"request": {"key": {"algorithm": "RSA", "bits": 2047}}, "want": ["2047 bits, want 2048"]},
		"Ed25519": {"request": {"key": {"algorithm": "Ed25519"}}, "want": []},
		"an unknown algorithm": {"request": {"key": {"algorithm": "unknown", "bits": 0}}, "want": ["unknown"]},
	}

	messages := key_strength.deny with input as fixtures.client(case)
		with data.settings as fixtures.settings(case)

	fixtures.says(messages, case.want)
}
