"""Bins frozen from the reference. A value becomes a one-byte code, and everything after that is counting."""

from collections import Counter
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from filters.arrays import Floats
from filters.records import Numbers, Words

Codes = NDArray[np.uint8]

MISSING, INVALID, UNSEEN, TOO_LOW, TOO_HIGH, FIRST_PLAIN = range(6)
SPECIAL_LABELS = ["missing", "not a finite number", "unseen values", "too low", "too high"]

MOST_RANGES = 40
FEWEST_RANGES = 6
ROWS_PER_RANGE = 40
COMMON_SHARE = 0.0125  # a number that holds this share of the rows gets a bin to itself
FEWEST_ROWS = 8  # for any value to get a bin to itself
MOST_VALUES = 100
MOST_POOLS = 16
POOL_SHARE = 0.03
MOST_KNOWN = 5_000
LONGEST_LABEL = 60
SELECTION_BIAS = 0.02  # in standard deviations
SIGNAL_QUANTILES = (0.03, 0.1, 0.25, 0.5, 0.7, 0.83, 0.91, 0.96, 0.985, 0.995)  # trouble shows at the high end


class NumberBins(Struct, tag=True, dict=True):
    edges: Floats  # each range includes its lower edge
    codes: Codes  # of the ranges below, between and above the edges
    labels: list[str]
    centres: Floats  # the typical value of each plain bin

    @classmethod
    def learn(cls, values: Floats) -> Self:
        finite = np.sort(values[np.isfinite(values)])
        if not len(finite):
            return cls(np.empty(0), np.array([UNSEEN], np.uint8), SPECIAL_LABELS, np.empty(0))
        distinct, counts = np.unique(finite, return_counts=True)
        is_common = counts >= max(FEWEST_ROWS, COMMON_SHARE * len(finite))
        common, rest = distinct[is_common], finite[np.repeat(~is_common, counts)]
        wanted = min(MOST_RANGES * len(rest) // len(finite), len(rest) // ROWS_PER_RANGE)
        ranges = max(wanted, min(FEWEST_RANGES, len(rest) // FEWEST_ROWS), 1)
        cuts = rest[np.arange(1, ranges) * len(rest) // ranges]
        ends = np.nextafter(np.append(common, finite[-1]), np.inf)
        return cls._around(finite, np.unique(np.concatenate([finite[:1], cuts, common, ends])))

    @classmethod
    def learn_signal(cls, values: Floats) -> Self:
        """A few open-ended ranges: the exact values and extremes of a learned score mean nothing."""
        finite = np.sort(values[np.isfinite(values)])
        if not len(finite):
            return cls.learn(finite)
        bins = cls._around(finite, np.unique(np.quantile(finite, SIGNAL_QUANTILES)))
        bins.codes = np.maximum.accumulate(np.where(bins.codes < FIRST_PLAIN, FIRST_PLAIN, bins.codes))
        return bins

    @classmethod
    def _around(cls, finite: Floats, edges: Floats) -> Self:
        parts = np.split(finite, np.searchsorted(finite, edges))
        filled = np.array([len(part) > 0 for part in parts])
        codes = np.where(filled, FIRST_PLAIN + np.cumsum(filled) - 1, UNSEEN).astype(np.uint8)
        codes[[0, -1]] = np.where(filled[[0, -1]], codes[[0, -1]], [TOO_LOW, TOO_HIGH])
        parts = [part for part in parts if len(part)]
        labels = [*SPECIAL_LABELS[:TOO_LOW], f"below {spell(finite[0])}", f"above {spell(finite[-1])}"]
        labels += [" to ".join(dict.fromkeys((spell(part[0]), spell(part[-1])))) for part in parts]
        return cls(edges, codes, labels, np.array([part[len(part) // 2] for part in parts]))

    def encode(self, numbers: Numbers) -> Codes:
        codes: Codes = self.codes.take(np.searchsorted(self.edges, numbers.values, side="right"))
        finite = np.isfinite(numbers.values)
        if not finite.all():
            codes[~finite] = INVALID
            codes[np.isnan(numbers.values) & ~numbers.unreadable] = MISSING
        return codes


class WordBins(Struct, tag=True, dict=True):
    values: list[str]  # those with a bin to themselves, commonest first
    pools: list[list[str]]  # rarer ones, in alphabetical groups

    @classmethod
    def learn(cls, words: Words) -> tuple[Self, Codes]:
        """Also the reference's codes as fresh records would get them: a value known from one row alone is unseen."""
        counts: Counter[str] = Counter()
        for word, count in zip(words.distinct, np.bincount(words.codes, minlength=len(words.distinct)), strict=True):
            if word is not None and count:
                counts[word] += int(count)
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        sizes = np.array([counts[word] for word in ranked], int)
        fewest_known = sizes[MOST_KNOWN] + 1 if len(sizes) > MOST_KNOWN else 1
        own = _count_common(sizes)
        rare = sorted(word for word in ranked[own:] if counts[word] >= fewest_known)
        pools = int(np.clip(sizes[own:].sum() / max(len(words.codes), 1) / POOL_SHARE, 1, MOST_POOLS))
        size = -(-len(rare) // pools) or 1
        bins = cls(ranked[:own], [rare[start : start + size] for start in range(0, len(rare), size)])
        barely_known = words.each(lambda word: word is not None and counts[word] <= fewest_known, bool)
        return bins, np.where(barely_known, np.uint8(UNSEEN), bins.encode(words))

    @cached_property
    def labels(self) -> list[str]:
        names = [value[:LONGEST_LABEL] for value in self.values]
        spans = [f" from {pool[0][:LONGEST_LABEL]} to {pool[-1][:LONGEST_LABEL]}" for pool in self.pools]
        return SPECIAL_LABELS + names + [f"rare values{span if len(spans) > 1 else ''}" for span in spans]

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        groups = [[value] for value in self.values] + self.pools
        return {None: MISSING} | {word: code for code, group in enumerate(groups, FIRST_PLAIN) for word in group}

    def encode(self, words: Words) -> Codes:
        return words.each(lambda word: self._codes.get(word, UNSEEN), np.uint8)


def spell(number: float) -> str:
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.4g}"


def _count_common(sizes: NDArray[np.int_]) -> int:
    """How many of the values, commonest first, get a bin each.

    Values that pass the cut by luck make the pooled rest look rarer than it is. So the cut goes where few are near it.
    """
    total = sizes.sum()
    for count in range(min(MOST_VALUES, int((sizes >= FEWEST_ROWS).sum())), 0, -1):
        cut = sizes[count - 1]
        near = sizes[count:][sizes[count:] >= cut - 2 * np.sqrt(cut)]
        bias = near.sum() / (2 * np.sqrt(cut)) / total
        pooled = sizes[count:].sum() / total
        if bias <= (SELECTION_BIAS + 1 / np.sqrt(total)) * np.sqrt(pooled * (1 - pooled)):
            return count
    return 0
