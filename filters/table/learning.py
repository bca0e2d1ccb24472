"""Learns the table filter from the reference."""

import numpy as np

from filters.assumptions import Assumptions
from filters.records import Records
from filters.table.encoding import Encoder, NumberLevels, WordLevels
from filters.table.filter import FOLDS, TableFilter, TableModel, folds_of
from filters.table.levels import number_levels, word_levels
from filters.table.training import train


def learn_table(reference: Records, assumptions: Assumptions) -> TableModel | None:
    fields: list[NumberLevels | WordLevels] = [number_levels(reference, name) for name in assumptions.numeric]
    fields += [word_levels(reference, name) for name in assumptions.categorical]
    if not fields:
        return None
    encoder, random = Encoder(fields), np.random.default_rng(0)
    levels = encoder.levels(reference)
    folds = folds_of(levels)
    parts = [levels[folds != fold] if (folds != fold).any() else levels for fold in range(FOLDS)]
    centres = np.unique(encoder.features(levels[random.integers(len(levels), size=32)]), axis=0)
    model = TableModel(fields, [train(encoder, part, 1000, random) for part in parts], centres, np.zeros(0))
    model.held_out = np.sort(TableFilter(model, assumptions).measure(reference)[1])
    return model
