route:
  receiver: ticket
  group_by: [alertname, model]
  group_wait: 30s
  repeat_interval: 24h
  routes:
    - matchers: ['severity="critical"']
      receiver: page
      repeat_interval: 4h

# Until they are given somewhere to send to, alerts show only on Alertmanager's own page.
receivers:
  - name: page
  - name: ticket

inhibit_rules:
  # Changed answers usually raise both. One page is enough, and concept drift names the cause.
  - source_matchers: ['alertname="DriftgateConceptDrift"']
    target_matchers: ['alertname="DriftgateAccuracyDecay"']
    equal: [job, model]
  - source_matchers: ['alertname=~"DriftgateDown|DriftgateStoreUnavailable|DriftgateComponentDown"']
    target_matchers: ['alertname=~"DriftgateNoTraffic|DriftgateLagging|DriftgateChecksStalled"']
    equal: [job]
