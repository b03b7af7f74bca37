#!/usr/bin/env bash
# Runs every fuzz target for a while: hack/fuzz.sh 30s
# A failing input is saved under the package's testdata/fuzz, where `go test` then finds it.
set -euo pipefail
cd "$(dirname "$0")/.."

duration=${1:?usage: hack/fuzz.sh DURATION}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

packages=$(grep -rl --include='*_test.go' '^func Fuzz' . | xargs -n 1 dirname | sort -u)
for package in $packages; do
	# `go test -fuzz` would spend minutes instrumenting OPA and client-go. Coverage of this module guides well enough.
	go test -c -gcflags="$(go list -m)/...=-d=libfuzzer" -o "$work/test" "$package"
	for target in $(cd "$package" && "$work/test" -test.list '^Fuzz'); do
		echo "$package $target"
		(cd "$package" && "$work/test" -test.run '^$' -test.fuzz "^$target\$" -test.fuzztime "$duration" \
			-test.fuzzminimizetime 1s -test.fuzzcachedir "$(go env GOCACHE)/fuzz/csrgate/$package")
	done
done
