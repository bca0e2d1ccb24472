"""Learning from the reference how often the model is wrong, and on which records."""

import numpy as np

from filters.arrays import Floats, Integers, Mask
from filters.records import Records
from filters.settings import Columns
from filters.verdicts import Verdicts
from monitor.accuracy.baseline import FIT_STRATA, UNFIT_SPAN, AccuracyBaseline, ErrorShape, fit_strata, gather_clues
from monitor.accuracy.calibration import Losses, face_value, fit_difficulty
from monitor.accuracy.difficulty import Clues, Difficulty
from monitor.accuracy.evaluation import measure
from monitor.accuracy.intervals import effective_count
from monitor.accuracy.notes import about_baseline
from monitor.accuracy.repeats import Repeats
from monitor.accuracy.scoring import Scorer, learn_classes, stated_chances, usable_numbers
from monitor.accuracy.settings import Task
from monitor.accuracy.table import FIELD, prefixed, take, totals_by

MOST_NUMBERED_CLASSES = 20  # with more distinct numbers than this, fractions mean regression
LEAST_ROWS_A_CLASS = 10  # and so do whole numbers that hardly repeat
LEAST_AGREEMENT = 0.3  # or that seldom equal their label
LEAST_LABELS = 20
SIZE_QUANTILES = (np.arange(400) + 0.5) / 400
GUESSED_ERROR_RATE = 0.2  # where nothing is known; the first few labels overrule it
GUESSED_SHAPE = ErrorShape(-np.log(SIZE_QUANTILES[::-1]), mean=0.0, square=2.0, size_variance=1.0, square_variance=8.0)
MODEL_WORTH = 1_000  # labels in one stratum that count as much as the smooth model
SMALLEST_ERROR = 1e-9  # stands in for the error of a regressor that makes none
LEAST_VARIANCE = 0.1
LEAST_RUNS, LONGEST_RUN = 30, 200
SORTED_PIECES = 3  # a sorted file may be several sorted ones, joined
BEYOND_DOUBT = 4.0  # standard errors
CLUSTERING_ROUNDS = 20


def infer_task(reference: Records, columns: Columns) -> Task:
    name = columns.prediction or columns.label or ""
    numbers = reference.numbers(name)
    values = numbers.values[np.isfinite(numbers.values)]
    if numbers.unreadable.sum() > len(values):
        objects = reference.words(name).each(lambda word: (word or "").lstrip().startswith("{"), bool)
        return "extraction" if objects.mean() > 0.5 else "classification"
    distinct = len(np.unique(values))
    if distinct <= MOST_NUMBERED_CLASSES:
        return "classification"
    gaps = numbers.values - reference.numbers(columns.label or "").values
    seldom_equal = np.sum(gaps == 0) < LEAST_AGREEMENT * np.isfinite(gaps).sum()
    measured = (values % 1).any() or distinct * LEAST_ROWS_A_CLASS > len(values) or seldom_equal
    return "regression" if measured else "classification"


def learn_accuracy(
    reference: Records,
    columns: Columns,
    task: Task,
    verdicts: Verdicts,
    numeric: list[str],
    categorical: list[str],
    weights: Floats | None = None,
    fingerprints: Integers | None = None,
) -> tuple[AccuracyBaseline, Floats | None, list[str]]:
    """The baseline, each row's loss where the reference has labels, and notes for the user."""
    weights = np.ones(len(reference)) if weights is None else weights
    scorer = Scorer(task, learn_classes(reference, columns, task, weights), {})
    clues, rows = gather_clues(reference, columns, verdicts, scorer), scorer.score(reference, columns)
    known = np.isfinite(rows["loss"]) & (weights > 0)
    known &= known.sum() >= LEAST_LABELS
    labels = effective_count(weights[known]) if known.any() else 0.0
    values = np.maximum(np.where(known, rows["loss"], 0), SMALLEST_ERROR if task == "regression" else 0)
    losses = Losses(values, weights * known * labels / (weights @ known or 1), binary=task != "regression")
    if labels:
        difficulty = fit_difficulty(clues, losses, *_clue_columns(columns, task, numeric, categorical))
    else:
        difficulty = _guess_difficulty(clues, reference.numbers(columns.prediction or "").values, losses.binary)
    hardness = difficulty.of(clues)
    sides = [~clues.flagged, clues.flagged] if scorer.classes.positive else [~clues.flagged]
    cuts = [_cut(hardness, side, FIT_STRATA // len(sides), losses) for side in sides]
    strata = fit_strata(hardness, clues.flagged, cuts)
    expected, shares = _levels(strata, losses.expected(hardness), weights * clues.answered, losses, cuts)
    counts = scorer.classes.count(reference.words(columns.label or ""), weights) if scorer.classes.names else {}
    rows |= {"weight": weights, "confidence": stated_chances(reference, columns)}
    baseline = AccuracyBaseline(
        task=task,
        classes=scorer.classes,
        difficulty=difficulty,
        cuts=cuts,
        expected=expected,
        shares=shares,
        labels=labels,
        metrics=measure(take(rows, known), scorer).metrics,
        fields=list(prefixed(rows, FIELD)),
        class_shares={key: float(counts[key] / weights.sum()) for key in scorer.classes.names if key in counts},
        repeats=Repeats.learn(np.arange(len(reference)) if fingerprints is None else fingerprints),
        burstiness=_burstiness(values - expected[strata], _in_order(reference, columns, task, known)),
        errors=None if losses.binary else _shape(rows["error"][known] / expected[strata[known]], weights[known]),
    )
    notes = list(about_baseline(baseline, columns, bool(clues.answered.any())))
    return baseline, rows["loss"] if labels else None, notes


def _clue_columns(
    columns: Columns, task: Task, numeric: list[str], categorical: list[str]
) -> tuple[list[str], list[str]]:
    """The inputs, and those of the model's own outputs that the curve does not already read."""
    outputs = (columns.prediction, columns.confidence, columns.score)
    numeric, categorical = ([name for name in names if name not in outputs] for names in (numeric, categorical))
    if task == "regression":
        return numeric + list(filter(None, outputs)), categorical
    return numeric, categorical + ([columns.prediction] if columns.prediction and task == "classification" else [])


def _guess_difficulty(clues: Clues, predictions: Floats, binary: bool) -> Difficulty:
    if binary:
        guess = GUESSED_ERROR_RATE / (1 - GUESSED_ERROR_RATE)
    else:
        guess = float(np.nanstd(usable_numbers(predictions)) / 2 or 1) if clues.answered.any() else 1
    return Difficulty(np.full(2, np.log(guess)), face_value(clues.doubt()), [])


def _cut(hardness: Floats, side: Mask, count: int, losses: Losses) -> Floats:
    """Cuts by k-means, on a scale where a step is equally easy to detect everywhere."""
    ordered = np.sort(hardness[side] if side.any() else hardness)
    scaled = np.sqrt(losses.expected(ordered)) if losses.binary else ordered
    totals = np.concatenate([[0], np.cumsum(scaled)])
    centres = np.linspace(scaled[0], scaled[-1], count)
    for _ in range(CLUSTERING_ROUNDS):
        edges = np.r_[0, np.searchsorted(scaled, (centres[1:] + centres[:-1]) / 2, "right"), len(scaled)]
        sizes = np.diff(edges)
        centres = np.sort(np.where(sizes, np.diff(totals[edges]) / np.maximum(sizes, 1), centres))
    # A cut lies midway between two rows, and well clear of equal ones, so rounding never moves a record across it.
    padded = np.r_[ordered[0] - 1, ordered, ordered[-1] + 1]
    cuts: Floats = (padded[edges[1:-1]] + padded[edges[1:-1] + 1]) / 2
    return cuts


def _levels(
    strata: Integers, modelled: Floats, weights: Floats, losses: Losses, cuts: list[Floats]
) -> tuple[Floats, Floats]:
    """Each stratum's expected loss and share. One that the reference leaves empty takes the loss at its edge."""

    def total(values: Floats) -> Floats:
        return totals_by(strata, values, FIT_STRATA)

    trace = 1e-9 * (weights.sum() or 1)
    edges = losses.expected(np.concatenate([np.r_[side[0], side] for side in cuts]))
    sizes = total(weights) + trace
    smooth = (total(weights * modelled) + trace * edges) / sizes
    counts, lost = total(losses.weights), total(losses.weights * losses.values)
    expected = (lost + MODEL_WORTH * smooth) / (counts + MODEL_WORTH)
    if losses.binary and counts.any():
        expected = np.clip(expected, 0.1 / counts.sum(), 1 - 0.1 / counts.sum())
    elif counts.any():
        expected *= lost.sum() / (counts @ expected)
    wide_sizes, wide_losses = (part.reshape(-1, UNFIT_SPAN).sum(1) for part in (sizes, sizes * expected))
    return np.r_[expected, wide_losses / wide_sizes], np.r_[sizes, wide_sizes] / sizes.sum()


def _in_order(reference: Records, columns: Columns, task: Task, known: Mask) -> Integers:
    """The labelled rows in order of time, or else of the file. There are none if that order is sorted by label."""
    rows = np.argsort(reference.instants(columns.time or "").values, kind="stable")
    rows = rows[known[rows]]
    labels = reference.words(columns.label or "").codes[rows]
    grouped = np.count_nonzero(np.diff(labels)) <= SORTED_PIECES * len(np.unique(labels))
    return rows[:0] if grouped and (task == "classification" or not columns.time) else rows


def _burstiness(surprises: Floats, order: Integers) -> float:
    """By batch means, and only where it is beyond doubt."""
    ordered, length = surprises[order], min(len(order) // LEAST_RUNS, LONGEST_RUN)
    if length < 2 or not ordered.var():
        return 1.0
    runs = ordered[: len(ordered) // length * length].reshape(-1, length).sum(1)
    ratio = float(runs.var(ddof=1) / (length * ordered.var()))
    return ratio if ratio > 1 + BEYOND_DOUBT * np.sqrt(2 / len(runs)) else 1.0


def _shape(errors: Floats, weights: Floats) -> ErrorShape:
    if not errors.any():
        return GUESSED_SHAPE
    mean, size, square, fourth = np.average([errors, np.abs(errors), errors**2, errors**4], 1, weights).tolist()
    sizes = np.quantile(np.abs(errors), SIZE_QUANTILES, weights=weights, method="inverted_cdf")
    variances = (max(variance, LEAST_VARIANCE) for variance in (square - size**2, fourth / square**2 - 1))
    return ErrorShape(sizes, mean, square, *variances)
