{{- define "csrgate.policyConfigMap" -}}
{{- .Values.policy.existingConfigMap | default (printf "%s-policy" (include "csrgate.name" .)) -}}
{{- end -}}

{{/* The text of settings.yaml. Text that the user gave stays byte for byte. */}}
{{- define "csrgate.settings" -}}
{{- $settings := .Values.policy.settings | default dict -}}
{{- if kindIs "string" $settings -}}
  {{- with (fromYaml $settings).Error -}}
    {{- fail (printf "policy.settings is not a YAML map (to pass a file, use --set-file): %s" .) -}}
  {{- end -}}
  {{- $settings -}}
{{- else -}}
  {{- $settings = deepCopy $settings -}}
  {{- if kindIs "map" $settings.rules -}}
    {{- range $id, $state := $settings.rules -}}
      {{- /* Helm reads values as YAML 1.1, where a bare off is false. */ -}}
      {{- if eq (toJson $state) "false" }}{{ $_ := set $settings.rules $id "off" }}{{ end -}}
    {{- end -}}
  {{- end -}}
  {{- printf "%s\n" (toYaml $settings) -}}
{{- end -}}
{{- end -}}

{{- define "csrgate.warnsOnly" -}}
{{- if eq (toString (include "csrgate.settings" . | fromYaml).mode) "warn" }}true{{ end -}}
{{- end -}}

{{- define "csrgate.failurePolicy" -}}
{{- .Values.webhook.failurePolicy | default (include "csrgate.warnsOnly" . | empty | ternary "Fail" "Ignore") -}}
{{- end -}}
