apiVersion: v1
kind: Service
metadata:
  {{- include "driftgate.metadata" (list . "" dict) | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "driftgate.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
# A pod that is not ready is still scraped: its metrics say why.
apiVersion: v1
kind: Service
metadata:
  {{- include "driftgate.metadata" (list . "-metrics" (dict "app.kubernetes.io/component" "metrics")) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "driftgate.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9464, targetPort: http}
