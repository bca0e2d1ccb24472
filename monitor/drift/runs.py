"""Records that come in runs: how much more the reference varies over time than independent records would."""

import numpy as np

from filters.arrays import Floats, Integers
from monitor.drift.bins import FIRST_PLAIN, UNSEEN, Codes
from monitor.drift.layout import Layout

GROWTH = 4  # of each window length over the one before
FEWEST_WINDOWS, MOST_WINDOWS = 6, 512
FEWEST_ROWS = 5  # in a bin that is measured by itself
PROOF = 5.5  # standard errors at which one of thousands of statistics shows that there are runs
HINT = 1.5  # standard errors that suffice for the others after that
LEAST_DISPERSION = 1.2
PROOF_ROWS = 30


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
    variances = np.bincount(hours, minlength=len(shares)) @ layout.variances(shares, scores) / len(codes)
    ratios, freedom, rows = [], [], []
    for length in lengths[1:]:
        residuals = layout.sums(_residuals(layout, codes, hours, weights, shares, length), scores)
        ratio = residuals.var(axis=0, ddof=1) / (length * variances * np.mean(weights**2))
        informed = variances * length * len(residuals)
        measured = (informed >= FEWEST_ROWS).astype(float)
        pooled = layout.totals((ratio * measured)[: layout.bins])
        bins = np.maximum(layout.totals(measured[: layout.bins]), 1)
        ratios.append(np.append(ratio * measured, pooled / bins))
        freedom.append((len(residuals) - 1) * np.append(np.ones(len(ratio)), np.maximum(bins / 2, 1)))
        rows.append(np.append(informed, bins * FEWEST_ROWS))
    dispersion = _believed(np.array(ratios), np.array(freedom), np.array(rows))
    if dispersion is None:
        return independent
    dispersion = np.maximum.accumulate(np.vstack([independent[1], _spread_to_bins(layout, dispersion)]))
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


def _believed(ratios: Floats, freedom: Floats, rows: Floats) -> Floats | None:
    """Ratios that are more than chance, each raised by its standard error. None if nothing proves that runs exist."""
    scatter = 2 / (9 * freedom)  # Wilson and Hilferty: the cube root of a variance ratio is near normal
    excess = (np.cbrt(ratios) - 1 + scatter) / np.sqrt(scatter) * (ratios >= LEAST_DISPERSION)
    # Among few rows, one chance pair in a window is a large excess.
    if not ((excess > PROOF) & (ratios > 1 + PROOF_ROWS / np.maximum(rows, 1))).any():
        return None
    return np.where(excess > HINT, ratios * (1 + np.sqrt(2 / freedom)), 1)


def _spread_to_bins(layout: Layout, dispersion: Floats) -> Floats:
    """No statistic is steadier than its channel's bins on average, and what lies beyond them is as restless as any."""
    location, spread, pooled = np.split(dispersion[:, layout.bins :], 3, axis=1)
    raised = np.maximum(dispersion, pooled[:, layout.channels])
    beyond = np.flatnonzero((layout.codes >= UNSEEN) & (layout.codes < FIRST_PLAIN))
    raised[:, beyond] = np.maximum(raised[:, beyond], np.maximum(location, spread)[:, layout.owners[beyond]])
    faults = np.flatnonzero(layout.codes < UNSEEN)  # values go missing for reasons of their own
    raised[:, faults] = dispersion[:, faults]
    return raised
