"""Bins frozen from the reference. A value becomes a one-byte code, and everything after that is counting."""

from collections import Counter
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from filters.arrays import Floats, Mask
from filters.columns import Numbers, Words
from filters.values import fold

Codes = NDArray[np.uint8]

MISSING, INVALID, UNSEEN, TOO_LOW, TOO_HIGH, FIRST_PLAIN = range(6)
SPECIAL_LABELS = ["missing", "not a finite number", "unseen values", "too low", "too high"]

FEWEST_ROWS = 8  # for a value or a range to get a bin to itself
MOST_RANGES = 48
FEWEST_RANGES = 6
ROWS_PER_RANGE = 40
COMMON_SHARE = 0.0125  # a number that holds this share of the rows gets a bin to itself
ROUNDING = 1e-6  # numbers this near, relatively, are one: the reference may be float32 and the traffic text
SIGNAL_ROUNDING = 1e-3
SIGNAL_QUANTILES = (0.03, 0.1, 0.25, 0.5, 0.7, 0.83, 0.91, 0.96, 0.985, 0.995)  # trouble shows at the high end
LOW_SIGNAL_BINS = 3

MOST_VALUES = 200
MOST_POOLS = 16
POOL_SHARE = 0.03
MOST_KNOWN = 5_000
RUN_SHARE = 0.01  # of the reference
LONGEST_LABEL = 60
SELECTION_BIAS = 0.02  # in standard deviations


class NumberBins(Struct, tag=True, dict=True):
    edges: Floats  # a range includes its lower edge
    codes: Codes  # of the ranges below, between and above the edges; those that the reference left empty are UNSEEN
    lows: list[float]  # the least and greatest reference value in each plain bin
    highs: list[float]

    @classmethod
    def learn(cls, values: Floats) -> Self:
        finite = np.sort(values[np.isfinite(values)])
        if not len(finite):
            return cls(np.empty(0), np.array([UNSEEN], np.uint8), [], [])
        distinct, counts = np.unique(finite, return_counts=True)
        is_common = counts >= max(FEWEST_ROWS, COMMON_SHARE * len(finite))
        rest = np.repeat(np.arange(len(distinct)), counts * ~is_common)
        wanted = min(MOST_RANGES * len(rest) // len(finite), len(rest) // ROWS_PER_RANGE)
        ranges = max(wanted, min(FEWEST_RANGES, len(rest) // FEWEST_ROWS), 1)
        firsts = np.concatenate([[0], rest[np.arange(1, ranges) * len(rest) // ranges], np.flatnonzero(is_common)])
        lasts = np.append(np.flatnonzero(is_common), -1)
        gaps = np.diff(distinct / 4, prepend=-np.inf, append=np.inf)
        slack = np.minimum(ROUNDING * np.abs(distinct), np.minimum(gaps[:-1], gaps[1:]))
        edges = np.append((distinct - slack)[firsts], np.nextafter(distinct + slack, np.inf)[lasts])
        return cls._around(finite, np.unique(edges))

    @classmethod
    def learn_signal(cls, values: Floats) -> Self:
        """A few open-ended ranges: the exact values and extremes of a learned score mean nothing."""
        finite = np.sort(values[np.isfinite(values)]).astype(float)
        if not len(finite):
            return cls.learn(finite)
        edges = np.unique(np.quantile(finite, SIGNAL_QUANTILES)) - SIGNAL_ROUNDING * finite.std()
        bins = cls._around(finite, edges.astype(np.float32))
        bins.codes = np.maximum.accumulate(np.maximum(bins.codes, FIRST_PLAIN))
        return bins

    @classmethod
    def _around(cls, finite: Floats, edges: Floats) -> Self:
        parts = np.split(finite, np.searchsorted(finite, edges))
        codes = np.full(len(parts), UNSEEN, np.uint8)
        codes[[0, -1]] = TOO_LOW, TOO_HIGH
        filled = [place for place, part in enumerate(parts) if len(part)]
        codes[filled] = FIRST_PLAIN + np.arange(len(filled))
        return cls(edges, codes, *([float(parts[place][end]) for place in filled] for end in (0, -1)))

    @cached_property
    def labels(self) -> list[str]:
        if not self.lows:
            return SPECIAL_LABELS
        beyond = [f"below {spell(self.lows[0])}", f"above {spell(self.highs[-1])}"]
        return SPECIAL_LABELS[:TOO_LOW] + beyond + list(map(spell_range, self.lows, self.highs))

    def encode(self, numbers: Numbers) -> Codes:
        # Comparing with every edge is several times quicker than a binary search, whose branches are unpredictable.
        ranges = (numbers.values >= self.edges[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
        codes: Codes = self.codes.take(ranges)
        finite = np.isfinite(numbers.values)
        if not finite.all():
            codes[~finite] = INVALID
            codes[np.isnan(numbers.values) & ~numbers.unreadable] = MISSING
        return codes


class WordBins(Struct, tag=True, dict=True, omit_defaults=True):  # stored states know their bins by a hash of the bytes
    values: list[str]  # those with a bin to themselves, commonest first
    pools: list[list[str]]  # rarer ones, in alphabetical groups
    are_classes: bool = False  # which, unlike an input's values, are known in any spelling

    @classmethod
    def learn(cls, words: Words) -> tuple[Self, Codes]:
        """Also the reference's codes as fresh records would get them: a value known from one row or run is unseen."""
        counts: Counter[str] = Counter()
        for word, count in zip(words.distinct, np.bincount(words.codes, minlength=len(words.distinct)), strict=True):
            if word is not None and count:
                counts[word] += int(count)
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        sizes = np.array([counts[word] for word in ranked], int)
        fewest_known = sizes[MOST_KNOWN] + 1 if len(sizes) > MOST_KNOWN else 1
        in_one_run = _in_one_run(words)
        runs = np.unique_counts(words.codes[in_one_run]).counts
        common = _count_common(sizes / (runs.mean() if len(runs) >= FEWEST_ROWS else 1))
        rare = sorted(word for word in ranked[common:] if counts[word] >= fewest_known)
        pooled_share = sum(counts[word] for word in rare if counts[word] > fewest_known) / len(words.codes)
        size = -(-len(rare) // int(np.clip(pooled_share / POOL_SHARE, 1, MOST_POOLS))) or 1
        bins = cls(ranked[:common], [rare[start : start + size] for start in range(0, len(rare), size)])
        barely_known = words.each(lambda word: word is not None and counts[word] <= fewest_known, bool)
        return bins, np.where(barely_known | in_one_run, np.uint8(UNSEEN), bins.encode(words))

    @cached_property
    def labels(self) -> list[str]:
        names = [value[:LONGEST_LABEL] for value in self.values]
        spans = [f" from {pool[0][:LONGEST_LABEL]} to {pool[-1][:LONGEST_LABEL]}" for pool in self.pools]
        return SPECIAL_LABELS + names + [f"rare values{span if len(spans) > 1 else ''}" for span in spans]

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        groups = [[value] for value in self.values] + self.pools
        return {None: MISSING} | {word: code for code, group in enumerate(groups, FIRST_PLAIN) for word in group}

    @cached_property
    def _folded_codes(self) -> dict[str, int]:
        return {fold(word): code for word, code in reversed(self._codes.items()) if word}

    def encode(self, words: Words) -> Codes:
        return words.each(
            self._class_code if self.are_classes else lambda word: self._codes.get(word, UNSEEN), np.uint8
        )

    def _class_code(self, word: str | None) -> int:
        return self._codes[word] if word in self._codes else self._folded_codes.get(fold(word or ""), UNSEEN)


def spell(number: float) -> str:
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.4g}"


def spell_range(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys((spell(low), spell(high))))


def _in_one_run(words: Words) -> Mask:
    """Rows whose value occurs only close by. None, if the rows are sorted by value."""
    rows = np.arange(len(words.codes))
    firsts, lasts = np.full(len(words.distinct), len(rows)), np.zeros(len(words.distinct), int)
    np.minimum.at(firsts, words.codes, rows)
    np.maximum.at(lasts, words.codes, rows)
    spans = (lasts - firsts)[words.codes] / len(rows)
    is_sorted = np.count_nonzero(np.diff(words.codes)) < len(words.distinct)
    in_one_run: Mask = (spans < RUN_SHARE) & words.each(lambda word: word is not None and not is_sorted, bool)
    return in_one_run


def _count_common(sizes: Floats) -> int:
    """How many of the values, commonest first, get a bin each. Their sizes are counted in runs.

    Values that pass the cut by luck make the pooled rest look rarer than it is. So the cut goes where few are near it.
    """
    total = sizes.sum()
    for count in range(min(MOST_VALUES, int((sizes >= FEWEST_ROWS).sum())), 0, -1):
        cut, rest = sizes[count - 1], sizes[count:]
        reach = 2 * np.sqrt(cut)
        bias, pooled = rest[rest >= cut - reach].sum() / reach / total, rest.sum() / total
        if bias <= (SELECTION_BIAS + 1 / np.sqrt(total)) * np.sqrt(pooled * (1 - pooled)):
            return count
    return 0
