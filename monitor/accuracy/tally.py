"""The sums that are kept of each window."""

import numpy as np
from msgspec import Struct

from filters.arrays import Floats, Integers
from monitor.accuracy.baseline import STRATA
from monitor.accuracy.settings import Task

# The rows of a table of sums, which has a column for each stratum. Only regression has the last two.
SERVED, ASKED, LABELLED, LOSS, SQUARE, ERROR = range(6)
# The layers of a window's sums.
USED, KEPT_OUT = range(2)

NEARLY_ALL = 0.95  # with this share of records labelled, it no longer matters how they were chosen


def sums_shape(task: Task) -> tuple[int, int]:
    return (ERROR if task == "regression" else LOSS) + 1, STRATA


def add_labels(sums: Floats, places: Integers, strata: Integers, amounts: Floats) -> None:
    """Add each label's amounts to the rows from LABELLED on, in its place among `sums` [place, row, stratum]."""
    np.add.at(sums, (places[:, None], np.arange(LABELLED, sums.shape[1]), strata[:, None]), amounts)


class Tally(Struct):
    first: int  # the sequence numbers of the window's first and last records
    last: int
    clock: float  # the latest of its records
    sums: dict[str, Floats] = {}  # by version: [layer, row, stratum]
    labels: int = 0  # records with a label of any origin
    pending: int = 0  # picked records with no answer yet

    def total(self, row: int) -> float:
        return float(sum(layers[:, row].sum() for layers in self.sums.values()))

    @property
    def complete(self) -> bool:
        return self.total(LABELLED) >= NEARLY_ALL * self.total(SERVED) > 0

    def usable(self) -> dict[str, Floats]:
        layers = slice(None) if self.complete else slice(USED, USED + 1)
        return {version: np.sum(sums[layers], 0) for version, sums in self.sums.items()}
