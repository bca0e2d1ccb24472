"""What a baseline keeps about one image field: numbers from which no page could be read."""

import msgspec
import numpy as np

from filters.arrays import Floats

NEIGHBOURS = 3
LEAST_DISTANCE = 0.1  # in typical distances from the centre; keeps the logarithm finite


class Scale(msgspec.Struct):
    """Of the held-out reference's remoteness."""

    mean: float
    spread: float
    limit: float  # in spreads above the mean


class ImageModel(msgspec.Struct):
    centre: np.ndarray
    units: np.ndarray  # by feature, chosen so that the examples lie about 1 from the centre
    examples: np.ndarray  # points of distinct images of the reference and the ground truth
    scale: Scale | None = None  # None where the reference had too few images to set a limit by

    def point(self, features: Floats) -> Floats:
        point: Floats = (features - self.centre) / self.units
        return point

    def remoteness(self, point: Floats, skip_nearest: bool = False) -> float:
        """How far the nearest examples are, on a log scale. An example's nearest is itself."""
        distances = np.sort(np.linalg.norm(self.examples - point, axis=1))[skip_nearest:][:NEIGHBOURS]
        return float(np.log(distances.mean() + LEAST_DISTANCE))
