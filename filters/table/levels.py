"""Learns each field's levels and their features from the reference."""

import numpy as np
from scipy.special import ndtri

from filters.arrays import Floats
from filters.assumptions import Assumptions
from filters.privacy import holds_card
from filters.records import Records
from filters.rules.inference import count_words
from filters.table.encoding import (
    FEATURES,
    FIRST_VALUE,
    LEVELS,
    MISSING,
    UNKNOWN,
    Encoder,
    NumberLevels,
    WordLevels,
    coarse_keys,
    key_values,
)

MOST_VALUES = LEVELS - FIRST_VALUE - 1  # one level is left for the rare words
FEWEST_FOR_LEVEL = 5  # a rarer word is pooled, so that the pool stands for unseen ones too
LONGEST_WORD = 200


def learn_levels(records: Records, assumptions: Assumptions) -> list[NumberLevels | WordLevels]:
    """For the fields that vary."""
    fields: list[NumberLevels | WordLevels] = [
        *(_number_levels(records, name) for name in assumptions.numeric),
        *(_word_levels(records, name) for name in assumptions.categorical),
    ]
    return [field for field in fields if np.ptp(Encoder([field]).levels(records))]


def _number_levels(records: Records, name: str) -> NumberLevels:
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
    """The normal score, and waves that let a small network tell nearby ranks apart."""
    waves = [np.cos(np.pi * order * ranks) / order for order in range(1, FEATURES - 1)]
    return np.column_stack([ndtri(ranks), *waves])


def _word_levels(records: Records, name: str) -> WordLevels:
    counts = count_words(records.words(name))
    missing = MISSING if counts.total() < len(records) else UNKNOWN
    kept = [
        word
        for word, count in counts.most_common(MOST_VALUES)
        if count >= FEWEST_FOR_LEVEL and len(word) <= LONGEST_WORD and not holds_card(word)
    ]
    other = FIRST_VALUE + len(kept) if len(kept) < len(counts) else UNKNOWN
    # The commonest words get an axis each, and the others a direction at random.
    features = np.random.default_rng(0).normal(size=(LEVELS, FEATURES)).astype(np.float32)
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    features[FIRST_VALUE : FIRST_VALUE + FEATURES] = np.eye(FEATURES)
    features[UNKNOWN] = 0
    return WordLevels(name, features, missing, kept, other)
