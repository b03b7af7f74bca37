{{- with .Values.webhook.clientCertificate }}
{{- if .ca }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "csrgate.metadata" (list $ "-client-ca") | nindent 2 }}
data:
  ca.crt: {{ trimPrefix "\ufeff" .ca | toJson }}
{{- else if .names }}
{{- fail "webhook.clientCertificate.names needs webhook.clientCertificate.ca: anyone can put a name in a certificate" }}
{{- end }}
{{- end }}
