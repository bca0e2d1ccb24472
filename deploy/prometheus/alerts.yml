# `critical` should page: labels have confirmed harm, or no alarm could fire. `warning` should make a ticket.
#
# Every rule drops `instance` and `pod`, so that replicas and restarts make one alert. `last_over_time` keeps an
# alert up through a restart. The daemon confirms its alarms itself, so those rules wait no longer.
groups:
  - name: driftgate-alarms
    rules:
      - alert: DriftgateAccuracyDecay
        expr: max without (instance, pod) (last_over_time(driftgate_alarm{kind="accuracy_decay"}[10m])) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} is less accurate than allowed"
          description: >-
            Labels show that the headline metric of {{ $labels.model }} has passed its limit.
            `driftgate status --model {{ $labels.model }}` splits the drop by cause.
          runbook_url: docs/runbook.md#driftgateaccuracydecay

      - alert: DriftgateConceptDrift
        expr: max without (instance, pod) (last_over_time(driftgate_alarm{kind="concept_drift"}[10m])) == 1
        labels: {severity: critical}
        annotations:
          summary: "The right answers have changed for {{ $labels.model }}"
          description: >-
            Labels show that {{ $labels.model }} is wrong on familiar inputs more often than it should be.
            `driftgate status --model {{ $labels.model }}` names the classes and segments that lost most.
          runbook_url: docs/runbook.md#driftgateconceptdrift

      - alert: DriftgateDataDrift
        expr: max without (instance, pod) (last_over_time(driftgate_alarm{kind="data_drift"}[10m])) == 1
        labels: {severity: warning}
        annotations:
          summary: "The inputs of {{ $labels.model }} have drifted"
          description: &with_causes >-
            {{ range $place, $cause := printf
            "sort(min by (field) (driftgate_alarm_cause_rank{job=%q, model=%q, kind=%q}))"
            $labels.job $labels.model $labels.kind | query -}}
            {{ if $place }}Then{{ else }}The likeliest cause is{{ end }} {{ $cause.Labels.field }}. {{ end -}}
            `driftgate status --model {{ $labels.model }}` says what changed and when.
          runbook_url: docs/runbook.md#driftgatedatadrift

      - alert: DriftgateUnfitRate
        expr: max without (instance, pod) (last_over_time(driftgate_alarm{kind="unfit_rate"}[10m])) == 1
        labels: {severity: warning}
        annotations:
          summary: "More records than usual are unfit for {{ $labels.model }}"
          description: *with_causes
          runbook_url: docs/runbook.md#driftgateunfitrate

  - name: driftgate-cannot-tell
    rules:
      # A silence that last week had too, such as a weekend's, is excused for up to four days.
      - alert: DriftgateNoTraffic
        expr: |
          (
            time() - max without (instance, pod) (last_over_time(driftgate_last_record_timestamp_seconds[10m])) > 1800
            unless (
              time() - max without (instance, pod) (driftgate_last_record_timestamp_seconds offset 1w) > 7 * 86400 + 1800
              and time() - max without (instance, pod) (last_over_time(driftgate_last_record_timestamp_seconds[10m])) < 4 * 86400
            )
          )
          or max without (instance, pod, verdict) (last_over_time(driftgate_stored_records_total[10m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "No records are coming for {{ $labels.model }}"
          description: "Nothing is known of {{ $labels.model }} while its records do not reach driftgate."
          runbook_url: docs/runbook.md#driftgatenotraffic

      # Silent for a model that has no labelling set up.
      - alert: DriftgateNoLabels
        expr: |
          max without (instance, pod, kind, state) (
            last_over_time(driftgate_check_state{kind="accuracy_decay", state="short_of_data"}[10m])
          ) == 1
          and max without (instance, pod) (last_over_time(driftgate_labels_expected[10m])) == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "Too few labels are coming for {{ $labels.model }}"
          description: "driftgate cannot tell whether {{ $labels.model }} is still accurate, so a decay would page nobody."
          runbook_url: docs/runbook.md#driftgatenolabels

      - alert: DriftgateCheckFailed
        expr: max without (instance, pod, kind, state) (last_over_time(driftgate_check_state{state="failed"}[10m])) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A check of {{ $labels.model }} has failed"
          description: "Its alarms cannot fire. `driftgate status --model {{ $labels.model }}` gives the error."
          runbook_url: docs/runbook.md#driftgatecheckfailed

      - alert: DriftgateChecksStalled
        expr: time() - max without (instance, pod) (driftgate_last_judgement_timestamp_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The checks of {{ $labels.model }} have stopped"
          description: "They last ran {{ $value | humanizeDuration }} ago, so its figures and alarms are out of date."
          runbook_url: docs/runbook.md#driftgatechecksstalled

      - alert: DriftgateVersionWithoutBaseline
        expr: max without (instance, pod) (last_over_time(driftgate_versions_without_baseline[10m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A version of {{ $labels.model }} has no baseline"
          description: "Its drift is not watched. `driftgate status --model {{ $labels.model }}` names the version."
          runbook_url: docs/runbook.md#driftgateversionwithoutbaseline

  - name: driftgate-daemon
    rules:
      - alert: DriftgateDown
        expr: |
          max without (instance, pod) (up{job=~".*driftgate.*"}) == 0
          or (absent(driftgate_build_info) unless on () up{job=~".*driftgate.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "driftgate is down"
          description: "Prometheus reaches no replica, so no alarm about a model can fire."
          runbook_url: docs/runbook.md#driftgatedown

      - alert: DriftgateStoreUnavailable
        expr: max without (instance, pod) (min without (model) (driftgate_component_up{component="store"})) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "driftgate cannot use its store"
          description: "No replica can store records, so no alarm about a model can fire. The daemon's log has the cause."
          runbook_url: docs/runbook.md#driftgatestoreunavailable

      # One alert for each component, however many models it fails for.
      - alert: DriftgateComponentDown
        expr: |
          min without (instance, pod, model) (driftgate_component_up) == 0
          unless ignoring (component)
          max without (instance, pod) (min without (model) (driftgate_component_up{component="store"})) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "driftgate's {{ $labels.component }} component is not working"
          description: "A replica keeps trying it, and failing. The daemon's log has the cause."
          runbook_url: docs/runbook.md#driftgatecomponentdown

      # More than five minutes' work is waiting, at the present pace.
      - alert: DriftgateLagging
        expr: |
          sum without (stream) (max without (instance, pod) (driftgate_lag_messages))
          > 300 * (
            sum without (instance, pod, verdict) (rate(driftgate_records_total[5m]))
            + sum without (instance, pod, outcome) (rate(driftgate_labels_total[5m]))
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "driftgate is behind on {{ $labels.model }}"
          description: "{{ $value | humanize }} messages wait in Kafka. Alarms come late, and messages may expire unread."
          runbook_url: docs/runbook.md#driftgatelagging

      - alert: DriftgateSettingsRefused
        expr: min without (instance, pod) (driftgate_settings_valid) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "driftgate refused an edit of its settings"
          description: "The earlier settings stay in force until it restarts. The daemon's log says what is wrong."
          runbook_url: docs/runbook.md#driftgatesettingsrefused

  # These compare a total with what it was six hours ago, or with 0. `increase` would miss a loss that is found at
  # start-up, when the series begins above 0.
  - name: driftgate-losses
    interval: 1m
    rules:
      - alert: DriftgateRecordsExpired
        expr: |
          max without (instance, pod) (last_over_time(driftgate_expired_records_total[10m]))
          - (
            max without (instance, pod) (max_over_time(driftgate_expired_records_total[1d] offset 6h))
            or 0 * max without (instance, pod) (last_over_time(driftgate_expired_records_total[10m]))
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "Records of {{ $labels.model }} expired unread"
          description: "Kafka deleted {{ $value | humanize }} messages before driftgate read them."
          runbook_url: docs/runbook.md#driftgaterecordsexpired

      - alert: DriftgateLabelsTooLate
        expr: |
          max without (instance, pod) (last_over_time(driftgate_too_late_labels_total[10m]))
          - (
            max without (instance, pod) (max_over_time(driftgate_too_late_labels_total[1d] offset 6h))
            or 0 * max without (instance, pod) (last_over_time(driftgate_too_late_labels_total[10m]))
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "Labels for {{ $labels.model }} come too late"
          description: "{{ $value | humanize }} labels came after their predictions had been deleted, and count for nothing."
          runbook_url: docs/runbook.md#driftgatelabelstoolate

      - alert: DriftgateRecordsUnforwarded
        expr: |
          max without (instance, pod) (last_over_time(driftgate_unforwarded_records_total[10m]))
          - (
            max without (instance, pod) (max_over_time(driftgate_unforwarded_records_total[1d] offset 6h))
            or 0 * max without (instance, pod) (last_over_time(driftgate_unforwarded_records_total[10m]))
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "Records of {{ $labels.model }} were not forwarded"
          description: "The fit or unfit topic would not take {{ $value | humanize }} records. They were still counted."
          runbook_url: docs/runbook.md#driftgaterecordsunforwarded
