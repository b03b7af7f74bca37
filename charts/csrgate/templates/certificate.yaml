{{- $name := include "csrgate.name" . }}
{{- with .Values.certificate }}
{{- if and .existingSecret .issuerRef }}
{{- fail "certificate.existingSecret and certificate.issuerRef exclude each other: set one" }}
{{- end }}
{{- if and .caBundle (not .existingSecret) (not .issuerRef) }}
{{- fail "certificate.caBundle is the CA of your own certificate: set certificate.existingSecret or certificate.issuerRef with it" }}
{{- end }}
{{- /* Only a real cluster lists kinds, so `helm template` and `helm lint` go on. */}}
{{- $inCluster := $.Capabilities.APIVersions.Has "apps/v1/Deployment" }}
{{- if and $inCluster (not ($.Capabilities.APIVersions.Has "cert-manager.io/v1")) (not (and .existingSecret .caBundle)) }}
{{- fail (printf "cert-manager is not installed, and csrgate needs it for its serving certificate. Install it first (https://cert-manager.io/docs/installation/), or bring a TLS Secret for %s.%s.svc: --set certificate.existingSecret=NAME --set-file certificate.caBundle=ca.crt" $name $.Release.Namespace) }}
{{- end }}

{{- if not .existingSecret }}
{{- if not .issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "csrgate.metadata" (list $ "-selfsigned") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "csrgate.metadata" (list $ "-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: csrgate webhook CA
  secretName: {{ $name }}-ca
  # Renewed with ten years left, so that it outlives every certificate that it signs.
  duration: 175200h0m0s
  renewBefore: 87600h0m0s
  privateKey:
    algorithm: ECDSA
    size: 256
    # With one key and name, old and new CA vouch for each other's certificates, so it
    # does not matter whether the API server or a replica learns of a renewal first.
    rotationPolicy: Never
  issuerRef:
    name: {{ $name }}-selfsigned
    kind: Issuer
    group: cert-manager.io
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "csrgate.metadata" (list $ "-ca") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "csrgate.metadata" (list $ "") | nindent 2 }}
spec:
  secretName: {{ include "csrgate.tlsSecret" $ }}
  dnsNames:
    - {{ $name }}.{{ $.Release.Namespace }}.svc
  usages: [digital signature, server auth]
  duration: {{ .duration }}
  {{- with .renewBefore }}
  renewBefore: {{ . }}
  {{- end }}
  privateKey:
    algorithm: ECDSA
    size: 256
    rotationPolicy: Always
  issuerRef:
    {{- .issuerRef | default (dict "name" (print $name "-ca") "kind" "Issuer" "group" "cert-manager.io") | toYaml | nindent 4 }}
{{- end }}
{{- end }}
