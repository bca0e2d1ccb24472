"""A small ReLU network as plain arrays, so that running it needs numpy alone."""

import msgspec
import numpy as np

from filters.arrays import Floats


class Network(msgspec.Struct):
    weights: list[Floats]
    biases: list[Floats]

    def activations(self, features: Floats) -> list[Floats]:
        """The input and every layer's output. The last holds log odds."""
        layers = [features]
        for depth, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            layer = layers[-1] @ weights
            layer += biases
            if depth < len(self.weights):
                np.maximum(layer, np.zeros_like(biases), out=layer)  # twice as fast as with a scalar
            layers.append(layer)
        return layers

    def log_odds(self, features: Floats) -> Floats:
        return self.activations(features)[-1]
