{{- $postgres := .Values.postgres.existingSecret }}
{{- if and (gt (int .Values.replicas) 1) (not $postgres) }}
{{- fail "Replicas share their state through PostgreSQL. Set postgres.existingSecret, or replicas to 1." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "driftgate.metadata" (list . "" dict) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- /* Two daemons on one SQLite folder are refused. */}}
  strategy:
    type: {{ if $postgres }}RollingUpdate{{ else }}Recreate{{ end }}
  selector:
    matchLabels:
      {{- include "driftgate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "driftgate.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: {{ toJson .Values.podSecurityContext }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: driftgate
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{ toJson .Values.args }}
          ports:
            - {name: http, containerPort: 9464}
          env:
            - name: DRIFTGATE_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ include "driftgate.tokenSecret" . }}, key: {{ .Values.token.key }}}
            {{- if $postgres }}
            - name: DRIFTGATE_STATE
              valueFrom:
                secretKeyRef: {name: {{ $postgres }}, key: {{ .Values.postgres.key }}}
            {{- end }}
            {{- with .Values.kafka }}
            - {name: DRIFTGATE_KAFKA, value: {{ quote . }}}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          envFrom: {{ toJson .Values.envFrom }}
          startupProbe: {{ toJson .Values.startupProbe }}
          livenessProbe: {{ toJson .Values.livenessProbe }}
          readinessProbe: {{ toJson .Values.readinessProbe }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if not $postgres }}
            - {name: state, mountPath: /var/lib/driftgate}
            {{- end }}
            {{- if .Values.settingsVolume }}
            - {name: settings, mountPath: /etc/driftgate, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if not $postgres }}
        - name: state
          persistentVolumeClaim:
            claimName: {{ .Values.storage.existingClaim | default (printf "%s-state" (include "driftgate.name" .)) }}
        {{- end }}
        {{- with .Values.settingsVolume }}
        - {{ merge (dict "name" "settings") . | toJson }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
