"""How wrong each prediction is, given its label."""

from collections import Counter
from collections.abc import Hashable

import numpy as np

from filters.arrays import Floats, Integers, Mask
from filters.columns import Words
from filters.records import Records, hash_word
from filters.settings import Columns
from filters.values import as_number
from monitor.accuracy import extraction
from monitor.accuracy.classes import Classes
from monitor.accuracy.settings import Task
from monitor.accuracy.table import Table

LONGEST_NAME = 80  # characters that are kept of a name that came from a record
LARGEST_NUMBER = 1e30  # beyond this a label or prediction is no measurement, and its square would overflow
MISSING = 0  # the code of no name
ROLES = Columns(prediction="prediction", label="label")  # of records that are made up only to be scored


def code_of(key: str | None) -> int:
    return hash_word(key or None) & 0xFFFF_FFFF


def usable_numbers(values: Floats) -> Floats:
    return np.where(np.abs(values) < LARGEST_NUMBER, values, np.nan)


def stated_chances(records: Records, columns: Columns) -> Floats:
    """The confidence or the score, where it is a chance."""
    stated = records.numbers(columns.confidence or columns.score or "").values
    return np.where((stated >= 0) & (stated <= 1), stated, np.nan)


def learn_classes(records: Records, columns: Columns, task: Task, weights: Floats) -> Classes:
    if task != "classification":
        return Classes()
    scores = records.numbers("" if columns.confidence else columns.score or "").values
    return Classes.learn(records.words(columns.prediction or ""), records.words(columns.label or ""), scores, weights)


class Scorer:
    """Names become fixed-width codes, and `names` gathers what the codes stand for."""

    def __init__(self, task: Task, classes: Classes, names: dict[int, str]) -> None:
        self.task, self.classes, self.names = task, classes, names

    def predictions(self, records: Records, columns: Columns) -> Words:
        """A model that gives only a score is taken to predict the likelier class."""
        classes = self.classes
        if columns.prediction or classes.scored is None:
            return records.words(columns.prediction or "")
        scores, ordered = stated_chances(records, columns), sorted(classes.names, key=classes.scored.__eq__)
        return Words(np.where(np.isnan(scores), 2, scores >= 0.5), [*map(classes.names.get, ordered), None])

    def score(self, records: Records, columns: Columns) -> Table:
        """The column `loss` is 1 or 0 for wrong or right, the absolute error of a number, and NaN for unknown."""
        label, prediction = columns.label or "", columns.prediction or ""
        if self.task == "regression":
            error = usable_numbers(records.numbers(prediction).values) - usable_numbers(records.numbers(label).values)
            return {"loss": np.abs(error), "error": error}
        if self.task == "extraction":
            return extraction.compare(records.texts(prediction), records.texts(label))
        predicted, right = self.class_codes(self.predictions(records, columns)), self.class_codes(records.words(label))
        loss = np.where((predicted == MISSING) | (right == MISSING), np.nan, predicted != right)
        return {"loss": loss, "prediction": predicted, "label": right}

    def class_codes(self, words: Words) -> Integers:
        def code(word: str | None) -> int:
            key = self.classes.key(word)
            return self._remember(key, self.classes.names.get(key) or (word or "").strip(), "class ")

        return words.each(code, np.uint32)

    def codes(self, words: Words) -> Integers:
        return words.each(lambda word: self._remember(word, word or "", ""), np.uint32)

    def is_class(self, codes: Integers, key: str | None) -> Mask:
        matches: Mask = codes == code_of(key and f"class {key}")
        return matches

    def is_blank(self, label: str | None) -> bool:
        """An empty answer is a skip, except in extraction, where there may be nothing to extract."""
        if label is None or self.task == "extraction":
            return label is None
        return not (word := label.strip()) or word.casefold() in self.classes.placeholders

    def settle(self, labels: list[str]) -> tuple[str, bool]:
        """The median number or the commonest answer, the later one in a tie; and whether it lacks a majority."""
        meanings = list(map(self._meaning, labels))
        numbers = sorted((value, label) for value, label in zip(meanings, labels, strict=True) if type(value) is float)
        if numbers:
            return numbers[len(numbers) // 2][1], False
        meaning, votes = Counter(reversed(meanings)).most_common(1)[0]
        return labels[meanings.index(meaning)], 2 * votes <= len(labels)

    def _meaning(self, label: str) -> Hashable:
        if self.task == "regression":
            number = as_number(label)
            return number if number is not None and abs(number) < LARGEST_NUMBER else None
        return (
            frozenset(extraction.read_fields(label).items()) if self.task == "extraction" else self.classes.key(label)
        )

    def _remember(self, key: str | None, name: str, kind: str) -> int:
        code = code_of(key and kind + key)
        self.names.setdefault(code, name[:LONGEST_NAME])
        return code
