"""What the store knows of one model, on which all replicas agree."""

from collections.abc import Iterator
from typing import get_args

from monitor.alarms import Health
from monitor.metrics import catalogue
from monitor.metrics.family import Sample
from monitor.metrics.quality import quality_samples
from monitor.pipeline.model import Model
from monitor.report import KINDS, Overview, Report

NO_BASELINE = "(no baseline)"  # such versions are named by records, so their names are no label values
MOST_CAUSES = 5


def stored_samples(model: Model, overview: Overview) -> Iterator[Sample]:
    yield from _traffic(model, overview)
    yield from _alarms(model, overview.report)
    yield from _drift(model, overview.report)
    yield from _labels(model, overview)
    yield from quality_samples(model, overview.report)


def _traffic(model: Model, overview: Overview) -> Iterator[Sample]:
    name, totals, report = model.name, overview.totals, overview.report
    yield catalogue.MODEL(1, name, model.settings.task)
    yield catalogue.STORED_RECORDS(totals["records"] - totals["unfit"], name, "fit")
    yield catalogue.STORED_RECORDS(totals["unfit"], name, "unfit")
    for (assumption, field), count in totals.warnings.items():
        yield catalogue.WARNINGS(count, name, assumption, field)
    yield catalogue.TOMBSTONES(totals["tombstones"], name)
    yield catalogue.EXPIRED(totals["expired"], name)
    yield catalogue.UNFORWARDED(totals["unforwarded"], name)
    for stream in overview.streams:
        yield catalogue.LAG(stream.lag, name, stream.name)
    yield catalogue.UNJUDGED(max(totals["records"] - report.records, 0), name)
    yield catalogue.CATCHING_UP(report.catching_up, name)
    yield catalogue.LAST_RECORD(totals.last_record_at or None, name)
    yield catalogue.LAST_JUDGEMENT(report.judged_at or None, name)


def _alarms(model: Model, report: Report) -> Iterator[Sample]:
    name, firing = model.name, {(alarm.version, alarm.kind) for alarm in report.firing}
    for kind in KINDS:
        health = report.health(kind)
        yield catalogue.ALARM(health == "firing", name, kind)
        for state in get_args(Health):
            yield catalogue.CHECK_STATE(health == state, name, kind, state)
        for version in model.baselines:
            yield catalogue.VERSION_ALARM((version, kind) in firing, name, version, kind)
    for alarm in report.firing:
        columns = [field for field in alarm.fields if field in model.column_names]
        for rank, field in enumerate(columns[:MOST_CAUSES], 1):
            yield catalogue.ALARM_CAUSE(rank, name, alarm.kind, field)


def _drift(model: Model, report: Report) -> Iterator[Sample]:
    name = model.name
    unwatched = [seen.records for version, seen in report.versions.items() if version not in model.baselines]
    yield catalogue.MIN_EFFECT(model.settings.drift.min_effect, name)
    yield catalogue.WITHOUT_BASELINE(len(unwatched), name)
    yield catalogue.VERSION_RECORDS(sum(unwatched) or None, name, NO_BASELINE)
    for version, seen in report.versions.items():
        if version not in model.baselines or seen.drift is None:
            continue
        yield catalogue.VERSION_RECORDS(seen.records, name, version)
        yield catalogue.DRIFT_SAMPLE(seen.drift.records, name, version)
        for drift in seen.drift.fields:
            yield catalogue.DRIFT_EFFECT(drift.effect, name, version, drift.field)
            yield catalogue.DRIFT_PSI(drift.psi, name, version, drift.field)
            yield catalogue.DRIFT_JS(drift.js_distance, name, version, drift.field)
            yield catalogue.DRIFTING(drift.drifting, name, version, drift.field)
        for segment in seen.drift.segments:
            yield catalogue.SEGMENT_EFFECT(segment.effect, name, version, segment.field, segment.value)
            yield catalogue.SEGMENT_DRIFTING(segment.drifting, name, version, segment.field, segment.value)


def _labels(model: Model, overview: Overview) -> Iterator[Sample]:
    name, settings, report = model.name, model.settings, overview.report
    is_expected = settings.accuracy.has_budget or settings.labels_topic or report.labels or report.labels_waiting
    yield catalogue.LABELS_EXPECTED(bool(is_expected), name)
    yield catalogue.LABEL_QUEUE(overview.open_requests, name)
    yield catalogue.UNMATCHED(report.labels_waiting, name)
    yield catalogue.ABANDONED(report.labels_given_up, name)
    yield catalogue.TOO_LATE(report.labels_too_late, name)
    yield catalogue.HARVEST_POOL(overview.harvest_pool, name)
    if report.accuracy:
        for state in report.accuracy.counts.__struct_fields__:
            yield catalogue.LABELLING(getattr(report.accuracy.counts, state), name, state)
        if report.clock is not None:
            yield catalogue.LAST_LABEL(report.accuracy.last_label_time, name)
