"""Divides the reference into neighbourhoods of similar records, and says what sets each apart."""

import numpy as np

from filters.arrays import Floats
from filters.table.encoding import FEATURES, FIRST_VALUE, Encoder, Levels, NumberLevels, WordLevels
from filters.table.model import Trait

MOST_NEIGHBOURHOODS = 48
ROWS_FOR_EACH = 100
# Few rounds of k-means on a part of the rows: centres fitted closely would give the reference's own rows other
# shares than fresh ones get, which reads as drift.
FITTED_SHARE = 0.25
MOST_FITTED = 4_000
ROUNDS = 3
SMALLEST_SIZE = 0.2  # of the average
TRAITS = 3
HIGH_SCORE = 0.5  # standard deviations


def learn_neighbourhoods(
    encoder: Encoder, levels: Levels, random: np.random.Generator
) -> tuple[Floats, list[list[Trait]]]:
    sample = levels[random.choice(len(levels), min(MOST_FITTED, int(FITTED_SHARE * len(levels)) + 1), replace=False)]
    features = encoder.features(sample)
    count = int(np.clip(len(levels) // ROWS_FOR_EACH, 1, MOST_NEIGHBOURHOODS))
    centres = encoder.features(random.permutation(np.unique(sample, axis=0))[:count])
    fewest = SMALLEST_SIZE * len(sample) / len(centres)
    for _ in range(ROUNDS):
        nearest = (features @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        members = [nearest == number for number in np.flatnonzero(np.bincount(nearest) >= fewest)]
        centres = np.array([features[rows].mean(axis=0) for rows in members])
    offsets = (centres - features.mean(axis=0)).reshape(len(centres), -1, FEATURES)
    traits = [
        [
            _trait(encoder.fields[place], sample[rows, place], offset[place])
            for place in np.argsort(-(offset**2).sum(axis=1))[:TRAITS]
        ]
        for rows, offset in zip(members, offsets, strict=True)
    ]
    return centres, traits


def _trait(field: NumberLevels | WordLevels, levels: Levels, offset: Floats) -> Trait:
    commonest = int(np.bincount(levels).argmax()) - FIRST_VALUE
    if commonest < 0 and np.mean(levels < FIRST_VALUE) > 0.5:
        return Trait(field.name, f"no {field.name}")
    if isinstance(field, WordLevels):
        listed = 0 <= commonest < len(field.words)
        return Trait(field.name, f"{field.name} {field.words[commonest]}" if listed else f"rare {field.name}")
    height = "high" if offset[0] > HIGH_SCORE else "low" if offset[0] < -HIGH_SCORE else "middling"
    return Trait(field.name, f"{height} {field.name}")
