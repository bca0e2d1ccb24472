"""Folds, two models on the same records, and the mistakes. The metrics themselves are the daemon's."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats

from filters.arrays import Floats, Integers, Mask
from filters.columns import Words
from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns
from monitor.accuracy.evaluation import evaluate, losses
from monitor.accuracy.report import Estimate, Evaluation
from monitor.accuracy.scoring import Scorer, learn_classes, stated_chances
from monitor.accuracy.settings import Task
from monitor.truth.evaluation.events import AcrossFolds, Comparison, Fold, Mistake
from monitor.truth.events import Event
from monitor.truth.examples import Examples

LEVEL = 0.95
MOST_FOLDS = 100
WORST_SHARE = 0.01  # of a regression's errors, listed as its mistakes


@dataclass(frozen=True)
class Predictions:
    records: Records
    columns: Columns
    task: Task

    @property
    def headline(self) -> str:
        return "mae" if self.task == "regression" else "accuracy"

    @cached_property
    def losses(self) -> Floats:
        return losses(self.records, self.columns, self.task).astype(float)

    @property
    def answers(self) -> Words:
        """The predictions, which a model that gives only scores leaves to be worked out."""
        classes = learn_classes(self.records, self.columns, self.task, np.ones(len(self.records)))
        return Scorer(self.task, classes, {}).predictions(self.records, self.columns)

    def take(self, rows: Integers) -> "Predictions":
        return replace(self, records=self.records.take(rows))

    def evaluate(self, segments: tuple[str, ...] = (), fit: Mask | None = None) -> Evaluation:
        return evaluate(self.records, self.columns, self.task, segments=segments, fit=fit)


def mean_estimate(values: Floats, widening: float = 1.0) -> Estimate:
    mean = float(values.mean())
    reach = float(stats.t.ppf((1 + LEVEL) / 2, len(values) - 1) * stats.sem(values) * widening)
    return Estimate(mean, mean - reach, mean + reach)


def across_folds(predictions: Predictions, column: str) -> list[Event]:
    names = predictions.records.words(column).series()
    distinct = sorted(names.drop_nulls().unique(), key=lambda name: (len(name), name))
    if len(distinct) > MOST_FOLDS:
        raise InputError(f"--fold names '{column}', which has {len(distinct):,} values. The limit is {MOST_FOLDS}.")
    results = {name: predictions.take((names == name).arg_true().to_numpy()).evaluate() for name in distinct}
    folds = [Fold(name, result.labels, result.metrics) for name, result in results.items() if result.metrics]
    values = np.array([fold.metrics[predictions.headline].value for fold in folds])
    if len(values) < 2:
        return [*folds]
    # The folds' models share training data, so their results vary too little (Nadeau and Bengio 2003).
    mean = mean_estimate(values, widening=np.sqrt(1 + len(values) / (len(values) - 1)))
    # Folds that happen to agree do not make the mean more certain than its records do.
    pooled = predictions.evaluate().metrics[predictions.headline]
    ceiling = np.inf if predictions.task == "regression" else 1.0
    mean = Estimate(mean.value, max(min(mean.low, pooled.low), 0.0), min(max(mean.high, pooled.high), ceiling))
    return [*folds, AcrossFolds(predictions.headline, mean, float(values.min()), float(values.max()))]


def compare(ours: Predictions, name: str) -> Comparison:
    """Record by record, which is far sharper than two intervals side by side."""
    theirs = replace(ours, columns=Columns(label=ours.columns.label, prediction=name))
    rows = np.flatnonzero(np.isfinite(ours.losses) & np.isfinite(theirs.losses))
    if len(rows) < 2:
        raise InputError(f"{name} and the first model share fewer than two labelled records. Check their ids.")
    gains = (theirs.losses - ours.losses)[rows]
    wins, defeats = int((gains > 0).sum()), int((gains < 0).sum())
    if ours.task == "regression":
        difference = mean_estimate(-gains)
        chance = stats.ttest_1samp(gains, 0).pvalue if gains.std() else float(not gains.any())
    else:  # McNemar's exact test, and the interval of Bonett and Price (2012)
        won, lost, size = (wins + 1) / (len(rows) + 2), (defeats + 1) / (len(rows) + 2), len(rows) + 2
        low, high = np.clip(
            stats.norm.interval(LEVEL, won - lost, np.sqrt((won + lost - (won - lost) ** 2) / size)), -1, 1
        )
        difference = Estimate(float(gains.mean()), float(min(low, gains.mean())), float(max(high, gains.mean())))
        chance = stats.binomtest(wins, wins + defeats).pvalue if wins + defeats else 1.0
    return Comparison(
        other=name,
        records=len(rows),
        metric=ours.headline,
        ours=ours.take(rows).evaluate().metrics[ours.headline],
        theirs=theirs.take(rows).evaluate().metrics[ours.headline],
        difference=difference,
        ours_closer=wins,
        theirs_closer=defeats,
        p_value=float(chance),
        better=None if chance >= 1 - LEVEL else "ours" if gains.mean() > 0 else "theirs",
    )


def mistakes(predictions: Predictions, examples: Examples, in_training: Mask, rows_in_file: Integers) -> list[Mistake]:
    """Training examples first, and then the largest errors or the most confident ones."""
    records, columns, errors = predictions.records, predictions.columns, predictions.losses
    least = np.nanquantile(errors, 1 - WORST_SHARE) if predictions.task == "regression" else 0
    rows = np.flatnonzero((errors > 0) & (errors >= least))
    chances = stated_chances(records, columns)
    sureness = chances if columns.confidence else np.abs(chances - 0.5)
    rows = rows[np.lexsort((-sureness[rows], -errors[rows], ~in_training[rows]))]
    ids, labels, answers = (
        records.texts(columns.id or ""),
        records.texts(columns.label or ""),
        predictions.answers.series(),
    )
    return [
        Mistake(
            int(rows_in_file[row]),
            ids[row],
            examples.shown(row),
            labels[row] or "",
            answers[row] or "",
            bool(in_training[row]),
        )
        for row in rows.tolist()
    ]
