"""How well a model's stated chances rank and match the outcomes."""

import math

import numpy as np

from filters.arrays import Floats, Mask
from monitor.accuracy import intervals
from monitor.accuracy.report import CalibrationBin, Estimate
from monitor.accuracy.table import totals_by

CALIBRATION_BINS = 10
MEAN_ABSOLUTE_NORMAL = math.sqrt(2 / math.pi)


def roc_auc(chances: Floats, happened: Mask, weights: Floats) -> Estimate:
    """With DeLong's variance. Both outcomes must be present."""
    _, ranks = np.unique(chances, return_inverse=True)
    variance, counts = 0.0, []
    for side in (~happened, happened):
        others = np.bincount(ranks, weights * ~side) / weights[~side].sum()
        outranked, shares = (np.cumsum(others) - others / 2)[ranks[side]], weights[side] / weights[side].sum()
        area = float(shares @ outranked)
        variance += float(np.sum((shares * (outranked - area)) ** 2))
        counts.append(intervals.effective_count(shares))
    return intervals.bounded(area, variance, min(counts))


def calibration(chances: Floats, happened: Mask, weights: Floats) -> tuple[list[CalibrationBin], Estimate]:
    """Bins of equal width, and the mean gap between what was stated and what happened."""
    places = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], chances)
    counts = np.bincount(places)
    totals, stated, hits, squares = (
        totals_by(places, weights * part)[counts > 0] for part in (1, chances, happened, weights)
    )
    figures = zip(stated / totals, hits / totals, totals**2 / squares, counts[counts > 0], strict=True)
    bins = [
        CalibrationBin(float(said), intervals.wilson(seen, worth), int(rows)) for said, seen, worth, rows in figures
    ]
    shares = totals / totals.sum()
    gap = float(shares @ [abs(part.observed.value - part.stated) for part in bins])
    noise = shares * [(part.observed.high - part.observed.low) / (2 * intervals.Z) for part in bins]
    margin = intervals.Z * math.sqrt(noise @ noise)
    # Noise alone opens gaps, so the measured one is too large on average.
    return bins, Estimate(gap, max(gap - margin - MEAN_ABSOLUTE_NORMAL * float(noise.sum()), 0), min(gap + margin, 1))
