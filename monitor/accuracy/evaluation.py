"""Every metric of a set of labelled records, each with its interval."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from filters.arrays import Floats, Integers, Mask
from filters.records import Records
from filters.settings import Columns
from monitor.accuracy import extraction, intervals, scores
from monitor.accuracy.report import Confusion, Estimate, Evaluation, Group, Metrics
from monitor.accuracy.scoring import MISSING, Scorer, learn_classes, stated_chances
from monitor.accuracy.settings import Task
from monitor.accuracy.table import FIELD, SEGMENT, Table, height, prefixed, take, totals_by

MOST_CLASSES = 1_000  # listed, commonest first
MOST_CELLS = 1_000  # of the confusion matrix, largest first
MOST_VALUES = 50  # of one segment, commonest first


def evaluate(
    records: Records,
    columns: Columns,
    task: Task,
    *,
    segments: Sequence[str] = (),
    fit: Mask | None = None,
    weights: Floats | None = None,
) -> Evaluation:
    """The metrics of a labelled table. Rows with no label or no prediction are left out."""
    weights = np.ones(len(records)) if weights is None else weights
    scorer = Scorer(task, learn_classes(records, columns, task, weights), {})
    rows = scorer.score(records, columns) | {"weight": weights, "confidence": stated_chances(records, columns)}
    rows |= {SEGMENT + name: scorer.codes(records.words(name)) for name in segments}
    if columns.version:
        rows["version"] = scorer.codes(records.words(columns.version))
    if fit is not None:
        rows["fit"] = fit
    return measure(take(rows, np.isfinite(rows["loss"]) & (weights > 0)), scorer)


def losses(records: Records, columns: Columns, task: Task) -> Floats:
    """For each row, 1 or 0 for wrong or right, or the absolute error. It is NaN where `evaluate` leaves it out."""
    return Scorer(task, learn_classes(records, columns, task, np.ones(len(records))), {}).score(records, columns)[
        "loss"
    ]


def measure(rows: Table, scorer: Scorer) -> Evaluation:
    """The metrics of scored rows, each of which stands for `weight` records."""
    if not height(rows):
        return Evaluation()
    found = Evaluation(
        labels=height(rows),
        metrics=_metrics(rows, scorer),
        fields=_fields(rows),
        fitness=_groups(rows, rows["fit"], {1: "fit", 0: "unfit"}, scorer) if "fit" in rows else [],
        versions=_groups(rows, rows["version"], scorer.names, scorer) if "version" in rows else [],
        segments=[
            replace(group, field=field)
            for field, codes in prefixed(rows, SEGMENT).items()
            for group in _groups(rows, codes, scorer.names, scorer)
        ],
    )
    if scorer.task == "classification":
        found = replace(found, classes=_classes(rows, scorer)[:MOST_CLASSES], confusion=_confusion(rows, scorer))
    stated = _stated(rows, scorer)
    return replace(found, calibration=scores.calibration(*stated)[0]) if stated else found


def _metrics(rows: Table, scorer: Scorer) -> Metrics:
    weights, positive = rows["weight"], scorer.classes.positive
    if scorer.task == "regression":
        if height(rows) < 2:  # one number says nothing of its own spread
            return {}
        errors = rows["error"].astype(float)
        return {
            "mae": intervals.size(np.abs(errors), weights),
            "rmse": intervals.root(intervals.size(errors**2, weights)),
            "bias": intervals.mean(errors, weights),
        }
    metrics = {"accuracy": intervals.proportion(rows["loss"] == 0, weights)}
    if scorer.task == "extraction":
        for unit in extraction.UNITS:
            sizes, edits = rows[f"{unit}s"].astype(float), rows[f"{unit}_edits"]
            if sizes.any():
                metrics[f"{unit}_accuracy"] = intervals.ratio(sizes - edits, sizes, weights)
    elif positive is not None:
        labelled, predicted = (
            np.flatnonzero(scorer.is_class(rows[role], positive)) for role in ("label", "prediction")
        )
        metrics |= _class_metrics(rows, labelled, predicted, weights.max())
    if scorer.task == "classification":
        metrics["macro_f1"] = _macro_f1(rows)
    if stated := _stated(rows, scorer):
        chances, happened, weights = stated
        if happened.any() and not happened.all():
            metrics["roc_auc" if positive else "confidence_auc"] = scores.roc_auc(*stated)
        metrics["calibration_error"] = scores.calibration(*stated)[1]
        metrics["brier"] = intervals.ratio((chances - happened) ** 2, np.ones(len(weights)), weights)
    return metrics


def _class_metrics(rows: Table, labelled: Integers, predicted: Integers, heaviest: float) -> Metrics:
    def share_right(places: Integers, heaviest: float = 0.0) -> Estimate:
        return intervals.proportion(rows["loss"][places] == 0, rows["weight"][places], heaviest)

    metrics = {}
    if len(predicted):
        metrics["precision"] = share_right(predicted)
    if len(labelled):
        metrics["recall"] = share_right(labelled, heaviest)
    if metrics:
        # F1 is a rising function of a plain proportion: the Jaccard index.
        overlap = share_right(np.concatenate([labelled, predicted[rows["loss"][predicted] > 0]]), heaviest)
        metrics["f1"] = Estimate(*(2 * end / (1 + end) for end in (overlap.value, overlap.low, overlap.high)))
    return metrics


def _classes(rows: Table, scorer: Scorer) -> list[Group]:
    weights = rows["weight"]
    labelled, predicted = _members(rows["label"]), _members(rows["prediction"])
    total, heaviest = weights.sum(), weights.max()
    return [
        Group(
            scorer.names[code],
            len(labelled[code]),
            float(weights[labelled[code]].sum() / total),
            _class_metrics(rows, labelled[code], predicted[code], heaviest),
        )
        for code in labelled | predicted
    ]


def _macro_f1(rows: Table) -> Estimate:
    weights = rows["weight"] * intervals.effective_count(rows["weight"]) / rows["weight"].sum()
    _, places = np.unique(np.append(rows["label"], rows["prediction"]), return_inverse=True)
    mentions, agreeing = (totals_by(places, np.tile(part, 2)) for part in (weights, weights * (rows["loss"] == 0)))
    value = float(np.mean(agreeing / mentions))
    # The delta method, at an F1 that is drawn toward a half so that no class has a variance of 0.
    padded = mentions + intervals.Z**2
    f1 = (agreeing + intervals.Z**2 / 2) / padded
    # Each error counts against two classes, which at most doubles the variance of the mean.
    margin = intervals.Z * math.sqrt(2 * np.sum(f1 * (1 - f1) * (2 - f1) / padded)) / len(mentions)
    return Estimate(value, max(value - margin, 0), min(value + margin, 1))


def _confusion(rows: Table, scorer: Scorer) -> list[Confusion]:
    shares = rows["weight"] / rows["weight"].sum()
    count = intervals.effective_count(shares)
    cells = _members(rows["label"].astype(np.uint64) << np.uint64(32) | rows["prediction"])
    largest = sorted(((shares[places].sum(), places) for places in cells.values()), key=lambda cell: -cell[0])
    return [
        Confusion(
            scorer.names[rows["label"][places[0]]],
            scorer.names[rows["prediction"][places[0]]],
            len(places),
            intervals.wilson(share, min(count, share / (shares[places] @ shares[places]))),
        )
        for share, places in largest[:MOST_CELLS]
    ]


def _stated(rows: Table, scorer: Scorer) -> tuple[Floats, Mask, Floats] | None:
    """Stated chances, whether each came true, and weights.

    With two classes the chances are those of one class. With more, they are those of being right.
    """
    known, classes = np.isfinite(rows["confidence"]), scorer.classes
    if scorer.task == "regression" or not known.any():
        return None
    chances, happened = rows["confidence"].astype(float), rows["loss"] == 0
    if classes.positive is not None:
        happened = scorer.is_class(rows["label"], classes.scored or classes.positive)
        if classes.scored is None:
            chances = np.where(scorer.is_class(rows["prediction"], classes.positive), chances, 1 - chances)
    return chances[known], happened[known], rows["weight"][known]


def _fields(rows: Table) -> list[Group]:
    weights, groups = rows["weight"], []
    for name, fates in prefixed(rows, FIELD).items():
        if (present := fates != extraction.ABSENT).any():
            right = intervals.proportion(fates[present] == extraction.RIGHT, weights[present])
            groups.append(
                Group(name, int(present.sum()), float(weights @ present / weights.sum()), {"accuracy": right})
            )
    return groups


def _groups(rows: Table, codes: NDArray[Any], names: dict[int, str], scorer: Scorer) -> list[Group]:
    total = rows["weight"].sum()
    named = [(code, places) for code, places in _members(codes).items() if code != MISSING or codes.dtype == bool]
    parts = ((names[code], take(rows, places)) for code, places in named[:MOST_VALUES])
    return [
        Group(name, height(part), float(part["weight"].sum() / total), _metrics(part, scorer)) for name, part in parts
    ]


def _members(codes: NDArray[Any]) -> dict[int, Integers]:
    """The rows that have each code, commonest code first."""
    order = np.argsort(codes, kind="stable")
    distinct, starts = np.unique(codes[order], return_index=True)
    groups = sorted(zip(distinct.tolist(), np.split(order, starts[1:]), strict=True), key=lambda group: -len(group[1]))
    return defaultdict(lambda: order[:0], groups)
