{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "csrgate.metadata" (list $ "" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "csrgate.selector" $ | nindent 6 }}
  endpoints:
    - port: metrics
      {{- with .interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
{{- $alerts := include "csrgate.alerts" $ | fromYaml }}
{{- range .disabled }}
  {{- if not (hasKey $alerts .) }}
    {{- fail (printf "monitoring.prometheusRule.disabled: there is no alert %q, only %s" . (keys $alerts | sortAlpha | join ", ")) }}
  {{- end }}
  {{- $_ := unset $alerts . }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "csrgate.metadata" (list $ "" .labels) | nindent 2 }}
spec:
  groups:
    - name: csrgate
      rules:
        {{- range $name, $alert := $alerts }}
        - alert: {{ $name }}
          expr: {{ quote $alert.expr }}
          {{- with $alert.for }}
          for: {{ . }}
          {{- end }}
          labels:
            severity: {{ $alert.severity }}
            namespace: {{ $.Release.Namespace | quote }}
          annotations:
            summary: {{ quote $alert.summary }}
            runbook_url: {{ printf "%s#%s" $.Values.monitoring.prometheusRule.runbookURL (lower $name) | quote }}
        {{- end }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "csrgate.metadata" (list $ "-dashboard" .labels) | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  csrgate.json: |
    {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
