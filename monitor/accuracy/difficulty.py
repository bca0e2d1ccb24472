"""How hard each record is: a small additive model of its loss, on the log-odds scale or, for numbers, the log scale."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from filters.arrays import Floats, Integers, Mask
from filters.columns import Words
from filters.records import Records

SUREST = 1e-6  # how near to 0 or 1 a stated chance is believed


@dataclass(frozen=True)
class Clues:
    """What is known of records before their labels come."""

    records: Records
    novelty: Floats
    answered: Mask  # the record has a prediction
    flagged: Mask  # it is the positive class
    sureness: Floats  # the chance that the model gives to being right, or NaN

    def doubt(self) -> Floats:
        sureness = np.clip(self.sureness, SUREST, 1 - SUREST)
        return np.log((1 - sureness) / sureness)

    def numbers(self, column: str | None) -> Floats:
        return self.novelty if column is None else self.records.numbers(column).values


def bin_numbers(values: Floats, cuts: Floats) -> Integers:
    """How many cuts lie below each value. For a few cuts this is much quicker than a search."""
    bins: Integers = (values > cuts[:, None]).sum(0, dtype=np.uint8)
    return bins


class NumberTerm(Struct, tag=True):
    column: str | None  # None is the filter's novelty
    cuts: Floats
    effects: Floats  # the last is that of a missing value

    def bins(self, clues: Clues) -> Integers:
        values = clues.numbers(self.column)
        return np.where(np.isnan(values), len(self.cuts) + 1, bin_numbers(values, self.cuts))


class WordTerm(Struct, tag=True):
    column: str
    places: dict[str, int]
    effects: Floats  # the last is that of all other words

    def bins(self, clues: Clues) -> Integers:
        words: Words = clues.records.words(self.column)
        return words.each(lambda word: self.places.get(word or "", len(self.places)), np.intp)


Term = NumberTerm | WordTerm


class Curve(Struct):
    """The bent line that turns the model's own doubt into the real log-odds of an error."""

    knots: Floats  # the first and last bound the doubt that the reference showed
    slopes: Floats

    def features(self, clues: Clues) -> Floats:
        doubt = np.clip(clues.doubt(), self.knots[0], self.knots[-1])
        bends = np.maximum(doubt - self.knots[1:-1, None], 0)
        return np.vstack([np.ones(len(doubt)), doubt, clues.flagged, doubt * clues.flagged, bends])


class Difficulty(Struct):
    levels: Floats  # for records with no confidence: of those that are not flagged, and of those that are
    curve: Curve | None
    terms: list[Term]

    def of(self, clues: Clues) -> Floats:
        hardness: Floats = np.where(clues.flagged, self.levels[1], self.levels[0])
        if self.curve:
            hardness = np.where(np.isnan(clues.sureness), hardness, self.curve.slopes @ self.curve.features(clues))
        for term in self.terms:
            hardness += term.effects.take(term.bins(clues))
        return hardness
