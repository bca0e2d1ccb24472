"""How refusals fall on the true classes. Some, such as frauds, are odd by nature and must not be turned away for it."""

from typing import NamedTuple

import numpy as np
from scipy.stats import binom

from filters.arrays import Integers
from filters.columns import Words
from filters.privacy import quote

LARGE_SHARE = 0.1
# With many small classes one has a few refusals by chance, so the share must be clearly above a tolerable one.
TOLERABLE_SHARE, SIGNIFICANCE = 0.05, 0.01
CLASSES_LISTED = 5


class Refusals(NamedTuple):
    label: str
    refused: int
    size: int

    def __str__(self) -> str:
        label = quote(self.label, sensitive=False)
        return f"{self.refused / self.size:.1%} of {label} ({self.refused:,} of {self.size:,})"


def by_class(rows: Integers, classes: Words) -> list[Refusals]:
    """The largest share first."""
    counts: dict[str, Refusals] = {}
    sizes, refused = (
        np.bincount(codes, minlength=len(classes.distinct)) for codes in (classes.codes, classes.codes[rows])
    )
    for label, count, size in zip(classes.distinct, refused.tolist(), sizes.tolist(), strict=True):
        if label is not None and size:
            earlier = counts.get(label, Refusals(label, 0, 0))
            counts[label] = Refusals(label, earlier.refused + count, earlier.size + size)
    return sorted(counts.values(), key=lambda each: -each.refused / each.size)


def harmed_class(rows: Integers, classes: Words) -> Refusals | None:
    refusals = by_class(rows, classes)
    large = (each for each in refusals if each.refused >= LARGE_SHARE * each.size)
    clear = (
        each for each in large if binom.sf(each.refused - 1, each.size, TOLERABLE_SHARE) < SIGNIFICANCE / len(refusals)
    )
    return next(clear, None)


def describe_refusals(rows: Integers, classes: Words) -> str:
    refusals = by_class(rows, classes)
    rest = f", and no larger share of the other {len(refusals) - CLASSES_LISTED}" * (len(refusals) > CLASSES_LISTED)
    return f"By true class: {', '.join(map(str, refusals[:CLASSES_LISTED]))}{rest}." if refusals else ""
