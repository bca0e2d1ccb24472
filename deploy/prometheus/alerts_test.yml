# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 5m

tests:
  - name: replicas and a restart make one page, which ends with the alarm
    interval: 1m
    input_series:
      - {series: 'driftgate_alarm{instance="a", pod="a", model="m", kind="accuracy_decay"}', values: 0x9 1x10 stale}
      - {series: 'driftgate_alarm{instance="b", pod="b", model="m", kind="accuracy_decay"}', values: 0x9 1x10 stale}
      - {series: 'driftgate_alarm{instance="c", pod="c", model="m", kind="accuracy_decay"}', values: _x27 1x10 0x20}
    alert_rule_test:
      - {alertname: DriftgateAccuracyDecay, eval_time: 5m, exp_alerts: []}
      - alertname: DriftgateAccuracyDecay
        eval_time: 10m
        exp_alerts: &decay
          - exp_labels: {severity: critical, model: m, kind: accuracy_decay}
            exp_annotations:
              summary: m is less accurate than allowed
              description: >-
                Labels show that the headline metric of m has passed its limit.
                `driftgate status --model m` splits the drop by cause.
              runbook_url: docs/runbook.md#driftgateaccuracydecay
      - {alertname: DriftgateAccuracyDecay, eval_time: 25m, exp_alerts: *decay}
      - {alertname: DriftgateAccuracyDecay, eval_time: 40m, exp_alerts: []}
      - {alertname: DriftgateConceptDrift, eval_time: 10m, exp_alerts: []}

  - name: concept drift pages
    interval: 5m
    input_series:
      - {series: 'driftgate_alarm{instance="a", model="m", kind="concept_drift"}', values: 0 1}
    alert_rule_test:
      - {alertname: DriftgateConceptDrift, eval_time: 0m, exp_alerts: []}
      - alertname: DriftgateConceptDrift
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, model: m, kind: concept_drift}
            exp_annotations:
              summary: The right answers have changed for m
              description: >-
                Labels show that m is wrong on familiar inputs more often than it should be.
                `driftgate status --model m` names the classes and segments that lost most.
              runbook_url: docs/runbook.md#driftgateconceptdrift

  - name: drift and unfit records make tickets, with their own causes in order
    interval: 5m
    input_series:
      - {series: 'driftgate_alarm{job="j", instance="a", model="m", kind="data_drift"}', values: 0 1}
      - {series: 'driftgate_alarm{job="j", instance="a", model="m", kind="unfit_rate"}', values: 0 1}
      - {series: 'driftgate_alarm_cause_rank{job="j", model="m", kind="data_drift", field="age"}', values: _ 2}
      - {series: 'driftgate_alarm_cause_rank{job="j", model="m", kind="data_drift", field="income"}', values: _ 1}
      - {series: 'driftgate_alarm_cause_rank{job="j", model="n", kind="data_drift", field="city"}', values: _ 1}
    alert_rule_test:
      - {alertname: DriftgateDataDrift, eval_time: 0m, exp_alerts: []}
      - {alertname: DriftgateUnfitRate, eval_time: 0m, exp_alerts: []}
      - alertname: DriftgateDataDrift
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, model: m, kind: data_drift}
            exp_annotations:
              summary: The inputs of m have drifted
              description: "The likeliest cause is income. Then age. `driftgate status --model m` says what changed and when."
              runbook_url: docs/runbook.md#driftgatedatadrift
      - alertname: DriftgateUnfitRate
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, model: m, kind: unfit_rate}
            exp_annotations:
              summary: More records than usual are unfit for m
              description: "`driftgate status --model m` says what changed and when."
              runbook_url: docs/runbook.md#driftgateunfitrate

  - name: traffic that stops after an hour
    interval: 5m
    input_series:
      - {series: 'driftgate_last_record_timestamp_seconds{instance="a", model="m"}', values: 0+300x12 3600x24}
      - {series: 'driftgate_stored_records_total{instance="a", model="m", verdict="fit"}', values: 9x36}
      - {series: 'driftgate_stored_records_total{instance="a", model="m", verdict="unfit"}', values: 0x36}
    alert_rule_test:
      - {alertname: DriftgateNoTraffic, eval_time: 110m, exp_alerts: []}
      - alertname: DriftgateNoTraffic
        eval_time: 130m
        exp_alerts: &no_traffic
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: No records are coming for m
              description: Nothing is known of m while its records do not reach driftgate.
              runbook_url: docs/runbook.md#driftgatenotraffic

  - name: traffic that never began
    interval: 5m
    input_series:
      - {series: 'driftgate_stored_records_total{instance="a", model="m", verdict="fit"}', values: 0x12}
    alert_rule_test:
      - {alertname: DriftgateNoTraffic, eval_time: 1h, exp_alerts: *no_traffic}

  - name: a day's silence that last week had too, and which then goes on
    interval: 5m
    input_series:
      - series: driftgate_last_record_timestamp_seconds{instance="a", model="m"}
        values: 0x287 86400+300x1727 604800x600
    alert_rule_test:
      - {alertname: DriftgateNoTraffic, eval_time: 7d20h, exp_alerts: []}
      - {alertname: DriftgateNoTraffic, eval_time: 8d1h, exp_alerts: *no_traffic}

  - name: labels are missed only where they are expected
    interval: 5m
    input_series:
      - {series: 'driftgate_check_state{instance="a", model="m", kind="accuracy_decay", state="short_of_data"}', values: 1x90}
      - {series: 'driftgate_check_state{instance="a", model="n", kind="accuracy_decay", state="short_of_data"}', values: 1x90}
      - {series: 'driftgate_labels_expected{instance="a", model="m"}', values: 1x90}
      - {series: 'driftgate_labels_expected{instance="a", model="n"}', values: 0x90}
    alert_rule_test:
      - {alertname: DriftgateNoLabels, eval_time: 5h, exp_alerts: []}
      - alertname: DriftgateNoLabels
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: Too few labels are coming for m
              description: driftgate cannot tell whether m is still accurate, so a decay would page nobody.
              runbook_url: docs/runbook.md#driftgatenolabels

  - name: two failed checks make one ticket
    interval: 5m
    input_series:
      - {series: 'driftgate_check_state{instance="a", model="m", kind="data_drift", state="failed"}', values: 0x2 1x3}
      - {series: 'driftgate_check_state{instance="a", model="m", kind="unfit_rate", state="failed"}', values: 0x2 1x3}
      - {series: 'driftgate_check_state{instance="a", model="m", kind="concept_drift", state="ok"}', values: 1x6}
    alert_rule_test:
      - {alertname: DriftgateCheckFailed, eval_time: 10m, exp_alerts: []}
      - alertname: DriftgateCheckFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: A check of m has failed
              description: Its alarms cannot fire. `driftgate status --model m` gives the error.
              runbook_url: docs/runbook.md#driftgatecheckfailed

  - name: checks that stop after half an hour
    interval: 5m
    input_series:
      - {series: 'driftgate_last_judgement_timestamp_seconds{instance="a", model="m"}', values: 0+300x6 1800x6}
    alert_rule_test:
      - {alertname: DriftgateChecksStalled, eval_time: 40m, exp_alerts: []}
      - alertname: DriftgateChecksStalled
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: The checks of m have stopped
              description: They last ran 20m 0s ago, so its figures and alarms are out of date.
              runbook_url: docs/runbook.md#driftgatechecksstalled

  - name: a new version has an hour to get its baseline
    interval: 5m
    input_series:
      - {series: 'driftgate_versions_without_baseline{instance="a", model="m"}', values: 1x20}
      - {series: 'driftgate_versions_without_baseline{instance="a", model="n"}', values: 0x20}
    alert_rule_test:
      - {alertname: DriftgateVersionWithoutBaseline, eval_time: 55m, exp_alerts: []}
      - alertname: DriftgateVersionWithoutBaseline
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: A version of m has no baseline
              description: Its drift is not watched. `driftgate status --model m` names the version.
              runbook_url: docs/runbook.md#driftgateversionwithoutbaseline

  - name: only the last replica to go down pages
    interval: 5m
    input_series:
      - {series: 'up{job="driftgate", instance="a"}', values: 0x10}
      - {series: 'up{job="driftgate", instance="b"}', values: 1x4 0x5}
      - {series: 'up{job="other", instance="c"}', values: 0x10}
    alert_rule_test:
      - {alertname: DriftgateDown, eval_time: 20m, exp_alerts: []}
      - alertname: DriftgateDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, job: driftgate}
            exp_annotations: &down
              summary: driftgate is down
              description: Prometheus reaches no replica, so no alarm about a model can fire.
              runbook_url: docs/runbook.md#driftgatedown

  - name: a daemon that vanishes pages, whatever its job is called
    interval: 5m
    input_series:
      - {series: 'driftgate_build_info{job="monitor", instance="a"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: DriftgateDown, eval_time: 20m, exp_alerts: []}
      - alertname: DriftgateDown
        eval_time: 40m
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: *down}]

  - name: a store that no replica reaches pages, and its consequences make no tickets
    interval: 5m
    input_series:
      - {series: 'driftgate_component_up{instance="a", component="store"}', values: 1 1 0x10}
      - {series: 'driftgate_component_up{instance="a", component="metrics", model="m"}', values: 1 1 0x10}
    alert_rule_test:
      - {alertname: DriftgateStoreUnavailable, eval_time: 10m, exp_alerts: []}
      - {alertname: DriftgateComponentDown, eval_time: 40m, exp_alerts: []}
      - alertname: DriftgateStoreUnavailable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, component: store}
            exp_annotations:
              summary: driftgate cannot use its store
              description: No replica can store records, so no alarm about a model can fire. The daemon's log has the cause.
              runbook_url: docs/runbook.md#driftgatestoreunavailable

  - name: one replica that cannot write makes a ticket, and no page
    interval: 5m
    input_series:
      - {series: 'driftgate_component_up{instance="a", component="store"}', values: 1x10}
      - {series: 'driftgate_component_up{instance="a", component="store", model="m"}', values: 0x10}
      - {series: 'driftgate_component_up{instance="b", component="store"}', values: 1x10}
    alert_rule_test:
      - {alertname: DriftgateStoreUnavailable, eval_time: 15m, exp_alerts: []}
      - alertname: DriftgateComponentDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, component: store}
            exp_annotations:
              summary: driftgate's store component is not working
              description: A replica keeps trying it, and failing. The daemon's log has the cause.
              runbook_url: docs/runbook.md#driftgatecomponentdown

  - name: a broker that is down makes one ticket for all models
    interval: 5m
    input_series:
      - {series: 'driftgate_component_up{instance="a", component="store"}', values: 1x10}
      - {series: 'driftgate_component_up{instance="a", component="kafka", model="m"}', values: 1 0x9}
      - {series: 'driftgate_component_up{instance="a", component="kafka", model="n"}', values: 1 0x9}
    alert_rule_test:
      - {alertname: DriftgateComponentDown, eval_time: 10m, exp_alerts: []}
      - alertname: DriftgateComponentDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, component: kafka}
            exp_annotations:
              summary: driftgate's kafka component is not working
              description: A replica keeps trying it, and failing. The daemon's log has the cause.
              runbook_url: docs/runbook.md#driftgatecomponentdown

  - name: the same lag is nothing at 1,000 records a second, and a ticket once reading stops
    interval: 1m
    input_series:
      - {series: 'driftgate_lag_messages{instance="a", model="m", stream="t/0"}', values: 30000x60}
      - {series: 'driftgate_lag_messages{instance="b", model="m", stream="t/0"}', values: 30000x60}
      - {series: 'driftgate_lag_messages{instance="a", model="m", stream="t/1"}', values: 20000x60}
      - {series: 'driftgate_records_total{instance="a", model="m", verdict="fit"}', values: 0+60000x30 1800000x30}
      - {series: 'driftgate_labels_total{instance="a", model="m", outcome="accepted"}', values: 0x60}
    alert_rule_test:
      - {alertname: DriftgateLagging, eval_time: 30m, exp_alerts: []}
      - alertname: DriftgateLagging
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: driftgate is behind on m
              description: 50k messages wait in Kafka. Alarms come late, and messages may expire unread.
              runbook_url: docs/runbook.md#driftgatelagging

  - name: a bad edit of the settings
    interval: 5m
    input_series:
      - {series: 'driftgate_settings_valid{job="j", instance="a"}', values: 1x3 0x3}
    alert_rule_test:
      - {alertname: DriftgateSettingsRefused, eval_time: 15m, exp_alerts: []}
      - alertname: DriftgateSettingsRefused
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: j}
            exp_annotations:
              summary: driftgate refused an edit of its settings
              description: The earlier settings stay in force until it restarts. The daemon's log says what is wrong.
              runbook_url: docs/runbook.md#driftgatesettingsrefused

  - name: a loss that a new pod finds at its start is reported for six hours
    interval: 5m
    input_series:
      - {series: 'driftgate_expired_records_total{instance="a", model="m"}', values: 10x96 stale}
      - {series: 'driftgate_expired_records_total{instance="b", model="m"}', values: _x144 510x100}
    alert_rule_test:
      - {alertname: DriftgateRecordsExpired, eval_time: 7h, exp_alerts: []}
      - alertname: DriftgateRecordsExpired
        eval_time: 13h
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: Records of m expired unread
              description: Kafka deleted 500 messages before driftgate read them.
              runbook_url: docs/runbook.md#driftgaterecordsexpired
      - {alertname: DriftgateRecordsExpired, eval_time: 19h, exp_alerts: []}

  - name: other losses, before Prometheus has six hours of history
    interval: 5m
    input_series:
      - {series: 'driftgate_too_late_labels_total{instance="a", model="m"}', values: 0 0 7}
      - {series: 'driftgate_unforwarded_records_total{instance="a", model="m"}', values: 0 0 3}
    alert_rule_test:
      - {alertname: DriftgateLabelsTooLate, eval_time: 5m, exp_alerts: []}
      - {alertname: DriftgateRecordsUnforwarded, eval_time: 5m, exp_alerts: []}
      - alertname: DriftgateLabelsTooLate
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: Labels for m come too late
              description: 7 labels came after their predictions had been deleted, and count for nothing.
              runbook_url: docs/runbook.md#driftgatelabelstoolate
      - alertname: DriftgateRecordsUnforwarded
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, model: m}
            exp_annotations:
              summary: Records of m were not forwarded
              description: The fit or unfit topic would not take 3 records. They were still counted.
              runbook_url: docs/runbook.md#driftgaterecordsunforwarded
