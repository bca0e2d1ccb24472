# Usually an image with your settings and baselines in it: see deploy/settings.Dockerfile.
image:
  repository: driftgate
  tag: ""  # the chart's appVersion if empty
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Or any volume that holds driftgate.yaml and baselines/, such as {persistentVolumeClaim: {claimName: settings}}.
settingsVolume: {}

# [demo] runs sample traffic, and needs no settings.
args: [run]

# More than 1 needs PostgreSQL.
replicas: 1

# HOST:PORT with commas between. If empty, the settings file decides.
kafka: ""

# A Secret with a URL such as postgresql://user:password@host/database. Without one, the store is SQLite on `storage`.
postgres:
  existingSecret: ""
  key: url

# The claim outlasts `helm uninstall`, since it holds people's labels.
storage:
  size: 20Gi
  className: ""
  existingClaim: ""

# Guards the pages and the API. Without a Secret of yours, the chart makes one and keeps it through upgrades.
# Name your own if you apply the output of `helm template`, as Argo CD does: each run would make a new token.
token:
  existingSecret: ""
  key: token

# For secrets that the settings file points to with {env: NAME} or {file: PATH}.
env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []

service:
  type: ClusterIP
  port: 9464

# `auto` makes these where the cluster has the Prometheus Operator. Give them the labels that your Prometheus selects.
serviceMonitor:
  enabled: auto
  labels: {}
  interval: 15s
prometheusRule:
  enabled: auto
  labels: {}
  runbookUrl: docs/runbook.md  # where you have published it
  disabled: []  # names of alerts to leave out

# A ConfigMap for the dashboard sidecar of Grafana's chart.
dashboards:
  enabled: true
  labels: {grafana_dashboard: "1"}
  pagesUrl: http://127.0.0.1:9464  # where a browser finds the daemon's pages

# Liveness asks only whether the process answers: a restart would not mend Kafka or the database.
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 150
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 20
  timeoutSeconds: 10
readinessProbe:
  httpGet: {path: /readyz, port: http}
  timeoutSeconds: 5

resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 2Gi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
