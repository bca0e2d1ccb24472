"""What an alarm says, from the labels that had come when it was raised."""

from typing import NamedTuple

import numpy as np

from filters.arrays import Floats
from filters.wording import counted
from monitor.accuracy import journal
from monitor.accuracy.baseline import FIT, STRATA, AccuracyBaseline
from monitor.accuracy.diagnosis import diagnose
from monitor.accuracy.headline import Metric
from monitor.accuracy.settings import Headline
from monitor.accuracy.table import Table, take, totals_by
from monitor.alarms import Kind

CLASSES_NAMED = 5
EARLY_QUANTILE = 0.05  # of the records since the onset, whose labels may have come in any order


class Explanation(NamedTuple):
    message: str
    fields: list[str]
    began_record: int
    began_time: float


def explain(
    kind: Kind,
    labels: Table,
    baseline: AccuracyBaseline,
    watched: list[Metric],
    limits: dict[Headline, float],
    names: dict[int, str],
) -> Explanation:
    lines: list[tuple[Metric, Floats, Floats]]
    if kind == "concept_drift":
        labels = labels | {"count": labels["count"] * FIT[labels["stratum"]]}
        lines = [(metric, -metric.faults * baseline.expected, metric.faults) for metric in watched]
    else:
        lines = [(metric, *metric.excess(limits[metric.name])) for metric in watched if metric.name in limits]
    runs = [(*_run(labels, *line), line[0]) for line in lines]
    _, labels, metric = max(runs, key=lambda run: run[0])
    strata, weights = labels["stratum"], labels["count"] * labels["weight"]
    served, lost = (np.maximum(totals_by(strata, part, STRATA), 0) for part in (weights, weights * labels["loss"]))
    expected = served * baseline.expected
    diagnosis = diagnose(metric, baseline, (served, expected, lost), labels, names)
    found, usual = (metric.show(metric.turn(float(metric.shortfall(served, loss)))) for loss in (lost, expected))
    quotable = labels["count"] @ metric.cases(strata, labels["loss"]) >= journal.LEAST_CASES
    figure = f": {found} in the last {counted(labels['count'].sum(), 'label')}"
    if kind == "concept_drift":
        finding = f"Familiar inputs have a worse {metric.name} than they should"
        figure, advice = (
            f"{figure}, against {usual}",
            "The right answers have changed: relabel recent records and retrain.",
        )
    else:
        finding = f"The {metric.name} is past its limit of {metric.show(limits[metric.name])}"
        advice = diagnosis.advice if quotable else ""
    if strangers := _mostly_unknown_classes(labels, baseline, names):
        advice = f"Most labels name no class of the reference ({strangers}): check that they use the model's names."
    losers = [f"predictions of '{loser.name}'" for loser in diagnosis.classes if len(baseline.classes.names) > 2]
    losers += [f"{loser.field} '{loser.name}'" for loser in diagnosis.segments]
    sentences = f"{finding}{figure if quotable else ''}.", losers and f"Hit hardest: {', '.join(losers)}.", advice
    early = np.argsort(labels["sequence"], kind="stable")[int(EARLY_QUANTILE * len(strata))]
    return Explanation(
        " ".join(sentence for sentence in sentences if sentence),
        list(dict.fromkeys(loser.field for loser in diagnosis.segments if loser.field)),
        int(labels["sequence"][early]),
        float(labels["clock"][early]),
    )


def _mostly_unknown_classes(labels: Table, baseline: AccuracyBaseline, names: dict[int, str]) -> str:
    if baseline.task != "classification" or "label" not in labels:  # silence is counted, and has no labels
        return ""
    codes, counts = np.unique(labels["label"], return_counts=True)
    given = {names.get(code, ""): count for code, count in zip(codes.tolist(), counts.tolist(), strict=True)}
    unknown = [name for name in given if name and baseline.classes.key(name) not in baseline.classes.names]
    return ", ".join(sorted(unknown)[:CLASSES_NAMED]) if 2 * sum(map(given.__getitem__, unknown)) > counts.sum() else ""


def _run(labels: Table, metric: Metric, fixed: Floats, slopes: Floats) -> tuple[float, Table]:
    """How clearly the labels since the onset show an excess, in standard errors; and those labels."""
    strata, counts = labels["stratum"], labels["count"]
    excess = labels["weight"] * (fixed[strata] + slopes[strata] * labels["loss"])
    run = slice(journal.onset(excess, counts, metric.cases(strata, labels["loss"])), None)
    noise = np.sqrt(np.abs(counts[run]) @ excess[run] ** 2) or 1
    return float(counts[run] @ excess[run] / noise), take(labels, run)
