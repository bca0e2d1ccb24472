"""A Shiryaev-Roberts test over several hypotheses, which fires, stays up and resolves.

At each step a little of the false-alarm budget is staked on "the change starts here", and every stake is then
multiplied by the likelihood ratios that follow. Where nothing has changed the stakes do not grow on average, so they
reach 1 no more often than the budget allows.
"""

from typing import Self

import numpy as np
from msgspec import Struct, field

from filters.arrays import Floats

LEAST_RETREAT = 7.0  # how far the log of the evidence must fall from its peak to resolve
RETREAT_DISCOUNT = 4.0  # resolving may be wrong e^4 times as often as firing
EACH_RETREAT, NEARLY_FIRING = 2.5, -3.0  # so must that of each hypothesis near firing, or some damage remains
SUSPICIOUS, MOST_SUSPICION = 5.5, 12.0  # logs of the evidence, with a stake of 1 on each label


class Test(Struct):
    evidence: Floats  # by hypothesis: the log of what its stakes have grown to
    peaks: Floats  # since firing; the last is that of their mixture
    firing: bool = False

    @classmethod
    def fresh(cls, hypotheses: int) -> Self:
        return cls(np.full(hypotheses, -np.inf), np.full(hypotheses + 1, -np.inf))

    def run(self, log_ratios: Floats, stakes: Floats, thresholds: Floats) -> list[int]:
        """The steps at which it fires or resolves, by turns."""
        turns: list[int] = []
        done = 0
        while done < len(stakes):
            path = _path(self.evidence, log_ratios[done:], stakes[done:])
            if self.firing:
                peaks = np.maximum(np.maximum.accumulate(path), self.peaks)
                needed = np.maximum(LEAST_RETREAT, -stakes[done:] - RETREAT_DISCOUNT)
                turning = (peaks - path)[:, -1] >= needed
                turning &= ((path < NEARLY_FIRING) | (peaks - path >= EACH_RETREAT)).all(1)
            else:
                peaks, turning = path, path[:, -1] >= thresholds[done:]
            step = int(turning.argmax()) if turning.any() else len(path) - 1
            self.evidence, self.peaks = path[step, :-1].copy(), peaks[step].copy()
            if turning[step]:
                turns.append(done + step)
                self.firing = not self.firing
                if not self.firing:
                    self.evidence.fill(-np.inf)
            done += step + 1
        return turns


class Suspicion(Struct):
    """The same evidence at a far lower threshold. Calm traffic passes it a few percent of the time."""

    evidence: Floats = field(default_factory=lambda: np.zeros(0))
    raised: bool = False

    def hear(self, log_ratios: Floats) -> None:
        if len(self.evidence) != log_ratios.shape[1]:
            self.evidence = np.zeros(log_ratios.shape[1])
        reached = _path(self.evidence, log_ratios, np.zeros(len(log_ratios)))[-1]
        self.evidence, self.raised = np.minimum(reached[:-1], MOST_SUSPICION), bool(reached[-1] > SUSPICIOUS)


def _path(start: Floats, log_ratios: Floats, stakes: Floats) -> Floats:
    """The evidence at each step, for each hypothesis and last for their mixture."""
    totals = np.cumsum(log_ratios, 0)
    entering = stakes[:, None] - (totals - log_ratios)
    entering[0] = np.logaddexp(entering[0], start)
    evidence = totals + np.logaddexp.accumulate(entering)
    best = evidence.max(1, keepdims=True)
    return np.hstack([evidence, best + np.log(np.exp(evidence - best).mean(1, keepdims=True))])
