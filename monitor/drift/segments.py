"""Parts of the traffic that are watched on their own, such as one country."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from filters.arrays import Mask
from monitor.drift.baseline import DriftBaseline
from monitor.drift.bins import FIRST_PLAIN, Codes

FEWEST_ROWS = 100  # in the reference
MOST_SEGMENTS = 30  # of one field


class Segment(NamedTuple):
    field: str
    value: str
    column: int
    code: int

    def holds(self, codes: Codes) -> Mask:
        holds: Mask = codes[:, self.column] == self.code
        return holds


def find_segments(baseline: DriftBaseline, fields: list[str]) -> Iterator[Segment]:
    """The commonest values of each field, as far as the reference has enough rows to know their normal."""
    for column, channel in enumerate(baseline.encoder.channels):
        if channel.name in fields and not channel.is_signal:
            labels = channel.bins.labels
            counts = np.bincount(baseline.sample.codes[:, column], minlength=len(labels))
            for code in FIRST_PLAIN + np.argsort(-counts[FIRST_PLAIN:], kind="stable")[:MOST_SEGMENTS]:
                if counts[code] >= FEWEST_ROWS:
                    yield Segment(channel.name, labels[code], column, int(code))
