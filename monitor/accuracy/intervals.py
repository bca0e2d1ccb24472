"""95% intervals for weighted samples."""

import math

import numpy as np

from filters.arrays import Floats, Mask
from monitor.accuracy.report import Estimate

Z = 1.959964


def wilson(share: float, count: float) -> Estimate:
    """Wilson's score interval, which is never a point."""
    share, pull = min(max(float(share), 0.0), 1.0), Z**2 / float(count)
    centre, margin = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return Estimate(share, min(max(low, 0.0), share), max(min(high, 1.0), share))


def effective_count(weights: Floats) -> float:
    """How many equally weighted rows would say as much (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def proportion(hits: Mask, weights: Floats, heaviest: float = 0.0) -> Estimate:
    """Where rows of weight `heaviest` could have been misses, the lower end allows for one that was not drawn."""
    found = float(weights @ hits)
    seen = wilson(found / weights.sum(), effective_count(weights))
    padded = np.append(weights, max(heaviest - weights.mean(), 0.0))
    return Estimate(seen.value, min(seen.low, wilson(found / padded.sum(), effective_count(padded)).low), seen.high)


def bounded(share: float, variance: float, count: float) -> Estimate:
    """A share of known variance. Where the sample shows no spread, `count` rows say how sure that is."""
    spread = share * (1 - share)
    return wilson(share, spread / variance if spread > 0 and variance > 0 else count)


def ratio(parts: Floats, wholes: Floats, weights: Floats) -> Estimate:
    """A share of units that come in clusters, like the characters of documents."""
    total = weights @ wholes
    share = float(weights @ parts / total)
    deviations = weights * (parts - share * wholes) / total
    count = effective_count(weights)
    return bounded(share, float(deviations @ deviations) * (_student(count) / Z) ** 2, count)


def mean(values: Floats, weights: Floats) -> Estimate:
    """Errors have long tails, so each end allows for one more row like the most extreme one on its side."""
    value, count = float(np.average(values, weights=weights)), effective_count(weights)
    deviations = weights * (values - value) / weights.sum()
    margin = _student(count) * math.sqrt(deviations @ deviations)
    return Estimate(value, value - margin + float(deviations.min()), value + margin + float(deviations.max()))


def size(values: Floats, weights: Floats) -> Estimate:
    """The mean of values that cannot be negative. Its interval is drawn on the log scale."""
    plain = mean(values, weights)
    if plain.value == 0:
        return plain
    low, high = (plain.value * math.exp(min(end / plain.value - 1, 10)) for end in (plain.low, plain.high))
    return Estimate(plain.value, low, high)


def root(square: Estimate) -> Estimate:
    return Estimate(*(math.sqrt(max(end, 0.0)) for end in (square.value, square.low, square.high)))


def _student(count: float) -> float:
    """Student's quantile by Fisher's expansion, times the correction of a variance that was divided by `count`."""
    freedom = max(count - 1, 1)
    quantile = Z + (Z**3 + Z) / (4 * freedom) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * freedom**2)
    return quantile * math.sqrt(count / freedom)
