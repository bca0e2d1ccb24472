"""Daily and weekly rhythms: each bin's share by the hour of the week, as a smooth log-linear curve."""

from typing import NamedTuple

import numpy as np

from filters.arrays import Floats, Integers
from monitor.drift.bins import Codes
from monitor.drift.layout import Layout, mix_evidence

HOUR, DAY, HOURS = 3_600, 86_400, 168
NO_HOUR = HOURS  # the slot of records with no time
FIRST_MONDAY = 4 * DAY
DAYS_FOR_DAILY, DAYS_FOR_WEEKLY = 1.9, 6.5
HARMONICS = 6
STRAY_SHARE = 0.005

EVIDENCE = 6  # in nats, beyond what the number of statistics explains
LEAST_SWING = 0.02  # in standard deviations
AGREEMENT = 4  # the power that odd and even days share, over that in which they differ
FEWEST_ROWS = 30  # in a bin that may speak for a rhythm
COVERED_TRAFFIC = 0.95
RIDGE = 10  # over the bin's rows, so that rare bins stay flat
NEWTON_STEPS, LONGEST_STEP, CONVERGED = 25, 1.5, 0.01


class Rhythm(NamedTuple):
    shares: Floats  # [hour of the week, bin]
    periods: list[str]  # "daily", "weekly"
    leverage: float  # how many times less well the shares are known at a poorly covered hour than without a rhythm


def hours_of(times: Floats) -> Integers:
    return ((times - FIRST_MONDAY) / HOUR).astype(np.int64) % HOURS


def span_of(times: Floats) -> float:
    """The seconds that these times cover, but for a few strays."""
    return float(np.ptp(np.quantile(times, [STRAY_SHARE, 1 - STRAY_SHARE]))) / (1 - 2 * STRAY_SHARE)


def learn_rhythm(layout: Layout, codes: Codes, times: Floats, weights: Floats, shares: Floats) -> Rhythm | None:
    """Adds each candidate curve that some statistic follows, on odd and even days alike.

    All channels get the same curves: a rhythm too faint to prove in one of them would still add up to a false alarm.
    """
    candidates = _candidates(span_of(times) / DAY)
    if not candidates:
        return None
    groups = (times // DAY % 2).astype(int) * HOURS + hours_of(times)
    counts = layout.count(codes, weights, groups, 2 * HOURS).reshape(2, HOURS, -1)
    rows = np.bincount(groups, weights, 2 * HOURS).reshape(2, HOURS)
    scores = layout.score(shares)
    spreads = np.sqrt(layout.variances(shares, scores))
    telling = spreads**2 * rows.sum() >= FEWEST_ROWS
    basis, fitted, periods = np.ones((HOURS, 1)), np.tile(shares, (HOURS, 1)), []
    for period, curves in candidates:
        residuals = (layout.sums(counts - rows[..., None] * fitted, scores) / spreads)[..., telling]
        if _follows(residuals, rows.sum(axis=0), basis, curves):
            basis = np.hstack([basis, curves])
            fitted = layout.normalise(_fit(basis, counts.sum(axis=0), rows.sum(axis=0), shares))
            periods.append(period)
    if not periods:
        return None
    traffic = rows.sum(axis=0) / rows.sum()
    leverages = (basis @ np.linalg.pinv(basis.T * traffic @ basis) * basis).sum(axis=1)
    leverage = np.quantile(leverages, COVERED_TRAFFIC, weights=traffic, method="inverted_cdf")
    return Rhythm(fitted, sorted(set(periods)), float(leverage))


def _candidates(days: float) -> list[tuple[str, Floats]]:
    hours = np.arange(HOURS)[:, None]
    angles = [2 * np.pi * harmonic * hours / 24 for harmonic in range(1, HARMONICS + 1)]
    waves = [np.hstack([np.sin(angle), np.cos(angle)]) for angle in angles]
    weekend, weekdays = (hours // 24 >= 5).astype(float), (hours // 24 == [1, 2, 3, 4, 6]).astype(float)
    daily = [("daily", wave) for wave in waves] if days >= DAYS_FOR_DAILY else []
    if days < DAYS_FOR_WEEKLY:
        return daily
    weekly = [("weekly", curves) for curves in (weekend, weekdays, *(weekend * wave for wave in waves[:3]))]
    return [daily[0], weekly[0], *daily[1:], *weekly[1:]]


def _follows(residuals: Floats, rows: Floats, basis: Floats, curves: Floats) -> bool:
    """A score test of the part of `curves` that `basis` lacks. Residuals are [odd or even, hour, statistic]."""
    root = np.sqrt(rows)[:, None]
    fresh = curves * root - basis * root @ np.linalg.lstsq(basis * root, curves * root)[0]
    directions, lengths, _ = np.linalg.svd(fresh, full_matrices=False)
    directions = directions[:, lengths > 1]
    if not directions.size or not residuals.size:
        return False
    odd, even = (directions / np.where(root > 0, root, 1)).T @ residuals
    shared, differing = ((odd + even) ** 2).sum(axis=0), ((odd - even) ** 2).sum(axis=0)
    proven = mix_evidence(shared, directions.shape[1]) > EVIDENCE + np.log(len(shared))
    proven &= shared > LEAST_SWING**2 * rows.sum()
    return bool(shared[proven].sum() > AGREEMENT * differing[proven].sum())


def _fit(basis: Floats, counts: Floats, rows: Floats, shares: Floats) -> Floats:
    """A Poisson regression for every bin at once, by Newton's method."""
    terms = basis.shape[1]
    products = (basis[:, :, None] * basis[:, None, :]).reshape(HOURS, -1)
    ridge = RIDGE / (shares * rows.sum())[:, None] * np.append(1 / RIDGE, np.ones(terms - 1))
    slopes = np.zeros((len(shares), terms))
    for _ in range(NEWTON_STEPS):
        means = rows * shares[:, None] * np.exp(slopes @ basis.T)
        curvature = (means @ products).reshape(-1, terms, terms) + ridge[:, :, None] * np.eye(terms)
        steps = np.linalg.solve(curvature, ((counts.T - means) @ basis - ridge * slopes)[..., None])[..., 0]
        lengths = np.abs(steps @ basis.T).max(axis=1, keepdims=True)
        slopes += steps / np.maximum(1, lengths / LONGEST_STEP)
        if lengths.max() < CONVERGED:
            break
    return shares * np.exp(basis @ slopes.T)
