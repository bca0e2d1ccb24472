{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "driftgate.metadata" (list . "-dashboards" .Values.dashboards.labels) | nindent 2 }}
data:
  {{- $pages := trimSuffix "/" .Values.dashboards.pagesUrl }}
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  {{ base $path }}: {{ $.Files.Get $path | replace "http://127.0.0.1:9464" $pages | fromJson | toRawJson | quote }}
  {{- end }}
{{- end }}
