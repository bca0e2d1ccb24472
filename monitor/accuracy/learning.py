"""Learning from the reference how hard each kind of record is."""

import numpy as np

from filters.arrays import Floats, Integers
from filters.records import Records
from filters.settings import Columns
from filters.verdicts import Verdicts
from monitor.accuracy.baseline import STRATA, AccuracyBaseline, Clues
from monitor.accuracy.settings import Task

MOST_NUMBERED_CLASSES = 30


def infer_task(reference: Records, columns: Columns) -> Task:
    numbers = reference.numbers(columns.prediction or columns.label or "")
    many = len(np.unique(numbers.values)) > MOST_NUMBERED_CLASSES
    return "regression" if many and not numbers.unreadable.any() else "classification"


def learn_accuracy(
    reference: Records,
    columns: Columns,
    task: Task,
    verdicts: Verdicts,
    numeric: list[str],
    categorical: list[str],
    weights: Floats | None = None,
    fingerprints: Integers | None = None,
) -> tuple[AccuracyBaseline, Floats | None, list[str]]:
    label, prediction = columns.label or "", columns.prediction or ""
    if task == "regression":
        loss = np.abs(reference.numbers(label).values - reference.numbers(prediction).values)
    else:
        loss = (reference.words(label).series() != reference.words(prediction).series()).cast(float).to_numpy()
    known = np.isfinite(loss)
    doubt = Clues(reference, columns, verdicts, None).doubt()
    cuts = np.quantile(np.nan_to_num(doubt), np.arange(1, STRATA) / STRATA)
    strata, mean = np.searchsorted(cuts, doubt)[known], float(loss[known].mean()) if known.any() else np.nan
    expected = (np.bincount(strata, loss[known], STRATA) + mean) / (np.bincount(strata, minlength=STRATA) + 1)
    metrics = {} if not known.any() else {"mae": mean} if task == "regression" else {"accuracy": 1 - mean}
    baseline = AccuracyBaseline(task=task, positive=None, cuts=cuts, expected=expected, metrics=metrics)
    return baseline, loss if known.any() else None, []
