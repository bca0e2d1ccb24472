"""What the filter says about a batch of records."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from filters.arrays import Floats, Integers, Mask


class Reason(msgspec.Struct, frozen=True, gc=False):
    assumption: str
    field: str | None
    message: str


@dataclass(frozen=True)
class Finding:
    """The rows that break one assumption. Messages are written only for those that somebody reads."""

    assumption: str
    field: str | None
    rows: Integers
    explain: Callable[[int], str]
    refuses: bool = True  # otherwise it only warns


@dataclass(frozen=True)
class Signal:
    """Something that a learned filter measured on each record, for drift detection to watch."""

    name: str  # unique in a gate, and readable: "surprise of age"
    field: str | None  # the input to blame when it moves, where there is one
    values: NDArray[Any]  # floats, with NaN for unknown, or the numbers of `groups`
    groups: list[str] | None = None  # what each whole number stands for, where the values are categories


@dataclass
class Verdicts:
    size: int
    findings: list[Finding]
    novelty: Floats  # finite; higher is stranger
    signals: list[Signal] = field(default_factory=list)

    @cached_property
    def fit(self) -> Mask:
        fit = np.ones(self.size, bool)
        for finding in self.findings:
            if finding.refuses:
                fit[finding.rows] = False
        return fit

    @cached_property
    def reasons(self) -> dict[int, list[Reason]]:
        """Why each unfit row was refused."""
        return self._explain(refuses=True)

    @cached_property
    def warnings(self) -> dict[int, list[Reason]]:
        return self._explain(refuses=False)

    def _explain(self, refuses: bool) -> dict[int, list[Reason]]:
        by_row = defaultdict(list)
        for finding in self.findings:
            if finding.refuses == refuses:
                reason = None
                for row in finding.rows.tolist():
                    message = finding.explain(row)
                    if not reason or reason.message != message:  # a field that is gone gives every row the same one
                        reason = Reason(finding.assumption, finding.field, message)
                    by_row[row].append(reason)
        return dict(by_row)
