"""Deals examples into sets, one at a time in the file's order, so that later rows never change an earlier draw.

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
LARGE_GROUP = 6


def assign(strata: Integers, links: Pairs, shares: Sequence[float], earlier: Integers, seed: int) -> Integers:
    """Each row's set. `earlier` has the sets that rows already belong to, or NEW.

    A new row that is linked to old rows of two sets can join neither without a leak, and is HELD_BACK.
    """
    groups = connect(len(strata), links[(earlier[links] == NEW).all(axis=1)])
    settled = _follow_old_rows(groups, links, earlier)
    earlier_links: defaultdict[int, list[int]] = defaultdict(list)
    for first, later in links[(settled[links] == NEW).all(axis=1)].tolist():
        earlier_links[later].append(first)
    dealer = _Dealer(strata.tolist(), shares, settled.tolist(), seed)
    for row in np.flatnonzero(settled == NEW).tolist():
        dealer.deal(row, sorted(earlier_links.get(row, ())))
    return np.array(dealer.sets)


def _follow_old_rows(groups: Integers, links: Pairs, earlier: Integers) -> Integers:
    new, old = np.concatenate([links, links[:, ::-1]]).T
    bridging = (earlier[new] == NEW) & (earlier[old] != NEW)
    touched, sets = np.unique(np.column_stack([groups[new[bridging]], earlier[old[bridging]]]), axis=0).T
    followed = np.full(len(groups), NEW)
    followed[touched] = np.where(np.bincount(touched)[touched] == 1, sets, HELD_BACK)
    return np.where(earlier == NEW, followed[groups], earlier)


class _Dealer:
    def __init__(self, strata: list[int], shares: Sequence[float], sets: list[int], seed: int) -> None:
        self.sets, self._strata, self._shares = sets, strata, shares
        self._generator, self._largest = random.Random(seed), int(np.argmax(shares))
        self._behind: dict[int, list[float]] = {}  # for each stratum, how many examples each set is owed
        self._groups: dict[int, list[int]] = {}  # linked rows share one list
        for row, place in enumerate(sets):
            if place >= 0:
                self._count(row)[place] -= 1

    def deal(self, row: int, linked: list[int]) -> None:
        is_first = self._strata[row] not in self._behind
        lags = self._count(row)
        drawn = self._generator.choices(range(len(lags)), [max(lag, 0) for lag in lags])[0]
        # A class that is missing from training could never be learned.
        self.sets[row] = self._largest if is_first and self._shares[self._largest] > 0.5 else drawn
        lags[self.sets[row]] -= 1
        for other in linked:
            self._merge(self._groups.setdefault(other, [other]), self._groups.setdefault(row, [row]))
        # A much repeated input may have fallen into a small set, which it would swamp.
        group, neediest = self._groups.get(row, []), lags.index(max(lags))
        if LARGE_GROUP <= len(group) < lags[neediest] - lags[self.sets[row]]:
            self._move(group, neediest)

    def _count(self, row: int) -> list[float]:
        lags = self._behind.get(self._strata[row]) or [0.0] * len(self._shares)
        self._behind[self._strata[row]] = [lag + share for lag, share in zip(lags, self._shares, strict=True)]
        return self._behind[self._strata[row]]

    def _merge(self, one: list[int], other: list[int]) -> None:
        """The smaller group moves to the larger one's set, or in a tie the one that began later."""
        if one is other:
            return
        moving, staying = sorted((one, other), key=lambda group: (len(group), -group[0]))
        self._move(moving, self.sets[staying[0]])
        self._groups |= dict.fromkeys(moving, staying)
        staying += moving

    def _move(self, rows: list[int], place: int) -> None:
        for row in rows:
            lags = self._behind[self._strata[row]]
            lags[self.sets[row]] += 1
            lags[place] -= 1
            self.sets[row] = place
