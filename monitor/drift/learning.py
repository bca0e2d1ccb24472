"""Learning the drift baseline."""

import numpy as np

from filters.arrays import Floats
from filters.records import Records
from filters.verdicts import Verdicts
from monitor.drift.baseline import DriftBaseline
from monitor.drift.bins import Codes, NumberBins, WordBins


def learn_drift(
    reference: Records,
    numeric: list[str],
    categorical: list[str],
    verdicts: Verdicts,
    times: Floats | None,
    weights: Floats | None = None,
    errors: Floats | None = None,
) -> tuple[DriftBaseline, list[str]]:
    bins: dict[str, NumberBins | WordBins] = {
        name: NumberBins.learn(reference.numbers(name).values) for name in numeric
    }
    bins |= {name: WordBins.learn(reference.words(name))[0] for name in categorical}
    baseline = DriftBaseline(bins, [])
    return adopt(baseline, baseline.encode(reference, verdicts), times)


def adopt(baseline: DriftBaseline, codes: Codes, times: Floats | None) -> tuple[DriftBaseline, list[str]]:
    return DriftBaseline(baseline.bins, [np.bincount(column, minlength=256).astype(float) for column in codes.T]), []
