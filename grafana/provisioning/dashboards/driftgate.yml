apiVersion: 1
providers:
  - name: driftgate
    folder: driftgate
    type: file
    options:
      path: /etc/grafana/dashboards/driftgate
