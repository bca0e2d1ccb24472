"""Trains the network to tell real records from ones in which a field was swapped in from another record.

This is noise-contrastive estimation (Gutmann and Hyvärinen, 2010). The best answer for a field is
log p(value) - log p(value | the other fields), so a value that is merely rare is not surprising.
"""

from itertools import pairwise

import numpy as np

from filters.arrays import Floats
from filters.table.encoding import FEATURES, Encoder, Levels
from filters.table.network import Network

HIDDEN = (96, 48)
BATCH = 256
LEARNING_RATE = 0.01


def train(encoder: Encoder, levels: Levels, steps: int, random: np.random.Generator) -> Network:
    fields = levels.shape[1]
    shapes = list(pairwise((fields * FEATURES, *HIDDEN, fields)))
    network = Network(
        [random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in shapes],
        [np.zeros(shape[1], np.float32) for shape in shapes],
    )
    parameters = network.weights + network.biases
    means, squares = ([np.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    rows = np.arange(BATCH)
    for step in range(1, steps + 1):
        batch = levels[random.integers(len(levels), size=BATCH)]
        swapped = random.integers(fields, size=BATCH // 2)
        batch[rows[: BATCH // 2], swapped] = levels[random.integers(len(levels), size=BATCH // 2), swapped]
        layers = network.activations(encoder.features(batch))
        chances = 0.5 + 0.5 * np.tanh(layers[-1] / 2)
        error: Floats = chances / fields
        error[: BATCH // 2] = 0
        error[rows[: BATCH // 2], swapped] = chances[rows[: BATCH // 2], swapped] - 1
        weight_gradients, bias_gradients = [], []
        for layer, weights in zip(layers[-2::-1], network.weights[::-1], strict=True):
            weight_gradients.insert(0, layer.T @ error)
            bias_gradients.insert(0, error.sum(axis=0))
            error = (error @ weights.T) * (layer > 0)
        rate = LEARNING_RATE * (1 - step / steps) * (1 - 0.99**step) ** 0.5
        for parameter, gradient, mean, square in zip(
            parameters, weight_gradients + bias_gradients, means, squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-6)
    return network
