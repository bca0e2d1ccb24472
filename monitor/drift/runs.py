"""Records that come in runs: how much more the reference varies over time than independent records would."""

from statistics import NormalDist

import numpy as np

from filters.arrays import Floats, Integers
from monitor.drift.bins import FIRST_PLAIN, UNSEEN, Codes
from monitor.drift.layout import LOCATION, MIX, SHARE, SPREAD, Layout

GROWTH = 4  # of each window length over the one before
FEWEST_WINDOWS, MOST_WINDOWS = 6, 512
FEWEST_ROWS = 5  # in a bin that is measured by itself
FALSE_PROOFS = 0.0002, 0.005  # the chance that bins, or whole channels, show runs in independent records
HINT = 1.5  # standard errors that suffice for any statistic once runs are proven
UNLUCKY = 3  # standard errors
LEAST_DISPERSION = 1.2
STUDENT_TAIL, MOST_DOUBT = 30, 1.25  # twice the nats at which tests fire; and a cap that allows about a doubling


def learn_runs(
    layout: Layout, codes: Codes, hours: Integers, weights: Floats, shares: Floats, scores: Floats
) -> tuple[Floats, Floats]:
    """Window lengths, and for each the variance of every statistic over that of independent records."""
    lengths = [1]
    while lengths[-1] * GROWTH * FEWEST_WINDOWS <= len(codes):
        lengths.append(lengths[-1] * GROWTH)
    independent = np.ones(1), np.ones((1, len(layout.kinds)))
    if len(lengths) == 1:
        return independent
    in_hours = np.bincount(hours, minlength=len(shares)) / len(codes)
    variances = in_hours @ layout.variances(shares, scores) * np.mean(weights**2)
    average = in_hours @ shares
    kurtosis = layout.sums(average, scores**4) / layout.variances(average, scores) ** 2
    kurtosis[: layout.bins] = 1 / layout.variances(average, scores)[: layout.bins]
    ratios, freedom = [], []
    for length in lengths[1:]:
        residuals = layout.sums(_residuals(layout, codes, hours, weights, shares, length), scores)
        measured = length * len(residuals) >= FEWEST_ROWS * kurtosis
        ratio = residuals.var(axis=0, ddof=1) / (length * variances) * measured
        # The variance of a variance, relative to its square, is 2 / freedom.
        scatter = 2 / (len(residuals) - 1) + kurtosis / (length * len(residuals))
        precision = np.maximum(measured / scatter, np.finfo(np.float32).eps)[: layout.bins]
        pooled = layout.totals(ratio[: layout.bins] * precision) / layout.totals(precision)
        ratios.append(np.append(ratio, pooled))
        freedom.append(np.append(2 / scatter, layout.totals(precision)))  # halved, as a channel's bins move together
    dispersion = _believed(np.array(ratios), np.array(freedom), layout)
    if dispersion is None:
        return independent
    dispersion = np.maximum.accumulate(
        np.vstack([independent[1], _spread_to_bins(layout, dispersion, average, scores)])
    )
    # What still grows at the longest window is taken to grow once more.
    beyond = dispersion[-1] * np.minimum(dispersion[-1] / dispersion[-2], GROWTH)
    return np.array([*lengths, lengths[-1] * GROWTH], float), np.vstack([dispersion, beyond])


def _residuals(layout: Layout, codes: Codes, hours: Integers, weights: Floats, shares: Floats, length: int) -> Floats:
    """Counts less their expected values, in windows spread evenly over the reference."""
    count = min(len(codes) // length, MOST_WINDOWS)
    rows = (np.linspace(0, len(codes) - length, count).astype(int)[:, None] + np.arange(length)).ravel()
    windows = np.repeat(np.arange(count), length)
    by_hour = np.bincount(windows * len(shares) + hours[rows], weights[rows], count * len(shares))
    return layout.count(codes[rows], weights[rows], windows, count) - by_hour.reshape(count, -1) @ shares


def _believed(ratios: Floats, freedom: Floats, layout: Layout) -> Floats | None:
    """Ratios that are more than chance, raised for their own error. None if nothing proves that runs exist."""
    scatter = 2 / (9 * np.maximum(freedom, 1))  # Wilson and Hilferty: the cube root of a variance ratio is near normal
    excess = (np.cbrt(ratios) - 1 + scatter) / np.sqrt(scatter) * (ratios >= LEAST_DISPERSION)
    families = zip(np.split(excess, [layout.bins], axis=1), FALSE_PROOFS, strict=True)
    if not any(family.max() > -NormalDist().inv_cdf(chance / family.size) for family, chance in families):
        return None
    # As with Student's t: a variance that few windows measured makes far tails likelier than it says.
    doubt = np.minimum(STUDENT_TAIL / freedom, MOST_DOUBT)
    raised = 1 + np.maximum(ratios * (1 + 3 * np.sqrt(scatter)) - 1, 0) * np.expm1(doubt) / doubt
    believed = np.where(excess > HINT, raised, 1)
    # Where most channels wander, one that seems not to has probably been lucky.
    locations = np.where(layout.ordered, believed[:, layout.kinds == LOCATION], believed[:, layout.kinds == MIX])
    is_score = np.isin(layout.kinds, [LOCATION, SPREAD])
    is_main = np.where(layout.ordered[layout.channels], is_score, layout.kinds == SHARE)
    possible = ratios * (1 + np.sqrt(scatter) * UNLUCKY) ** 3
    usual = np.median(locations, axis=1, keepdims=True)
    np.maximum(believed, np.minimum(possible, usual) * is_main, out=believed)
    return believed


def _spread_to_bins(layout: Layout, dispersion: Floats, shares: Floats, scores: Floats) -> Floats:
    """A bin has too few rows to show all of its own runs, so it shares in those of its channel."""
    *of_scores, pooled = np.split(dispersion[:, layout.bins :], MIX, axis=1)
    by_bin = np.array(of_scores)[..., layout.owners]
    correlations = np.minimum(shares * scores**2 / (1 - shares), 1)  # squared, of each bin with each score
    is_beyond = (layout.codes >= UNSEEN) & (layout.codes < FIRST_PLAIN)
    implied = np.where(is_beyond, by_bin.max(axis=0), 1 + ((by_bin - 1) * correlations[:, None]).sum(axis=0))
    raised = np.maximum(dispersion, pooled[:, layout.channels])
    raised[:, : layout.bins] = np.maximum(raised[:, : layout.bins], implied)
    raised[:, layout.gaps] = dispersion[:, layout.gaps]
    return raised
