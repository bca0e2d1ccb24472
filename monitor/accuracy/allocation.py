"""How a rate of labelling is spread over the strata."""

import numpy as np

from filters.arrays import Floats
from monitor.accuracy.baseline import FIT, STRATA, UPPER, AccuracyBaseline

# Picking only unsure records would miss confident ones going wrong, which is what concept drift looks like.
UNIFORM_PART = 0.85  # of the budget; the rest goes where the outcome is least certain
UNIFORM_PART_IF_RARE = 0.7
FLAGGED_BOOST = 4.0  # predictions of a rare class are all that its precision rests on
PRIOR_RECORDS = 16  # that the reference's mix is worth beside that of the traffic


def chances_by_stratum(baseline: AccuracyBaseline, rate: float, counts: Floats | float = 0.0) -> Floats:
    """Chances that spend `rate` on traffic with these `counts` by stratum, or else on traffic like the reference."""
    if rate >= 1:
        return np.ones(STRATA)
    expected, rare = baseline.expected, baseline.classes.rare
    doubt = expected if baseline.errors else np.sqrt(expected * (1 - expected))
    doubt = np.where(UPPER & rare, FLAGGED_BOOST * doubt, doubt)
    mix = counts + PRIOR_RECORDS * baseline.shares * FIT
    floor = rate * (UNIFORM_PART_IF_RARE if rare else UNIFORM_PART)
    # As the scale grows, one stratum after another reaches a chance of 1.
    scales = np.append(0, np.sort((1 - floor) / doubt))
    spent = np.minimum(floor + scales[:, None] * doubt, 1) @ mix / mix.sum()
    chances: Floats = floor + np.interp(rate, spent, scales) * doubt
    return np.minimum(chances, 1)
