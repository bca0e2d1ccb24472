"""Deals examples into sets, one at a time in the file's order, so that rows added at the end change nothing before.

Each example goes to a set that is behind its share of the example's class, with a chance in proportion to how far
behind it is. Every class then keeps within about one example of each share, whatever the file's length.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from filters.arrays import Integers
from monitor.truth.duplicates import Pairs, connect

NEW = -1
HELD_BACK = -2


def assign(strata: Integers, links: Pairs, shares: Sequence[float], earlier: Integers, seed: int) -> Integers:
    """Each row's set. `earlier` has the sets that rows already belong to, or NEW.

    A new row that is linked to old rows of two sets can join neither without a leak, and is HELD_BACK.
    """
    is_old = earlier != NEW
    groups = connect(len(strata), links[~is_old[links].any(axis=1)])
    settled = _follow_old_rows(groups, links, earlier)
    return np.where(settled == NEW, _deal(strata, links, shares, settled, seed)[groups], settled)


def _follow_old_rows(groups: Integers, links: Pairs, earlier: Integers) -> Integers:
    new, old = np.concatenate([links, links[:, ::-1]]).T
    bridging = (earlier[new] == NEW) & (earlier[old] != NEW)
    touched, sets = np.unique(np.column_stack([groups[new[bridging]], earlier[old[bridging]]]), axis=0).T
    followed = np.full(len(groups), NEW)
    followed[touched] = np.where(np.bincount(touched)[touched] == 1, sets, HELD_BACK)
    return np.where(earlier == NEW, followed[groups], earlier)


def _deal(strata: Integers, links: Pairs, shares: Sequence[float], settled: Integers, seed: int) -> Integers:
    """A row follows the first earlier row that it is linked to. Only earlier rows decide, never later ones."""
    leaders = np.arange(len(strata))
    np.minimum.at(leaders, links[:, 1], links[:, 0])
    sets, places = settled.tolist(), range(len(shares))
    largest, generator = int(np.argmax(shares)), random.Random(seed)
    behind: defaultdict[int, list[float]] = defaultdict(lambda: [0.0] * len(shares))
    order = np.argsort(settled == NEW, kind="stable")
    order = order[settled[order] != HELD_BACK]
    for row, stratum, leader in zip(order.tolist(), strata[order].tolist(), leaders[order].tolist(), strict=True):
        is_first = stratum not in behind
        lags = behind[stratum] = [lag + share for lag, share in zip(behind[stratum], shares, strict=True)]
        drawn = generator.choices(places, [max(lag, 0) for lag in lags])[0]
        if sets[row] == NEW:
            # A class that is missing from training could never be learned.
            own = largest if is_first and shares[largest] > 0.5 else drawn
            sets[row] = sets[leader] if leader != row and sets[leader] >= 0 else own
        lags[sets[row]] -= 1
    return np.array(sets)
