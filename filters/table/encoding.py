"""Turns each field into a level, a byte, and each level into a few features, by table look-ups alone."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from filters.arrays import Floats
from filters.records import Records

Levels = NDArray[np.uint8]

LEVELS = 256
UNKNOWN, MISSING, FIRST_VALUE = 0, 1, 2  # UNKNOWN is for what the reference never showed; its features are zero
FEATURES = 8  # for each field
KEY_BITS = 16


class FieldLevels(msgspec.Struct):
    name: str
    features: Floats  # [LEVELS, FEATURES]
    missing: int  # the level of a missing value: MISSING if the reference had some, else UNKNOWN


class NumberLevels(FieldLevels, tag="number"):
    centre: float
    edges: Floats  # distances from the centre


class WordLevels(FieldLevels, tag="word"):
    words: list[str]  # from FIRST_VALUE on
    other: int  # the level of any other word


def coarse_keys(values: Floats, centre: float) -> NDArray[np.uint32]:
    """The top half of each 32-bit distance from the centre. A table of them replaces a binary search, which is slow."""
    with np.errstate(over="ignore"):
        return (values - centre).astype(np.float32).view(np.uint32) >> np.uint32(KEY_BITS)


def key_values(keys: NDArray[np.uint32]) -> Floats:
    return (keys << KEY_BITS).view(np.float32)


class Encoder:
    def __init__(self, fields: list[NumberLevels | WordLevels]) -> None:
        self.fields = fields
        self._features = np.concatenate([field.features for field in fields])
        self._offsets = np.arange(len(fields)) * LEVELS
        every_value = key_values(np.arange(2**KEY_BITS, dtype=np.uint32))
        self._by_key = {
            field.name: np.where(
                np.isnan(every_value), field.missing, FIRST_VALUE + np.searchsorted(field.edges, every_value)
            ).astype(np.uint8)
            for field in fields
            if isinstance(field, NumberLevels)
        }
        self._by_word: dict[str, dict[str | None, int]] = {
            field.name: {None: field.missing, "": field.missing}
            | {word: level for level, word in enumerate(field.words, FIRST_VALUE)}
            for field in fields
            if isinstance(field, WordLevels)
        }

    def levels(self, records: Records) -> Levels:
        """[rows, fields]"""
        levels = np.empty((len(self.fields), len(records)), np.uint8)
        for place, field in enumerate(self.fields):
            if isinstance(field, NumberLevels):
                keys = coarse_keys(records.numbers(field.name).values, field.centre)
                levels[place] = self._by_key[field.name].take(keys)
            else:
                words, known = records.words(field.name), self._by_word[field.name]
                levels[place] = np.array([known.get(word, field.other) for word in words.distinct], np.uint8)[
                    words.codes
                ]
        return np.ascontiguousarray(levels.T)

    def embed(self, records: Records) -> Floats:
        """Of about unit length, as the points of texts and images are."""
        return self.features(self.levels(records)) / np.float32(len(self.fields) ** 0.5)

    def features(self, levels: Levels) -> Floats:
        """[rows, fields * FEATURES]"""
        return self._features.take(levels + self._offsets, axis=0).reshape(len(levels), len(self.fields) * FEATURES)
