"""Is it big enough? Examples in each class, and test examples for a wanted precision."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from filters.arrays import Floats, Integers
from filters.wording import counted
from monitor.truth.events import Answer, ClassSize, Event, Precision
from monitor.truth.labelled import Labels

RESERVE = 0.25  # on top of the minimum, for the examples that testing and cleaning take away
DEVIATIONS_95 = NormalDist().inv_cdf(0.975)
NORMAL_ERROR_SPREAD = math.sqrt(math.pi / 2 - 1)  # of absolute errors, as a share of their mean


@dataclass(frozen=True)
class Wanted:
    per_class: int
    margin: float
    accuracy: float | None = None  # what the user expects of the model


@dataclass(frozen=True)
class Measured:
    """The examples on which the model would be measured. Copies of an input count once."""

    origin: str
    rows: int
    distinct: int

    @classmethod
    def of(cls, origin: object, keys: NDArray[np.uint64]) -> Self:
        return cls(str(origin), len(keys), len(np.unique(keys)))

    def __str__(self) -> str:
        if self.distinct == self.rows:
            return f"The {self.rows:,} of {self.origin}"
        return f"The {self.rows:,} of {self.origin} count as {self.distinct:,}, since the rest repeat an input, and"


def check_size(labels: Labels, groups: Integers, test: Measured, losses: Floats | None, wanted: Wanted) -> list[Event]:
    enough = math.ceil(wanted.per_class * (1 + RESERVE))
    table = pl.DataFrame({"code": labels.codes, "group": groups}).filter(
        labels.known & (labels.task == "classification")
    )
    counts = table.group_by("code").agg(pl.len(), pl.col("group").n_unique()).sort("group", "code").rows()
    sizes = [
        ClassSize(labels.names[code], size, distinct, max(enough - distinct, 0)) for code, size, distinct in counts
    ]

    spread, assuming = _spread(labels, losses, wanted)
    needed = math.ceil((DEVIATIONS_95 * spread / wanted.margin) ** 2)
    now = DEVIATIONS_95 * spread / math.sqrt(max(test.distinct, 1))
    precision = Precision(wanted.margin, now, assuming, needed, test.distinct, max(needed - test.distinct, 0))

    target, short = (
        f"{enough} distinct examples ({wanted.per_class} plus {RESERVE:.0%})",
        [at for at in sizes if at.more],
    )
    sentences = [f"Every class has {target}."] * bool(sizes)
    if short:
        sentences = [f"{counted(len(short), 'class')} short of {target}: add {sum(at.more for at in short):,}."]
    sentences.append(
        f"A margin of ±{wanted.margin * 100:g}% needs {needed:,} test examples, {assuming}. "
        f"{test} give ±{now:.1%}" + (f": add {precision.more:,}." if precision.more else ".")
    )
    return [
        Answer("big_enough", "problem" if short or precision.more else "ok", " ".join(sentences)),
        *sizes,
        precision,
    ]


def _spread(labels: Labels, losses: Floats | None, wanted: Wanted) -> tuple[float, str]:
    """One example's standard deviation, in the margin's units."""
    known = np.zeros(0) if losses is None else losses[np.isfinite(losses)]
    if labels.task == "regression":
        if known.any():
            return float(known.std() / known.mean()), "as a share of the mean absolute error of these predictions"
        return NORMAL_ERROR_SPREAD, "as a share of the mean absolute error, if errors are normal"
    if wanted.accuracy is None and not len(known):
        return 0.5, "whatever the accuracy"
    # Two imagined examples of each outcome keep a flawless sample from needing none at all.
    accuracy = wanted.accuracy or 1 - (known.sum() + 2) / (len(known) + 4)
    return math.sqrt(accuracy * (1 - accuracy)), f"at an accuracy of {accuracy:.0%}"
