"""How often an input may be expected to recur."""

from typing import Self

import numpy as np
from msgspec import Struct

from filters.arrays import Floats, Integers

MOST_INPUTS = 500  # whose own shares are kept


class Repeats(Struct):
    fingerprints: Integers  # of the reference's commonest inputs, in order; the last is above all
    shares: Floats
    usual: float  # the share of the median row's input, which is 0 unless the model has few distinct inputs

    @classmethod
    def learn(cls, fingerprints: Integers) -> Self:
        distinct, counts = np.unique(fingerprints.astype(np.uint32), return_counts=True)
        shares = (counts - 1) / len(fingerprints)
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(shares), MOST_INPUTS)])
        usual = float(np.median(np.repeat(shares, counts)))
        return cls(np.append(distinct[kept].astype(np.int64), 2**32), np.append(shares[kept], 0), usual)

    def share_of(self, fingerprints: Integers) -> Floats:
        places = np.searchsorted(self.fingerprints, fingerprints)
        shares: Floats = self.shares[places] * (self.fingerprints[places] == fingerprints)
        return np.maximum(shares, self.usual)
