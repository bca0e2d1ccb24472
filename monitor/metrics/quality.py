"""A model's accuracy and its other metrics. Groups are exported only under names that a baseline knows."""

from collections.abc import Iterator
from itertools import islice

from monitor.accuracy.report import AccuracyReport, Diagnosis, Evaluation, Metrics
from monitor.metrics import catalogue
from monitor.metrics.family import Family, Sample
from monitor.pipeline.model import Model
from monitor.report import Report

MOST_CLASSES = 200  # the commonest of the reference, at nine series each


def quality_samples(model: Model, report: Report) -> Iterator[Sample]:
    if report.accuracy is None:
        return
    drifts = [version.drift for version in report.versions.values() if version.drift]
    segments = {(segment.field, segment.value) for drift in drifts for segment in drift.segments}
    classes = set(islice(model.baseline.accuracy.classes.names.values(), MOST_CLASSES))
    yield from _overall(model.name, report.accuracy)
    yield from _groups(model, report.accuracy.recent, classes, segments)
    if report.accuracy.diagnosis:
        yield from _diagnosis(model.name, report.accuracy.diagnosis, classes, segments)


def _overall(model: str, report: AccuracyReport) -> Iterator[Sample]:
    if accuracy := report.metrics.get("accuracy"):
        yield catalogue.ACCURACY(accuracy.value, model)
        yield catalogue.ACCURACY_LOWER(accuracy.low, model)
        yield catalogue.ACCURACY_UPPER(accuracy.high, model)
    # Some metrics, such as ROC AUC, are known only of the latest labelled records.
    yield from _estimates(catalogue.QUALITY, report.recent.metrics | report.metrics if report.metrics else {}, model)
    yield from _estimates(catalogue.WITHOUT_LABELS, report.without_labels, model)
    for family, levels in ((catalogue.BASELINE, report.baseline), (catalogue.LIMIT, report.limits)):
        for metric, level in levels.items():
            yield family(level, model, metric)
    yield catalogue.HEADLINE(1, model, report.headline, report.basis)
    yield catalogue.PROVISIONAL(report.provisional, model)
    yield catalogue.SAMPLE_RECORDS(report.records, model)
    yield catalogue.SAMPLE_LABELS(report.recent.labels, model)


def _groups(model: Model, recent: Evaluation, classes: set[str], segments: set[tuple[str, str]]) -> Iterator[Sample]:
    for group in recent.fitness:
        yield from _estimates(catalogue.BY_FITNESS, group.metrics, model.name, group.name)
    for group in recent.classes:
        if group.name in classes:
            yield from _estimates(catalogue.BY_CLASS, group.metrics, model.name, group.name)
    for group in recent.fields:
        if group.name in model.baseline.accuracy.fields:
            yield from _estimates(catalogue.BY_FIELD, group.metrics, model.name, group.name)
    for group in recent.segments:
        if group.field and (group.field, group.name) in segments:
            yield from _estimates(catalogue.BY_SEGMENT, group.metrics, model.name, group.field, group.name)
    for group in recent.versions:
        if group.name in model.baselines:
            yield from _estimates(catalogue.BY_VERSION, group.metrics, model.name, group.name)


def _diagnosis(model: str, drop: Diagnosis, classes: set[str], segments: set[tuple[str, str]]) -> Iterator[Sample]:
    yield catalogue.DROP(drop.unfit_inputs, model, drop.metric, "unfit_inputs")
    yield catalogue.DROP(drop.harder_mix, model, drop.metric, "harder_mix")
    yield catalogue.DROP(drop.changed_answers, model, drop.metric, "changed_answers")
    for loser in drop.classes:
        if loser.name in classes:
            yield catalogue.CLASS_DROP(loser.lost, model, loser.name)
    for loser in drop.segments:
        if loser.field and (loser.field, loser.name) in segments:
            yield catalogue.SEGMENT_DROP(loser.lost, model, loser.field, loser.name)


def _estimates(family: Family, metrics: Metrics, *labels: str) -> Iterator[Sample]:
    for metric, estimate in metrics.items():
        yield family(estimate.value, *labels, metric, "estimate")
        yield family(estimate.low, *labels, metric, "lower")
        yield family(estimate.high, *labels, metric, "upper")
