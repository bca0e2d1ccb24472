{{/* Short enough for the longest suffix, "-dashboards". */}}
{{- define "driftgate.name" -}}
{{- $name := contains "driftgate" .Release.Name | ternary .Release.Name (printf "%s-driftgate" .Release.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "driftgate.selector" -}}
app.kubernetes.io/name: driftgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes the root, the name's suffix and more labels. */}}
{{- define "driftgate.metadata" -}}
{{- $root := index . 0 -}}
name: {{ include "driftgate.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "driftgate.selector" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  {{- range $key, $value := index . 2 }}
  {{ $key }}: {{ $value | quote }}
  {{- end }}
{{- end -}}

{{/* Takes the root, and true, false or auto. */}}
{{- define "driftgate.forOperator" -}}
{{- $choice := index . 1 | toString -}}
{{- $hasOperator := (index . 0).Capabilities.APIVersions.Has "monitoring.coreos.com/v1" -}}
{{- if or (eq $choice "true") (and (eq $choice "auto") $hasOperator) }}yes{{ end -}}
{{- end -}}

{{- define "driftgate.tokenSecret" -}}
{{- .Values.token.existingSecret | default (printf "%s-token" (include "driftgate.name" .)) -}}
{{- end -}}
