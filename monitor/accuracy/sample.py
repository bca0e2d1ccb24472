"""The latest labelled records, row by row, from which the figures by class, segment and version are taken."""

import numpy as np
from msgspec import Struct, field

from filters.arrays import Floats, Integers, Mask
from monitor.accuracy import extraction
from monitor.accuracy.baseline import UPPER
from monitor.accuracy.table import FIELD, SEGMENT, Table, height, prefixed, stack, take

MOST_ROWS = 5_000
REGROWTH = 1.5  # new rows are admitted a little more freely than the old, so that a quiet spell refills the sample
OF_RECORD = ("sequence", "clock", "version", "stratum", "confidence")
COLUMNS = {*OF_RECORD, "prediction", "label", "loss", "error", *extraction.COUNTS}

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Sample(Struct):
    """Where a class is rare, the latest rows would hold too few of it. A longer stretch is then kept, and thinned."""

    rows: Table = {}  # `kept` is the chance that a row had of surviving the thinning
    thinned_span: float | None = None  # the seconds of traffic to keep, or None to keep the latest rows
    admitted: Floats = field(default_factory=lambda: np.ones(2))  # of plain rows, and of wrong or flagged ones

    def admits(self, sequences: Integers, notable: Mask) -> Mask:
        return _lots(sequences) < self.admitted[notable.astype(np.intp)]

    def revise(self, changes: Table) -> None:
        """Each record's last change is either its label, or the taking back of that."""
        sequences, from_end = np.unique(changes["sequence"][::-1], return_index=True)
        latest = height(changes) - 1 - from_end
        if height(self.rows) and (stale := np.isin(self.rows["sequence"], sequences)).any():
            self.rows = take(self.rows, ~stale)
        self.add(take(changes, latest[changes["count"][latest] > 0]))

    def add(self, rows: Table) -> None:
        notable = is_notable(rows["stratum"], rows["loss"])
        rows = {name: rows[name] for name in rows if name in COLUMNS or name.startswith((SEGMENT, FIELD))}
        rows |= {"kept": self.admitted[notable.astype(np.intp)].astype(np.float32)}
        self.rows = stack(self.rows, take(rows, self.admits(rows["sequence"], notable)))
        if height(self.rows) > MOST_ROWS and self.thinned_span:
            self._thin(self.thinned_span)
        elif height(self.rows) > MOST_ROWS:
            self.rows = take(self.rows, np.argsort(self.rows["sequence"], kind="stable")[-MOST_ROWS:])
        fields = prefixed(self.rows, FIELD)
        for name in sorted(fields, key=lambda name: -np.count_nonzero(fields[name]))[extraction.MOST_FIELDS :]:
            del self.rows[FIELD + name]

    def _thin(self, span: float) -> None:
        rows = take(self.rows, self.rows["clock"] >= self.rows["clock"].max() - span)
        lots, notable = _lots(rows["sequence"]), is_notable(rows["stratum"], rows["loss"])
        stays = np.ones(len(lots), bool)
        for kind, members in enumerate((~notable, notable)):
            room = max(MOST_ROWS // 2, MOST_ROWS - int(np.count_nonzero(~members)))
            bar = np.partition(lots[members], room)[room] if np.count_nonzero(members) > room else 1.0
            stays[members] = lots[members] < bar
            rows["kept"][members] = np.minimum(rows["kept"][members], bar)
            self.admitted[kind] = min(REGROWTH * min(bar, self.admitted[kind]), 1)
        self.rows = take(rows, stays)


def is_notable(strata: Integers, losses: Floats) -> Mask:
    notable: Mask = UPPER[strata] | (losses > 0)
    return notable


def _lots(sequences: Integers) -> Floats:
    """A number between 0 and 1 for each record, which is always the same."""
    mixed = sequences.astype(np.uint64) * _GOLDEN
    lots: Floats = ((mixed ^ (mixed >> np.uint64(32))) * _GOLDEN >> np.uint64(11)) / 2.0**53
    return lots
