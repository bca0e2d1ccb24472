{{- if include "driftgate.forOperator" (list . .Values.prometheusRule.enabled) }}
{{- /* Each release's rules see only its own series. The operator names a job after its Service. */}}
{{- $own := printf `job="%s-metrics", namespace="%s"` (include "driftgate.name" .) .Release.Namespace }}
{{- $rules := .Files.Get "files/alerts.yml" | replace "docs/runbook.md" .Values.prometheusRule.runbookUrl | fromYaml }}
{{- $groups := list }}
{{- range $group := required "files/alerts.yml must be a link to deploy/prometheus/alerts.yml" $rules.groups }}
  {{- $kept := list }}
  {{- range $rule := $group.rules }}
    {{- if not (has $rule.alert $.Values.prometheusRule.disabled) }}
      {{- $scoped := regexReplaceAll `(driftgate_\w+)(?:\{([^}]*)\})?` $rule.expr (printf "${1}{%s, ${2}}" $own) }}
      {{- $kept = append $kept (set $rule "expr" ($scoped | replace `job=~".*driftgate.*"` $own | replace ", }" "}")) }}
    {{- end }}
  {{- end }}
  {{- if $kept }}
    {{- $groups = append $groups (set $group "rules" $kept) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "driftgate.metadata" (list . "" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
