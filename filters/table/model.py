"""What the table filter learned, and what it measures of a record."""

from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from filters.arrays import Floats, Integers
from filters.table.encoding import FEATURES, UNKNOWN, Encoder, Levels, NumberLevels, WordLevels
from filters.table.network import Network
from filters.table.pairs import Pair

FOLDS = 4
VALUES_AT_ONCE, FEWEST_ROWS_AT_ONCE = 20_000, 256  # so that their features stay in the processor's cache
SURPRISE_LIMIT = 20
SURPRISE_STEP = 1 / 64  # the last bits of a matrix product depend on the size of the batch


class Group(msgspec.Struct):
    """Related fields. Each fold has a network that never saw the reference records that hash to that fold."""

    inputs: list[int]  # places among the model's fields
    judged: list[int]  # those that the others say something about: the networks' outputs
    networks: list[Network]
    pairs: list[Pair] = []


class Trait(NamedTuple):
    field: str
    description: str


class TableModel(msgspec.Struct):
    fields: list[NumberLevels | WordLevels]
    groups: list[Group]
    centres: Floats  # of the neighbourhoods
    traits: list[list[Trait]]  # what sets each neighbourhood apart
    scores: Floats  # of held-out reference records, from the lowest


class Measures(NamedTuple):
    surprise: Floats  # [judged fields, rows]
    neighbourhood: Integers
    score: Floats  # the log odds of a swap in any field; where no fields are related, the distance from a centre


def hash_levels(levels: Levels) -> NDArray[np.uint64]:
    hashes: NDArray[np.uint64] = levels @ _mixers(levels.shape[1])
    return hashes


def folds_of(levels: Levels) -> NDArray[np.uint8]:
    """By value, so that a record meets the same network in `init` and live, and its duplicates do too."""
    return (hash_levels(levels) >> 56).astype(np.uint8) % FOLDS


@cache
def _mixers(count: int) -> NDArray[np.uint64]:
    return np.array([xxh3_64_intdigest(place.to_bytes(4)) for place in range(count)], np.uint64)


class Meter:
    def __init__(self, model: TableModel) -> None:
        self.encoder, self._model = Encoder(model.fields), model
        self.judged = [place for group in model.groups for place in group.judged]
        self._directions = np.ascontiguousarray(model.centres.T)
        self._handicaps = (model.centres**2).sum(axis=1) / 2

    def measure(self, levels: Levels) -> Measures:
        surprise = np.empty((len(levels), len(self.judged)), np.float32)
        neighbourhood, distance = np.empty(len(levels), np.intp), np.empty(len(levels), np.float32)
        folds, step = folds_of(levels), max(VALUES_AT_ONCE // levels.shape[1], FEWEST_ROWS_AT_ONCE)
        for fold in range(FOLDS):
            members = np.flatnonzero(folds == fold)
            for start in range(0, len(members), step):
                rows = members[start : start + step]
                features = self.encoder.features(levels.take(rows, axis=0))
                closeness = features @ self._directions
                closeness -= self._handicaps
                neighbourhood[rows] = nearest = closeness.argmax(axis=1)
                if self.judged:
                    surprise[rows] = np.hstack([_log_odds(group, fold, features) for group in self._model.groups])
                else:
                    distance[rows] = np.linalg.norm(features - self._model.centres[nearest], axis=1)
        if not self.judged:
            return Measures(surprise.T, neighbourhood, distance)
        for pair in (pair for group in self._model.groups for pair in group.pairs):
            self._raise_to_counted(surprise, pair, pair.odds[folds, levels[:, pair.first], levels[:, pair.second]])
        surprise.clip(-SURPRISE_LIMIT, SURPRISE_LIMIT, out=surprise)
        surprise /= SURPRISE_STEP
        np.rint(surprise, out=surprise)
        surprise *= SURPRISE_STEP
        unsure = np.unique(np.flatnonzero(levels == UNKNOWN) // levels.shape[1])
        surprise[unsure] *= levels[unsure][:, self.judged] != UNKNOWN
        by_field = surprise.T.copy()
        odds = np.exp(by_field, out=surprise.reshape(by_field.shape))  # fresh memory costs more than the arithmetic
        return Measures(by_field, neighbourhood, np.log(odds.mean(axis=0)))

    def _raise_to_counted(self, surprise: Floats, pair: Pair, odds: Floats) -> None:
        """Both fields rise alike, since only the network can tell which of them is to blame."""
        rows = np.flatnonzero(odds)
        if len(rows):
            cells = rows[:, None], np.array([self.judged.index(pair.first), self.judged.index(pair.second)])
            surprise[cells] += np.maximum(np.log(odds[rows]) - surprise[cells].max(axis=1), 0)[:, None]


def _log_odds(group: Group, fold: int, features: Floats) -> Floats:
    by_field = features.reshape(len(features), -1, FEATURES)
    if len(group.inputs) < by_field.shape[1]:
        features = by_field.take(group.inputs, axis=1).reshape(len(features), -1)
    return group.networks[fold].log_odds(features)
