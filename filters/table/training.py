"""Trains a network to tell real records from ones in which a field was swapped in from another record.

This is noise-contrastive estimation with one output a field. The best answer is close to
log p(value) - log p(value | the other fields), so a value that is merely rare is not surprising.
"""

from itertools import pairwise

import numpy as np
from scipy.special import expit

from filters.arrays import Floats
from filters.table.encoding import FEATURES, UNKNOWN, Encoder, Levels
from filters.table.network import Network

HIDDEN = (64, 48)
SWAPPED, REAL = 192, 64  # records in a step
REAL_WEIGHT = 8  # to flag a real record is the dearer mistake
BYSTANDER_WEIGHT = 0.15  # of the other fields in a swapped record: more blames better, and less finds more
HIDDEN_SHARE = 0.01  # of values, which are made unknown so that the network learns to do without them
LEARNING_RATE = 0.012
MEAN_DECAY, SQUARE_DECAY, SMALLEST_SCALE = 0.9, 0.99, 1e-6  # Adam's


def train(encoder: Encoder, levels: Levels, steps: int, random: np.random.Generator) -> Network:
    fields = levels.shape[1]
    shapes = list(pairwise((fields * FEATURES, *HIDDEN, fields)))
    network = Network(
        [random.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32) for inputs, outputs in shapes],
        [np.zeros(outputs, np.float32) for _, outputs in shapes],
    )
    parameters = network.weights + network.biases
    means, squares = ([np.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    for step in range(1, steps + 1):
        batch, targets, importance = _examples(levels, random)
        layers = network.activations(encoder.features(batch))
        gradients = _gradients(network, layers, (expit(layers[-1]) - targets) * importance)
        rate = LEARNING_RATE * (1 - step / steps) * (1 - SQUARE_DECAY**step) ** 0.5
        for parameter, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
            mean += (1 - MEAN_DECAY) * (gradient - mean)
            square += (1 - SQUARE_DECAY) * (gradient * gradient - square)
            parameter -= rate * mean / (np.sqrt(square) + SMALLEST_SCALE)
    network.biases[-1] += np.float32(np.log(REAL_WEIGHT))  # back to even odds
    return network


def _examples(levels: Levels, random: np.random.Generator) -> tuple[Levels, Floats, Floats]:
    """Swapped records and then real ones, with the right outputs and how much each counts."""
    rows, fields = levels.shape
    batch = levels[random.integers(rows, size=SWAPPED + REAL)]
    cells = np.arange(SWAPPED), random.integers(fields, size=SWAPPED)
    strangers = levels[random.integers(rows, size=SWAPPED), cells[1]]
    changed = strangers != batch[cells]  # to swap a value for itself teaches only noise
    targets, importance = np.zeros((2, *batch.shape), np.float32)
    importance[:SWAPPED] = BYSTANDER_WEIGHT * changed[:, None]
    importance[SWAPPED:] = REAL_WEIGHT * SWAPPED / fields / REAL
    batch[cells], targets[cells], importance[cells] = strangers, 1, changed
    hidden = random.integers(batch.size, size=int(HIDDEN_SHARE * batch.size))
    batch.flat[hidden], importance.flat[hidden] = UNKNOWN, 0
    return batch, targets, importance


def _gradients(network: Network, layers: list[Floats], error: Floats) -> list[Floats]:
    """Of the weights and then the biases, by back-propagation."""
    errors = [error]
    for layer, weights in zip(layers[-2:0:-1], network.weights[:0:-1], strict=True):
        errors.insert(0, (errors[0] @ weights.T) * (layer > 0))
    return [layer.T @ error for layer, error in zip(layers, errors, strict=False)] + [
        error.sum(axis=0) for error in errors
    ]
