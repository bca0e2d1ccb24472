"""Pooling labels over time: a hidden Markov model whose state holds still, creeps or jumps.

How restless the state is, is itself hidden. So steady traffic pools thousands of labels, while traffic whose
accuracy swings from day to day pools few and gets wide intervals. Time is measured in information: one unit is
as many labels as show a typical change at one standard error, which is about 30.
"""

from typing import NamedTuple

import numpy as np

from filters.arrays import Floats, Integers
from monitor.accuracy.damage import Family, normalised
from monitor.accuracy.settings import DAY
from monitor.accuracy.tally import LABELLED, SERVED

# For calm, creeping and wild traffic: how common it is, and its small steps and its jumps in a unit of time.
TEMPERS = np.array([0.8, 0.15, 0.05])
BURSTY_TEMPERS = np.array([0.1, 0.1, 0.8])  # where the reference's errors come in runs
STEP_RATES = np.array([1 / 200, 1 / 5, 1 / 2])
JUMP_RATES = np.array([1 / 100, 1 / 100, 1 / 2])
TEMPER_LASTS = 300.0
UNITS_A_DAY = 1.0  # time passes even where labels are few
LONGEST_STEP = 30.0  # a flood of labels does not make the world change faster
MOST_PIECES, LEAST_PIECE = 4, 0.6  # into which the target is cut, and the information in each
GROUP_ENDS = np.append(0, np.cumsum(0.5 * 1.25 ** np.arange(19)))  # labels are grouped by their distance
LEAST_LOG_LIKELIHOOD = -60.0  # against the best state's; it keeps the products from underflow


class Steps(NamedTuple):
    sums: Floats  # [step, row, stratum]
    gaps: Floats  # the time from each step to the next
    target: slice


def group(sums: Floats, clocks: Floats, target: range, worth: float) -> Steps:
    """Merge steps into groups that grow with their distance from the target, and drop those too far to matter."""
    information = sums[:, LABELLED].sum(1) * worth
    earlier, later = _group_ends(information[: target.start][::-1]), _group_ends(information[target.stop :])
    # The state may change within the target, and so may the rate of labelling.
    pieces = int(np.clip(information[target].sum() / LEAST_PIECE, 1, MOST_PIECES))
    records = np.cumsum(sums[target, SERVED].sum(1))
    cuts = np.unique(
        np.r_[0, np.searchsorted(records, records[-1] * np.arange(1, pieces) / pieces, "right"), len(target)]
    )
    edges = np.concatenate([target.start - earlier[::-1], target.start + cuts, target.stop + later])
    grouped = np.add.reduceat(sums[: edges[-1]], edges[:-1])
    served, labelled = grouped[:, SERVED].sum(1), grouped[:, LABELLED].sum(1)
    density = labelled.sum() / (served[labelled > 0].sum() or 1)
    days = np.maximum(np.diff(clocks[np.maximum(edges - 1, 0)]), 0) / DAY
    lengths = np.minimum(served * density * worth, LONGEST_STEP) + days * UNITS_A_DAY
    return Steps(grouped, (lengths[1:] + lengths[:-1]) / 2, slice(len(earlier), len(earlier) + len(cuts) - 1))


def posterior(family: Family, labelled: Floats, lost: Floats, gaps: Floats, target: slice) -> Floats:
    """The chance of each state at each step of the target, from the labels before, in and after it."""
    scores = lost @ family.natural.T - labelled @ family.offset.T
    likelihoods = np.exp(np.maximum(scores - scores.max(1, keepdims=True), LEAST_LOG_LIKELIHOOD))
    lasts = np.exp(-gaps / TEMPER_LASTS)[:, None, None]
    usual = BURSTY_TEMPERS if family.part.burstiness > 1 else TEMPERS
    tempers = lasts * np.eye(len(usual)) + (1 - lasts) * usual[:, None]
    landings = np.array([family.jumps, family.jumps, family.swings])
    steady, still = (np.exp(-gaps[:, None, None] * rates) for rates in (JUMP_RATES, STEP_RATES))
    stays, creeps, jumps = tempers * steady * still, tempers * steady * (1 - still), tempers * (1 - steady)
    forward = [usual[:, None] * np.array([family.start, family.start, family.swings]) * likelihoods[0]]
    for step in range(target.stop - 1):
        known = forward[-1] / forward[-1].sum()
        jumped = jumps[step] @ (known.sum(1, keepdims=True) * landings)
        forward.append((stays[step] @ known + creeps[step] @ known @ family.steps + jumped) * likelihoods[step + 1])
    backward = [np.ones_like(forward[0])]
    for step in reversed(range(target.start, len(gaps))):
        known = backward[-1] * (likelihoods[step + 1] / backward[-1].sum())
        jumped = (jumps[step].T @ known * landings).sum(1, keepdims=True)
        backward.append(stays[step].T @ known + creeps[step].T @ known @ family.steps.T + jumped)
    chances = np.multiply(forward[target], backward[::-1][: target.stop - target.start]).sum(1)
    return normalised(chances)


def _group_ends(information: Floats) -> Integers:
    """How many steps lie within each distance. Steps with no labels next to the target are a group of their own."""
    totals = np.cumsum(information)
    labelled = int(np.searchsorted(totals, totals[-1])) + 1 if information.any() else 0
    ends = np.searchsorted(totals, GROUP_ENDS, "right")
    ends = np.unique(np.minimum(np.maximum(ends, ends[0] + np.arange(len(ends))), labelled))
    return ends[ends > 0]
