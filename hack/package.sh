#!/usr/bin/env bash
# Builds what a release holds: the chart, pointing at IMAGE, and the CLI under both of its names.
#
#   [PLATFORMS="linux/amd64 ..."] hack/package.sh VERSION IMAGE DIRECTORY
set -euo pipefail

[[ $# -eq 3 ]] || { echo "usage: hack/package.sh VERSION IMAGE DIRECTORY" >&2; exit 2; }
version=$1 image=$2
mkdir -p "$3"
out=$(cd "$3" && pwd)
cd "$(dirname "$0")/.."
if ! grep -qxF "appVersion: $version" charts/csrgate/Chart.yaml; then
	echo "package.sh: this checkout is not version $version: see charts/csrgate/Chart.yaml" >&2
	exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -R charts/csrgate "$work/chart"
sed "s|^  repository: \"\"$|  repository: $image|" charts/csrgate/values.yaml >"$work/chart/values.yaml"
"$(hack/tools.sh helm)/helm" package "$work/chart" --destination "$out"

for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}; do
	export CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/}
	name=csrgate-$version-$GOOS-$GOARCH exe=$(go env GOEXE)
	go build -trimpath -ldflags='-s -w' -o "$work/$name/csrgate$exe" ./cmd/csrgate
	ln "$work/$name/csrgate$exe" "$work/$name/kubectl-csrgate$exe"
	cp LICENSE "$work/$name"
	tar -czf "$out/$name.tar.gz" -C "$work/$name" "csrgate$exe" "kubectl-csrgate$exe" LICENSE
done
cd "$out" && sha256sum "csrgate-$version"* >SHA256SUMS
