{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "csrgate.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: 1
  # A replica that cannot get ready must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "csrgate.selector" . | nindent 6 }}
{{- end }}
