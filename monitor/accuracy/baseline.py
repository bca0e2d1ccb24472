"""What the reference says about the model's errors, and so what to expect of each record."""

import numpy as np
import polars as pl
from msgspec import Struct

from filters.arrays import Floats, Integers
from filters.records import Records
from filters.settings import Columns
from filters.verdicts import Verdicts
from monitor.accuracy.settings import Task

STRATA = 12  # groups of equally hard records; where a class is rare, the upper half holds its predictions
NO_STRATUM = 255  # the record has no prediction, so it is neither right nor wrong
SUREST = 1e-6  # how near to 0 or 1 a stated chance is believed


class Clues:
    """The columns from which a record's difficulty is judged."""

    def __init__(self, records: Records, columns: Columns, verdicts: Verdicts, positive: str | None) -> None:
        self.records, self.columns, self.verdicts = records, columns, verdicts
        self.predictions = records.words(columns.prediction or "")
        self.flagged = self.predictions.each(lambda word: positive is not None and same(word, positive), bool)
        stated = records.numbers(columns.confidence or columns.score or "").values
        self.stated = np.where((stated >= 0) & (stated <= 1), stated, np.nan)

    def doubt(self) -> Floats:
        """The log-odds that the model itself gives to being wrong."""
        sure = self.stated if self.columns.confidence else np.where(self.flagged, self.stated, 1 - self.stated)
        sure = np.clip(sure, SUREST, 1 - SUREST)
        return np.log((1 - sure) / sure)


def same(word: str | None, other: str) -> bool:
    return word is not None and word.strip().casefold() == other.casefold()


class AccuracyBaseline(Struct, kw_only=True):
    task: Task
    positive: str | None
    cuts: Floats
    expected: Floats
    metrics: dict[str, float]

    def describe(self, records: Records, columns: Columns, verdicts: Verdicts) -> pl.DataFrame:
        clues = Clues(records, columns, verdicts, self.positive)
        strata: Integers = np.searchsorted(self.cuts, clues.doubt()).astype(np.uint8)
        name = columns.prediction or ""
        regression = self.task == "regression"
        return pl.DataFrame(
            {
                "prediction": records.numbers(name).values if regression else clues.predictions.series(),
                "confidence": clues.stated.astype(np.float32),
                "expected_loss": self.expected[strata].astype(np.float32),
                "stratum": strata,
            }
        )
