"""What the reference says about the model's errors, and so what to expect of each record.

Records are sorted into strata of about equal difficulty. Everything downstream counts by stratum, so a sample
that favours some strata, by design or by who answers, still gives fair estimates.
"""

import numpy as np
import polars as pl
from msgspec import Struct

from filters.arrays import Floats, Integers, Mask
from filters.records import Records
from filters.settings import Columns
from filters.verdicts import Verdicts
from monitor.accuracy.classes import Classes
from monitor.accuracy.difficulty import Clues, Difficulty, bin_numbers
from monitor.accuracy.repeats import Repeats
from monitor.accuracy.report import Metrics
from monitor.accuracy.scoring import Scorer, stated_chances, usable_numbers
from monitor.accuracy.settings import Task

FIT_STRATA = 12  # with two classes, the upper half holds the predictions of the positive one
UNFIT_SPAN = 3  # unfit records have strata of their own, each as wide as this many of the others
STRATA = FIT_STRATA + FIT_STRATA // UNFIT_SPAN
NO_STRATUM = STRATA  # the record has no prediction, so it is neither right nor wrong

FIT: Mask = np.arange(STRATA) < FIT_STRATA
UPPER: Mask = np.r_[:FIT_STRATA, :FIT_STRATA:UNFIT_SPAN] >= FIT_STRATA // 2


class ErrorShape(Struct):
    """A regressor's errors, as multiples of each record's expected absolute error."""

    sizes: Floats  # evenly spaced quantiles of their absolute values
    mean: float
    square: float  # their mean square
    size_variance: float
    square_variance: float  # of their squares, as a multiple of `square` squared


class AccuracyBaseline(Struct, kw_only=True):
    task: Task
    classes: Classes
    difficulty: Difficulty
    cuts: list[Floats]  # between the strata; with two classes, for each in turn
    expected: Floats  # each stratum's mean loss
    shares: Floats  # of the reference in each stratum, as if all records were fit and again as if none were
    labels: float  # how many equally weighted labels the reference is worth; with 0, `expected` is a guess
    metrics: Metrics
    fields: list[str]  # of extracted objects
    class_shares: dict[str, float]  # by key
    repeats: Repeats
    errors: ErrorShape | None
    burstiness: float  # how many times more the loss of a run of records varies than that of independent ones

    def describe(self, records: Records, columns: Columns, verdicts: Verdicts) -> pl.DataFrame:
        """What is kept of each record, to judge its label by."""
        scorer = Scorer(self.task, self.classes, {})
        clues = gather_clues(records, columns, verdicts, scorer)
        strata = fit_strata(self.difficulty.of(clues), clues.flagged, self.cuts)
        strata = np.where(verdicts.fit, strata, FIT_STRATA + strata // UNFIT_SPAN)
        strata[~clues.answered] = NO_STRATUM
        if self.task == "regression":
            predictions = pl.Series(records.numbers(columns.prediction or "").values, nan_to_null=True)
        else:
            predictions = scorer.predictions(records, columns).series()
        return pl.DataFrame(
            [
                predictions.alias("prediction"),
                pl.Series("confidence", stated_chances(records, columns).astype(np.float32), nan_to_null=True),
                pl.Series("expected_loss", self._known_losses().take(strata)),
                pl.Series("stratum", strata),
            ]
        )

    @property
    def informed(self) -> bool:
        """Whether anything can be expected with no labels."""
        return self.labels > 0 or self.difficulty.curve is not None

    def _known_losses(self) -> Floats:
        return np.append(self.expected if self.informed else np.full(STRATA, np.nan), np.nan).astype(np.float32)


def gather_clues(records: Records, columns: Columns, verdicts: Verdicts, scorer: Scorer) -> Clues:
    nowhere, classes = np.zeros(len(records), bool), scorer.classes
    if scorer.task == "regression":
        answered = np.isfinite(usable_numbers(records.numbers(columns.prediction or "").values))
        return Clues(records, verdicts.novelty, answered, nowhere, np.full(len(records), np.nan))
    predictions, sureness = scorer.predictions(records, columns), stated_chances(records, columns)
    flagged = classes.among(predictions, classes.positive) if classes.positive else nowhere
    if classes.scored:
        sureness = np.where(flagged == (classes.scored == classes.positive), sureness, 1 - sureness)
    return Clues(records, verdicts.novelty, ~predictions.each(scorer.is_blank, bool), flagged, sureness)


def fit_strata(hardness: Floats, flagged: Mask, cuts: list[Floats]) -> Integers:
    strata = bin_numbers(hardness, cuts[0])
    return strata if len(cuts) == 1 else np.where(flagged, FIT_STRATA // 2 + bin_numbers(hardness, cuts[1]), strata)
