{{- if not .Values.token.existingSecret }}
{{- $earlier := lookup "v1" "Secret" .Release.Namespace (include "driftgate.tokenSecret" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "driftgate.metadata" (list . "-token" dict) | nindent 2 }}
data:
  {{ .Values.token.key }}: {{ dig "data" .Values.token.key (randAlphaNum 32 | b64enc) $earlier | quote }}
{{- end }}
