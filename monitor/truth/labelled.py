"""A file's labels, as classes or as numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from filters.arrays import Floats, Integers, Mask
from filters.columns import Words
from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns
from monitor.accuracy.classes import Classes
from monitor.accuracy.learning import infer_task
from monitor.accuracy.scoring import learn_classes
from monitor.accuracy.settings import Task
from monitor.truth.examples import require_role

NO_LABEL = -1


@dataclass(frozen=True)
class Labels:
    task: Task
    names: list[str]  # each distinct label in its commonest spelling
    codes: Integers  # each row's place in `names`, or NO_LABEL
    numbers: Floats  # NaN unless the task is regression
    respelt: dict[str, str]  # the rarer spellings, and what they are taken for
    classes: Classes  # which spellings mean the same, as the daemon has it

    @classmethod
    def read(cls, records: Records, columns: Columns, origin: object) -> Self:
        column, task = require_role(records, origin, columns, "label"), infer_task(records, columns)
        known, words = learn_classes(records, columns, task, np.ones(len(records))), records.words(column)
        table = pl.DataFrame({"word": words.series(), "plain": class_keys(words, known)})
        spellings = table.drop_nulls().group_by("word", "plain").len().sort("len", "word", descending=[True, False])
        if spellings.is_empty():
            raise InputError(f"{origin} has no labelled example: its column '{column}' is empty.")
        classes = spellings.unique("plain", keep="first").sort("word")
        codes = table["plain"].replace_strict(classes["plain"], range(classes.height), default=NO_LABEL).to_numpy()
        numbers = np.full(len(records), np.nan)
        if task == "regression":
            numbers = records.numbers(column).values
            codes = np.where(np.isfinite(numbers), codes, NO_LABEL)
        rarer = spellings.join(classes, on="plain", maintain_order="left").filter(
            pl.col("word") != pl.col("word_right")
        )
        return cls(
            task, classes["word"].to_list(), codes, numbers, dict(rarer.select("word", "word_right").rows()), known
        )

    @property
    def known(self) -> Mask:
        known: Mask = self.codes != NO_LABEL
        return known

    def counts(self, rows: Integers | None = None) -> dict[str, int]:
        """Examples by class. Numbers and extracted objects have no classes."""
        if self.task != "classification":
            return {}
        codes = self.codes if rows is None else self.codes[rows]
        counts = np.bincount(codes[codes != NO_LABEL], minlength=len(self.names)).tolist()
        return {name: count for name, count in zip(self.names, counts, strict=True) if count}


def class_keys(words: Words, classes: Classes) -> pl.Series:
    return Words(words.codes, [classes.key(word) or None for word in words.distinct]).series()
