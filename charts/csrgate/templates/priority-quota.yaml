{{- /* GKE admits pods of the system priority classes only to namespaces that have a quota for them. */}}
{{- if and (.Capabilities.APIVersions.Has "networking.gke.io/v1") (hasPrefix "system-" (.Values.priorityClassName | default "")) }}
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "csrgate.metadata" (list . "-priority") | nindent 2 }}
spec:
  hard:
    pods: 1k
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName }}]}
{{- end }}
