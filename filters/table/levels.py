"""Learns each field's levels and their features from the reference."""

from collections import Counter

import numpy as np
from scipy.special import ndtri

from filters.arrays import Floats
from filters.privacy import holds_card
from filters.records import Records
from filters.table.encoding import (
    FEATURES,
    FIRST_VALUE,
    LEVELS,
    MISSING,
    UNKNOWN,
    NumberLevels,
    WordLevels,
    coarse_keys,
    key_values,
)

MOST_VALUES = LEVELS - FIRST_VALUE - 1  # one level is left for the rare words
FEWEST_FOR_LEVEL = 5  # a rarer word is pooled, so that the pool stands for unseen ones too
LONGEST_WORD = 200


def number_levels(records: Records, name: str) -> NumberLevels:
    values = records.numbers(name).values
    finite = values[np.isfinite(values)]
    centre = float(np.quantile(finite, 0.5, method="lower")) if len(finite) else 0.0
    present = key_values(coarse_keys(values[~np.isnan(values)], centre))
    edges = np.unique(present)
    if len(edges) > MOST_VALUES:
        edges = np.unique(np.quantile(present, np.linspace(0, 1, MOST_VALUES), method="lower"))
    edges = edges[:-1]
    shares = np.bincount(np.searchsorted(edges, present), minlength=len(edges) + 1) + 0.5
    shares /= shares.sum()
    ranks = np.cumsum(shares) - shares / 2
    features = np.zeros((LEVELS, FEATURES), np.float32)
    features[FIRST_VALUE : FIRST_VALUE + len(ranks), :-1] = _rank_features(ranks)
    features[MISSING, -1] = 1
    return NumberLevels(name, features, MISSING if len(present) < len(values) else UNKNOWN, centre, edges)


def _rank_features(ranks: Floats) -> Floats:
    waves = [np.cos(np.pi * order * ranks) / order for order in range(1, FEATURES - 1)]
    return np.column_stack([ndtri(ranks), *waves])


def word_levels(records: Records, name: str) -> WordLevels:
    words = records.words(name)
    counts: Counter[str] = Counter()
    for word, count in zip(words.distinct, np.bincount(words.codes).tolist(), strict=True):
        counts[word or ""] += count
    missing = MISSING if counts.pop("", 0) else UNKNOWN
    kept = [
        word
        for word, count in counts.most_common(MOST_VALUES)
        if count >= FEWEST_FOR_LEVEL and len(word) <= LONGEST_WORD and not holds_card(word)
    ]
    other = FIRST_VALUE + len(kept) if len(kept) < len(counts) else UNKNOWN
    features = np.random.default_rng(0).normal(size=(LEVELS, FEATURES)).astype(np.float32)
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    features[FIRST_VALUE : FIRST_VALUE + FEATURES] = np.eye(FEATURES)
    features[UNKNOWN] = 0
    return WordLevels(name, features, missing, kept, other)
