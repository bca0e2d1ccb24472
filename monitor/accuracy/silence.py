"""One-sided outcomes: every record starts out labelled with the silent class, and a reported outcome corrects that.

These labels are hidden from estimates and alarms until the outcomes have had time to come.
"""

from collections.abc import Mapping

import numpy as np

from filters.arrays import Floats, Integers, Mask
from filters.columns import Words
from filters.errors import InputError
from monitor.accuracy.baseline import STRATA, AccuracyBaseline
from monitor.accuracy.scoring import MISSING, Scorer
from monitor.accuracy.settings import DAY, Outcomes
from monitor.accuracy.state import Due, TrackerState
from monitor.accuracy.table import Table, height, take
from monitor.accuracy.tally import LABELLED, LOSS, USED, Tally

CLASSES_SHOWN = 10


class Silence:
    def __init__(self, outcomes: Outcomes, baseline: AccuracyBaseline, scorer: Scorer) -> None:
        if baseline.task != "classification":
            raise InputError(f"accuracy.outcomes is for classification, but this model's task is {baseline.task}")
        classes, named = baseline.classes, [outcomes.silence_means, *outcomes.never_for]
        for name in named if len(classes.names) > 1 else ():
            if classes.key(name) not in classes.names:
                known = ", ".join(list(classes.names.values())[:CLASSES_SHOWN])
                raise InputError(f"accuracy.outcomes names '{name}', which is no class of the reference: {known}")
        codes = scorer.class_codes(Words(np.arange(len(named)), named))
        self.code, self._never = codes[0], np.append(codes[1:], MISSING)
        self.wait = (outcomes.after_days or 0) * DAY

    def covers(self, predictions: Integers) -> Mask:
        return ~np.isin(predictions, self._never)

    def note_due(self, state: TrackerState, tallies: Mapping[int, Tally], sequences: Integers, clocks: Floats) -> None:
        """Queue the closed windows whose wait ends by one of these moments."""
        latest = np.maximum.accumulate(clocks)
        while state.waiting_window < state.window:
            if tally := tallies.get(state.waiting_window):
                if (moment := np.searchsorted(latest, tally.clock + self.wait)) == len(latest):
                    return
                state.due.append(Due(state.waiting_window, int(sequences[moment]), float(latest[moment])))
            state.waiting_window += 1


def matured_labels(tally: Tally, version: str, due: Due) -> Table:
    """A window's outcomes as one step for the watch: a row for the right and the wrong records of each stratum."""
    sums = tally.sums[version][USED]
    counts = np.concatenate([sums[LABELLED] - sums[LOSS], sums[LOSS]])
    rows = take({"count": counts, "stratum": np.tile(np.arange(STRATA, dtype=np.uint8), 2)}, counts > 0)
    shared = {
        "sequence": tally.first,
        "clock": tally.clock,
        "fingerprint": np.uint32(0),
        "chance": np.float32(0),
        "first": False,
        "answer": 0,
        "at": due.at,
        "at_clock": due.at_clock,
    }
    losses = np.repeat([0.0, 1.0], STRATA)[counts > 0]
    return rows | {"loss": losses} | {name: np.full(height(rows), value) for name, value in shared.items()}
