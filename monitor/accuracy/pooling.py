"""Pooling labels over time: a hidden Markov model whose state holds still, creeps or jumps.

How restless the state is, is itself hidden. So steady traffic pools thousands of labels, while traffic whose
accuracy swings from day to day pools few and gets wide intervals. Time is measured in information: one unit is
as many labels as show a typical change at one standard error, which is about 30.
"""

from typing import NamedTuple

import numpy as np

from filters.arrays import Floats, Integers
from monitor.accuracy.damage import Family
from monitor.accuracy.settings import DAY
from monitor.accuracy.tally import LABELLED, SERVED

CHANGE_RATES = np.array([1 / 60, 1 / 8, 1])  # changes in a unit of time: calm, restless and wild
TEMPERS = np.array([0.88, 0.08, 0.04])  # how common each is
TEMPER_LASTS = 300.0
UNITS_A_DAY = 0.5  # time passes even where labels are few
LONGEST_STEP = 30.0  # a flood of labels does not make the world change faster
GROUP_ENDS = np.append(0, np.cumsum(0.5 * 1.25 ** np.arange(19)))  # labels are grouped by their distance
LEAST_LOG_LIKELIHOOD = -60.0  # against the best state's; it keeps the products from underflow


class Steps(NamedTuple):
    sums: Floats  # [step, row, stratum]
    gaps: Floats  # the time from each step to the next
    target: int


def group(sums: Floats, clocks: Floats, target: int, worth: float) -> Steps:
    """Merge steps into groups that grow with their distance from the target, and drop those too far to matter."""
    information = sums[:, LABELLED].sum(1) * worth
    earlier, later = _group_ends(information[:target][::-1]), _group_ends(information[target + 1 :])
    edges = np.concatenate([target - earlier[::-1], [target, target + 1], target + 1 + later])
    grouped = np.add.reduceat(sums[: edges[-1]], edges[:-1])
    served, labelled = grouped[:, SERVED].sum(1), grouped[:, LABELLED].sum(1)
    density = labelled.sum() / (served[labelled > 0].sum() or 1)
    days = np.maximum(np.diff(clocks[np.maximum(edges - 1, 0)]), 0) / DAY
    lengths = np.minimum(served * density * worth, LONGEST_STEP) + days * UNITS_A_DAY
    return Steps(grouped, (lengths[1:] + lengths[:-1]) / 2, len(earlier))


def posterior(family: Family, labelled: Floats, lost: Floats, gaps: Floats, target: int) -> Floats:
    """The chance of each state at the target step, from the labels before, in and after it."""
    scores = lost @ family.natural.T - labelled @ family.offset.T
    likelihoods = np.exp(np.maximum(scores - scores.max(1, keepdims=True), LEAST_LOG_LIKELIHOOD))
    lasts = np.exp(-gaps / TEMPER_LASTS)[:, None, None]
    tempers = lasts * np.eye(len(TEMPERS)) + (1 - lasts) * TEMPERS[:, None]
    still = np.exp(-gaps[:, None, None] * CHANGE_RATES)
    stays, moves = tempers * still, tempers * (1 - still)
    forward = np.outer(TEMPERS, family.start * likelihoods[0])
    for step in range(target):
        forward = (stays[step] @ forward + moves[step] @ forward @ family.changes) * likelihoods[step + 1]
        forward /= forward.sum()
    backward = np.ones_like(forward)
    for step in reversed(range(target, len(gaps))):
        backward *= likelihoods[step + 1] / backward.sum()
        backward = stays[step].T @ backward + moves[step].T @ backward @ family.changes.T
    chances: Floats = (forward * backward).sum(0)
    return chances / chances.sum()


def _group_ends(information: Floats) -> Integers:
    """How many steps lie within each distance. Steps with no labels next to the target are a group of their own."""
    totals = np.cumsum(information)
    labelled = int(np.searchsorted(totals, totals[-1])) + 1 if information.any() else 0
    ends = np.searchsorted(totals, GROUP_ENDS, "right")
    ends = np.unique(np.minimum(np.maximum(ends, ends[0] + np.arange(len(ends))), labelled))
    return ends[ends > 0]
