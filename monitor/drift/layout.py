"""The bins of all channels side by side in one vector, and the statistics that are read from their counts.

Statistics are numbered in this order: each bin's share, each channel's location, its spread, and its mix.
"""

from functools import cached_property
from statistics import NormalDist

import numpy as np
from msgspec import Struct

from filters.arrays import Floats, Integers, Mask
from monitor.drift.bins import FIRST_PLAIN, TOO_HIGH, TOO_LOW, UNSEEN, Codes

SHARE, LOCATION, SPREAD, MIX = range(4)
LEAST_SCALES = np.array([[0.6], [0.35]])  # of the two scores, so that a nearly constant channel gets no huge ones
DOMINANT_SHARE = 0.5
OUTERMOST_RANK = 0.002

_normal_quantiles = np.vectorize(NormalDist().inv_cdf, otypes=[float])


class Layout(Struct, dict=True):
    sizes: Integers  # bins in each channel
    ordered: Mask  # numbers, not categories

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def bins(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def owners(self) -> Integers:
        """Each bin's channel."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def codes(self) -> Integers:
        """Each bin's code within its channel."""
        return np.arange(self.bins) - self.starts[self.owners]

    @cached_property
    def channels(self) -> Integers:
        """Each statistic's channel."""
        return np.append(self.owners, np.tile(np.arange(len(self.sizes)), MIX))

    @cached_property
    def kinds(self) -> Integers:
        """Each statistic's kind."""
        return np.repeat([SHARE, LOCATION, SPREAD, MIX], [self.bins, *[len(self.sizes)] * MIX])

    @cached_property
    def gaps(self) -> Mask:
        """The statistics that count missing or invalid values, which come and go for reasons of their own."""
        return np.append(self.codes < UNSEEN, np.zeros(MIX * len(self.sizes), bool))

    def is_fault(self, statistic: int) -> bool:
        """Whether it counts values that are missing, invalid or unlike all of the reference's."""
        return statistic < self.bins and bool(self.codes[statistic] < FIRST_PLAIN)

    def topic(self, statistic: int) -> int:
        """Statistics with one topic tell much the same story: a channel's, but for missing and invalid values."""
        return statistic if self.gaps[statistic] else self.bins + int(self.channels[statistic])

    def span(self, channel: int) -> slice:
        return slice(self.starts[channel], self.starts[channel] + self.sizes[channel])

    def totals(self, by_bin: Floats) -> Floats:
        """Sums by channel, along the last axis."""
        return np.add.reduceat(by_bin, self.starts, axis=-1)

    def normalise(self, by_bin: Floats) -> Floats:
        return by_bin / self.totals(by_bin)[..., self.owners]

    def count(self, codes: Codes, weights: Floats, groups: Integers, size: int) -> Floats:
        """Weighted counts of each bin within each of `size` groups of rows."""
        tables = [
            np.bincount(groups * bins + column, weights, size * bins).reshape(size, bins)
            for column, bins in zip(codes.T, self.sizes, strict=True)
        ]
        return np.hstack(tables).astype(float)

    def sums(self, counts: Floats, scores: Floats) -> Floats:
        """The statistics that add up over records: all but the mix."""
        scored = self.totals(counts[..., None, :] * scores)
        return np.concatenate([counts, scored.reshape(*counts.shape[:-1], -1)], axis=-1)

    def variances(self, shares: Floats, scores: Floats) -> Floats:
        """Of one record's part in `sums`."""
        return np.maximum(self.sums(shares, scores**2) - self.sums(shares, scores) ** 2, np.finfo(np.float32).eps)

    def score(self, shares: Floats) -> Floats:
        """Each bin's location and spread score, with mean 0 and a standard deviation of 1 at most."""
        spans = map(self.span, range(len(self.sizes)))
        scores = np.hstack([_score(shares[span], ordered) for span, ordered in zip(spans, self.ordered, strict=True)])
        scales = np.maximum(np.sqrt(self.totals(shares * scores**2)), LEAST_SCALES)
        scores /= scales[:, self.owners]
        return scores


def _score(shares: Floats, ordered: bool) -> Floats:
    """Location is the normal score of the rank, and spread is its size. Categories have neither."""
    scores, plain = np.zeros((2, len(shares))), shares[FIRST_PLAIN:]
    if not ordered or len(plain) < 3:  # the bins' own tests say all that there is to say
        return scores
    location = _normal_scores(plain)
    spread = np.abs(location)
    if plain.max() > DOMINANT_SHARE:  # mostly zeros, say: watch where the rest lies instead
        in_rest = plain < plain.max()
        spread = _normal_scores(plain * in_rest) * in_rest
    both = np.stack([location, spread])
    scores[:, FIRST_PLAIN:] = both - np.average(both, axis=1, weights=plain)[:, None]
    scores[:, TOO_LOW] = scores[:, FIRST_PLAIN]
    scores[:, TOO_HIGH] = scores[:, -1]
    return scores


def _normal_scores(shares: Floats) -> Floats:
    ranks = (np.cumsum(shares) - shares / 2) / shares.sum()
    scores: Floats = _normal_quantiles(np.clip(ranks, OUTERMOST_RANK, 1 - OUTERMOST_RANK))
    return scores


def mix_evidence(chi_square: Floats, freedom: Floats | int) -> Floats:
    """Minus the log of Chernoff's bound on the chance of so large a chi-square."""
    ratio = np.maximum(chi_square / freedom, 1)
    evidence: Floats = freedom / 2 * (ratio - 1 - np.log(ratio))
    return evidence
