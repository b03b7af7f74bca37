#!/usr/bin/env bash
# Prints what manifests.yaml should hold.
set -euo pipefail
cd "$(dirname "$0")/.."

echo '# Code generated from charts/csrgate by "go generate ./config". DO NOT EDIT.'
"$(hack/tools.sh helm)/helm" template csrgate charts/csrgate --namespace csrgate \
	--set image.repository=registry.invalid/csrgate,statusCheck.enabled=false |
	sed '/app.kubernetes.io\/managed-by: Helm/d; /^$/d'
