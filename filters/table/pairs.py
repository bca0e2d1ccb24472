"""Pairs of common values that (almost) never occur together, such as a country and another's currency.

Counting is surer of these than a small network that has many other things to learn.
"""

from itertools import combinations

import msgspec
import numpy as np

from filters.arrays import Floats, Integers, Mask
from filters.table.encoding import Levels

MOST_LEVELS = 64
UNSEEN_COUNT = 0.5  # added to each count
LEAST_ODDS = 50  # how many times rarer than chance a pair of values must be
LEAST_SHARE = 0.02  # of swaps, which must give such a pair for two fields to be worth a table


class Pair(msgspec.Struct):
    first: int  # places among the model's fields
    second: int
    odds: Floats  # of a swap, by [fold, first level, second level]; 0 where the values do occur together


def learn_pairs(levels: Levels, places: list[int], training: list[Mask]) -> list[Pair]:
    """At most one pair for each field. `training` holds each fold's rows."""
    columns = {place: levels[:, place].astype(np.intp) for place in places if levels[:, place].max() < MOST_LEVELS}
    shares = {(first, second): _odds(columns[first], columns[second])[1] for first, second in combinations(columns, 2)}
    best = {max((pair for pair in shares if place in pair), key=shares.__getitem__) for place in columns if shares}
    pairs = []
    for first, second in sorted(pair for pair in best if shares[pair] >= LEAST_SHARE):
        odds = np.array([_odds(columns[first][rows], columns[second][rows])[0] for rows in training], np.float32)
        pairs.append(Pair(first, second, odds[:, : columns[first].max() + 1, : columns[second].max() + 1]))
    return pairs


def _odds(first: Integers, second: Integers) -> tuple[Floats, float]:
    """For each pair of levels, and the share of swaps that they would catch."""
    counts = np.bincount(first * MOST_LEVELS + second, minlength=MOST_LEVELS**2).reshape(MOST_LEVELS, MOST_LEVELS)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(first)
    odds = expected / (counts + UNSEEN_COUNT)
    excluded = odds >= LEAST_ODDS
    return odds * excluded, float(expected[excluded].sum() / len(first))
