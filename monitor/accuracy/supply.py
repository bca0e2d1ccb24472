"""How labels are coming in: how many of which kind, how late, and whether they have stopped."""

import numpy as np
from msgspec import Struct, field

from filters.arrays import Floats
from monitor.accuracy import votes
from monitor.accuracy.baseline import AccuracyBaseline
from monitor.accuracy.classes import Classes
from monitor.accuracy.evidence import surprising_losses
from monitor.accuracy.report import LabelCounts
from monitor.accuracy.table import Table, take

DELAYS = np.append(0, 60 * 1.25 ** np.arange(56))  # seconds, up to 150 days
USUAL_DELAY = 0.95  # the quantile of the delays after which labels are no longer waited for
DELAY_MEMORY = 100_000  # labels
LONG_PAUSE = 4  # times the longest so far
MOST_NEW_CLASSES = 20
MOST_SECOND_OPINIONS = 50


class Supply(Struct):
    counts: LabelCounts = field(default_factory=LabelCounts)
    delays: Floats = field(default_factory=lambda: np.zeros(len(DELAYS)))  # how many labels came within each
    last_record: int = 0  # how many records had been read, and the clock, when the last usable label came
    last_time: float | None = None
    longest_pause: int = 0  # records
    new_classes: list[str] = []
    second_opinions: list[int] = []

    def count(self, changes: Table) -> None:
        counts, roles, used = self.counts, changes["role"], changes["used"]
        labelled, replaced = roles != votes.SKIPPED, changes["count"][:-1] < 0

        def net(rows: Floats) -> int:
            return int(changes["count"] @ rows)

        counts.labelled += net(labelled)
        counts.used += net(used)
        counts.skipped += net(~labelled)
        counts.unasked += net((roles == votes.GIVEN) & changes["usable"] & ~used)
        counts.complaints += net((roles == votes.COMPLAINT) & ~used)
        counts.harvested += net((roles == votes.HARVEST) & ~used)
        counts.unusable += net((roles == votes.GIVEN) & ~changes["usable"])
        counts.disputed += net(changes["disputed"])
        answers = changes.get("label", changes["loss"])
        counts.corrected += int(np.sum(replaced & labelled[1:] & labelled[:-1] & (answers[1:] != answers[:-1])))

    def arrived(self, labels: Table) -> None:
        """Note the usable labels of records that had none."""
        places = np.searchsorted(DELAYS[:-1], labels["at_clock"] - labels["clock"])
        self.delays = self.delays * np.exp(-len(places) / DELAY_MEMORY) + np.bincount(places, minlength=len(DELAYS))
        self.longest_pause = max(self.longest_pause, int(np.diff(labels["at"], prepend=self.last_record).max()))
        self.last_record = max(self.last_record, int(labels["at"].max()))
        self.last_time = max(self.last_time or -np.inf, float(labels["at_clock"].max()))

    def meet(self, names: list[str], classes: Classes) -> None:
        new = [name for name in names if name and classes.key(name) not in classes.names]
        self.new_classes = list(dict.fromkeys(self.new_classes + new))[-MOST_NEW_CLASSES:]

    def question(self, changes: Table, baseline: AccuracyBaseline) -> None:
        """A surprising first label is worth a second opinion, until another answer comes."""
        first = take(changes, changes["first"] & ~changes["silent"])
        surprising = first["loss"] > surprising_losses(baseline)[first["stratum"]]
        waiting = self.second_opinions + first["sequence"][surprising].tolist()
        self.second_opinions = waiting[-MOST_SECOND_OPINIONS:]

    def answered_again(self, sequences: set[int]) -> None:
        self.second_opinions = [sequence for sequence in self.second_opinions if sequence not in sequences]

    def usual_delay(self) -> float:
        totals = np.cumsum(self.delays)
        return float(DELAYS[np.searchsorted(totals, USUAL_DELAY * totals[-1])])

    def overdue(self, clock: float, patience: float) -> bool:
        return self.last_time is None or clock - self.last_time > patience

    def paused(self, records: int, current_records: int) -> bool:
        """No label has come during the current records, nor for much longer than ever before."""
        return records - self.last_record > max(LONG_PAUSE * self.longest_pause, current_records)
