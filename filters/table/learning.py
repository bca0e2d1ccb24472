"""Learns the table filter from the reference."""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from filters.arrays import Floats, Mask
from filters.assumptions import Assumptions
from filters.records import Records
from filters.table.encoding import FEATURES, Encoder, Levels
from filters.table.filter import threshold
from filters.table.levels import learn_levels
from filters.table.model import FOLDS, Group, Meter, TableModel, folds_of, hash_levels
from filters.table.neighbourhoods import learn_neighbourhoods
from filters.table.network import Network
from filters.table.pairs import learn_pairs
from filters.table.training import train

FEWEST_ROWS = 100
MOST_SCORES = 20_000
GROUP_SIZE = 24  # fields; more are divided, so that the cost is linear in their number
STEPS = 1_200
FEWEST_STEPS = 500
STEPS_FOR_ALL_GROUPS = 2_400
# A record so common is no one's to hold out: a network that had never seen it would take it for a fault.
COMMON_SHARE, COMMON_COUNT = 0.001, 8
TRIAL_ROWS = 3_000
FIELDS_TRIED = 10
COMPARED_FEATURES = 3
RELATED_DEVIATIONS = 4  # the evidence, and
RELATED_LEAD = 0.1  # the least lead of swaps that surprise more than the real value over those that surprise less


class LearnedTable(NamedTuple):
    model: TableModel
    caught: dict[str, float]  # for the most closely related fields, the share of swapped values that the filter flags


def learn_table(reference: Records, assumptions: Assumptions) -> LearnedTable | None:
    fields = learn_levels(reference, assumptions)
    if not fields:
        return None
    encoder, random = Encoder(fields), np.random.default_rng(0)
    levels = encoder.levels(reference)
    trial = levels[random.permutation(len(levels))[:TRIAL_ROWS]]
    divisions = _divide(encoder, trial) if len(levels) >= FEWEST_ROWS and len(fields) > 1 else []
    folds, common = folds_of(levels), _common(levels)
    training = [common | (folds != fold) for fold in range(FOLDS)]
    steps = max(FEWEST_STEPS, min(STEPS, len(levels), STEPS_FOR_ALL_GROUPS // max(len(divisions), 1)))
    groups = []
    for inputs in divisions:
        own = Encoder([fields[place] for place in inputs])
        networks = [train(own, levels[rows][:, inputs], steps, random) for rows in training]
        group = _keep_related(Group(inputs, inputs, networks), own, trial, random)
        groups.append(replace(group, pairs=learn_pairs(levels, group.judged, training)))
    centres, traits = learn_neighbourhoods(encoder, levels, random)
    model = TableModel(fields, [group for group in groups if group.judged], centres, traits, np.zeros(0))
    meter = Meter(model)
    model.scores = np.sort(meter.measure(levels[random.permutation(len(levels))[:MOST_SCORES]]).score)
    return LearnedTable(model, _caught(meter, trial, threshold(model.scores, assumptions.combinations.share), random))


def _common(levels: Levels) -> Mask:
    _, places, counts = np.unique(hash_levels(levels), return_inverse=True, return_counts=True)
    return counts[places] >= max(COMMON_COUNT, COMMON_SHARE * len(levels))


def _divide(encoder: Encoder, levels: Levels) -> list[list[int]]:
    """Groups of fields, with those that are correlated kept together."""
    count = len(encoder.fields)
    if count <= GROUP_SIZE:
        return [list(range(count))]
    features = encoder.features(levels).reshape(len(levels), count, FEATURES)[:, :, :COMPARED_FEATURES]
    features = (features - features.mean(axis=0)).reshape(len(levels), -1)
    features /= np.linalg.norm(features, axis=0) + np.finfo(np.float32).eps
    correlations = np.abs(features.T @ features).reshape(count, COMPARED_FEATURES, count, COMPARED_FEATURES)
    distances = (1 - correlations.max(axis=(1, 3))).clip(0)
    order = leaves_list(linkage(squareform(distances, checks=False), "average"))
    gaps = distances[order[:-1], order[1:]]
    groups, start = [], 0
    while count - start > GROUP_SIZE:
        earliest = start + math.ceil(GROUP_SIZE * 2 / 3)
        end = earliest + int(gaps[earliest - 1 : start + GROUP_SIZE].argmax())  # cut where neighbours differ most
        groups.append(sorted(order[start:end].tolist()))
        start = end
    return [*groups, sorted(order[start:].tolist())]


def _swapped(levels: Levels, place: int, random: np.random.Generator) -> Levels:
    swapped = levels.copy()
    swapped[:, place] = random.permutation(levels[:, place])
    return swapped


def _keep_related(group: Group, encoder: Encoder, trial: Levels, random: np.random.Generator) -> Group:
    """Drop the outputs that do no better than chance on held-out records: they would blame fields at random."""
    parts = [trial[folds_of(trial) == fold][:, group.inputs] for fold in range(FOLDS)]

    def surprise(parts: list[Levels]) -> Floats:
        return np.vstack(
            [net.log_odds(encoder.features(part)) for net, part in zip(group.networks, parts, strict=True)]
        )

    real, kept = surprise(parts), []
    for place in range(len(group.inputs)):
        signs = np.sign(surprise([_swapped(part, place, random) for part in parts])[:, place] - real[:, place])
        changed = np.count_nonzero(signs)
        if signs.sum() > max(RELATED_DEVIATIONS * math.sqrt(changed), RELATED_LEAD * changed):
            kept.append(place)
    networks = [
        Network([*network.weights[:-1], network.weights[-1][:, kept]], [*network.biases[:-1], network.biases[-1][kept]])
        for network in group.networks
    ]
    return Group(group.inputs, [group.inputs[place] for place in kept], networks)


def _caught(meter: Meter, trial: Levels, limit: float, random: np.random.Generator) -> dict[str, float]:
    caught = {}
    strongest = np.argsort(meter.measure(trial).surprise.mean(axis=1))[:FIELDS_TRIED]
    for place in np.take(meter.judged, strongest).astype(int).tolist():
        swapped = _swapped(trial, place, random)
        changed = swapped[swapped[:, place] != trial[:, place]]
        flagged = np.count_nonzero(meter.measure(changed).score > limit)
        caught[meter.encoder.fields[place].name] = int(flagged) / max(len(changed), 1)
    return caught
