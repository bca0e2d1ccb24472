"""Every metric. The collector, docs/metrics.md and the dashboards all take their names from here."""

from monitor.metrics.family import Section

_process = Section("This process", shared=False)
RECORDS = _process.add("records_total", "model verdict", "Records that this process handled, `fit` or `unfit`.")
REFUSALS = _process.add(
    "refusals_total", "model assumption field", "Reasons for which records were unfit. A record may have several."
)
LABELS = _process.add("labels_total", "model outcome", "Labels that this process took, `accepted` or `unreadable`.")
ERRORS = _process.add("errors_total", "model stage", "Failed attempts, each of which is made again.")
COMPONENT_UP = _process.add(
    "component_up",
    "component model",
    "1 while a part works: the `store`, or a model's `kafka`, `judge`, `metrics` or `label_requests`.",
)
SETTINGS_VALID = _process.add("settings_valid", "", "0 while an edit of the settings file is being refused.")
BUILD = _process.add("build_info", "release", "Always 1.")
CPU = _process.add("process_cpu_seconds_total", "", "Processor time used.")
MEMORY = _process.add("process_resident_memory_bytes", "", "Memory in use. Linux only.")
STARTED = _process.add("process_start_time_seconds", "", "When the process started. Linux only.")

_traffic = Section("Traffic and the store", shared=True)
MODEL = _traffic.add("model_info", "model task", "Always 1.")
STORED_RECORDS = _traffic.add("stored_records_total", "model verdict", "Records that any process has stored.")
WARNINGS = _traffic.add("warnings_total", "model assumption field", "Breaches of assumptions that only warn.")
TOMBSTONES = _traffic.add("tombstones_total", "model", "Kafka messages with a null value, which are passed over.")
EXPIRED = _traffic.add("expired_records_total", "model", "Messages that Kafka deleted before they were read.")
UNFORWARDED = _traffic.add("unforwarded_records_total", "model", "Records that the fit or unfit topic would not take.")
LAG = _traffic.add("lag_messages", "model stream", "Messages that wait in a Kafka partition.")
UNJUDGED = _traffic.add("unjudged_records", "model", "Records that are stored, but not yet part of drift and accuracy.")
CATCHING_UP = _traffic.add("catching_up", "model", "1 while an old backlog is read, whose alarms wake nobody.")
LAST_RECORD = _traffic.add("last_record_timestamp_seconds", "model", "When a record was last stored.")
LAST_JUDGEMENT = _traffic.add("last_judgement_timestamp_seconds", "model", "When the checks were last evaluated.")
STORE_SIZE = _traffic.add("store_size_bytes", "", "The size of the SQLite files or the PostgreSQL database.")

_alarms = Section("Alarms", shared=True)
ALARM = _alarms.add("alarm", "model kind", "1 while the alarm fires, otherwise 0.")
CHECK_STATE = _alarms.add(
    "check_state", "model kind state", "1 for the check's state: `ok`, `firing`, `short_of_data` or `failed`."
)
ALARM_CAUSE = _alarms.add("alarm_cause_rank", "model kind field", "A firing alarm's likely causes. 1 is the likeliest.")
VERSION_ALARM = _alarms.add("version_alarm", "model version kind", "1 while the alarm fires for this model version.")

_drift = Section("Drift", shared=True)
DRIFT_EFFECT = _drift.add(
    "drift_effect", "model version field", "How far the field is from its baseline, in standard deviations."
)
DRIFT_PSI = _drift.add("drift_psi", "model version field", "The field's population stability index.")
DRIFT_JS = _drift.add("drift_js_distance", "model version field", "The field's Jensen-Shannon distance, from 0 to 1.")
DRIFTING = _drift.add("drifting", "model version field", "1 while the field has drifted, by evidence and by effect.")
DRIFT_SAMPLE = _drift.add("drift_sample_records", "model version", "The recent records that these figures rest on.")
MIN_EFFECT = _drift.add("drift_min_effect", "model", "The effect below which no alarm fires.")
SEGMENT_EFFECT = _drift.add(
    "segment_drift_effect", "model version field segment", "The largest effect among the records of a segment."
)
SEGMENT_DRIFTING = _drift.add("segment_drifting", "model version field segment", "1 while the segment has drifted.")
VERSION_RECORDS = _drift.add(
    "version_records_total", "model version", "Records judged. Versions that lack a baseline share `(no baseline)`."
)
WITHOUT_BASELINE = _drift.add(
    "versions_without_baseline", "model", "Model versions in the traffic whose drift cannot be watched."
)

_accuracy = Section("Accuracy", shared=True)
ACCURACY = _accuracy.add("accuracy_ratio", "model", "The share of right predictions among recent records.")
ACCURACY_LOWER = _accuracy.add("accuracy_lower_ratio", "model", "The lower end of its 95% interval.")
ACCURACY_UPPER = _accuracy.add("accuracy_upper_ratio", "model", "The upper end of its 95% interval.")
QUALITY = _accuracy.add(
    "quality", "model metric bound", "Each metric of recent records, such as `accuracy`, `recall` or `mae`."
)
WITHOUT_LABELS = _accuracy.add(
    "quality_without_labels", "model metric bound", "What the reference leads one to expect. Blind to concept drift."
)
BASELINE = _accuracy.add("quality_baseline", "model metric", "The metric on the reference.")
LIMIT = _accuracy.add(
    "quality_limit", "model metric", "The level past which `accuracy_decay` fires: a floor, or for `mae` a ceiling."
)
HEADLINE = _accuracy.add(
    "quality_info", "model metric basis", "Always 1. Names the headline metric, and what the estimates rest on."
)
PROVISIONAL = _accuracy.add("quality_provisional", "model", "1 while labels for recent records are still due.")
SAMPLE_RECORDS = _accuracy.add("quality_sample_records", "model", "The recent records that the estimates describe.")
SAMPLE_LABELS = _accuracy.add("quality_sample_labels", "model", "The recent labels that the figures by group rest on.")
BY_CLASS = _accuracy.add("class_quality", "model class metric bound", "Precision, recall and F1 of a class.")
BY_FITNESS = _accuracy.add("fitness_quality", "model verdict metric bound", "The metrics of fit and of unfit records.")
BY_SEGMENT = _accuracy.add("segment_quality", "model field segment metric bound", "The metrics of a segment.")
BY_VERSION = _accuracy.add("version_quality", "model version metric bound", "The metrics of a model version.")
BY_FIELD = _accuracy.add("field_quality", "model field metric bound", "The accuracy of an extracted field.")
DROP = _accuracy.add(
    "quality_drop",
    "model metric cause",
    "A drop from the baseline, split into `unfit_inputs`, `harder_mix` and `changed_answers`.",
)
CLASS_DROP = _accuracy.add("class_quality_drop", "model class", "The part of the drop in a class that stands out.")
SEGMENT_DROP = _accuracy.add(
    "segment_quality_drop", "model field segment", "The part of the drop in a segment that stands out."
)

_labels = Section("Labels and the harvest", shared=True)
LABELS_EXPECTED = _labels.add(
    "labels_expected", "model", "1 if the model has a labelling budget or a labels topic, or has ever had a label."
)
LABELLING = _labels.add(
    "labelling_records", "model state", "Records so far that are `asked`, `labelled`, `used`, `disputed` and so on."
)
LABEL_QUEUE = _labels.add("label_queue_records", "model", "Records that were picked, and wait for a label.")
UNMATCHED = _labels.add("unmatched_labels", "model", "Labels that wait for their record.")
ABANDONED = _labels.add("abandoned_labels_total", "model", "Labels whose record never came.")
TOO_LATE = _labels.add("too_late_labels_total", "model", "Labels that came after their prediction's retention.")
LAST_LABEL = _labels.add(
    "last_label_timestamp_seconds", "model", "The records' own time when a label last came. Absent if they have none."
)
HARVEST_POOL = _labels.add("harvest_pool_records", "model", "Novel records that a harvest can choose from.")

SECTIONS = (_process, _traffic, _alarms, _drift, _accuracy, _labels)
FAMILIES = {family.name: family for section in SECTIONS for family in section.families}
