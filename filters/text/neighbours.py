"""How well a text's nearest training examples account for it.

A Gaussian process is fitted to the neighbours alone (Gramacy and Apley, "Local Gaussian process approximation for large
computer experiments"). Its variance is high where the text lies outside what they span, even if one of them is close.
Nothing is trained beforehand, so holding a text out only takes skipping it.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from filters.arrays import Floats, Integers

NEIGHBOURS = 32
SHARPNESS = 2.0  # of the kernel, exp(SHARPNESS * (cosine - 1))
NOISE = 0.1
CACHED_TEXTS = 20_000
CHUNK = 128  # texts compared at once
NOBODY = -1

# Points are rounded to whole numbers, this far from the origin. Their products are then exact in 32-bit floats,
# whatever the order of summing, so a text gets the same result in every batch.
RADIUS = 127


def placing(encode: Callable[[str], Floats]) -> Callable[[str], Integers]:
    """Gives each text its point, and remembers the latest."""

    @lru_cache(CACHED_TEXTS)
    def place(text: str) -> Integers:
        point = encode(text)
        rounded: Integers = np.rint(point * (RADIUS / np.linalg.norm(point))).astype(np.int8)
        return rounded

    return place


class Neighbourhoods(NamedTuple):
    """One row a text."""

    examples: Integers  # the nearest first
    weights: Floats  # each neighbour's part in accounting for the text
    likeliest: Integers  # the class with the most weight
    support: Floats  # that class's weight
    unexplained: Floats  # by all of the neighbours, from 0 to 1
    unexplained_by_class: Floats  # by those of the likeliest class


class Index:
    def __init__(self, points: Integers, classes: Integers) -> None:
        self._points, self._classes = points.astype(np.float32), classes

    def search(self, points: Integers, skipped: Integers) -> Neighbourhoods:
        """`skipped` holds, for each point, an example to leave out, or NOBODY."""
        starts = range(0, max(len(points), 1), CHUNK)
        parts = [self._search(points[start : start + CHUNK], skipped[start : start + CHUNK]) for start in starts]
        return Neighbourhoods(*map(np.concatenate, zip(*parts, strict=True)))

    def _search(self, points: Integers, skipped: Integers) -> Neighbourhoods:
        products = points.astype(np.float32) @ self._points.T
        skipping = np.flatnonzero(skipped != NOBODY)
        products[skipping, skipped[skipping]] = -np.inf
        count = min(NEIGHBOURS, len(self._points) - 1) or 1
        nearest = np.argpartition(products, -count, axis=1)[:, -count:]
        nearest = np.take_along_axis(nearest, np.argsort(-np.take_along_axis(products, nearest, 1), stable=True), 1)

        around, classes = self._points[nearest], self._classes[nearest]
        to_text, among = _kernel(np.take_along_axis(products, nearest, 1)), _kernel(around @ around.mT)
        weights = _regress(among, to_text)
        same_class = classes[:, :, None] == classes[:, None, :]
        votes = (same_class * weights[:, None, :]).sum(axis=2)
        likeliest = np.take_along_axis(classes, votes.argmax(axis=1, keepdims=True), 1)
        to_class = to_text * (classes == likeliest)
        return Neighbourhoods(
            examples=nearest,
            weights=weights,
            likeliest=likeliest[:, 0],
            support=votes.max(axis=1),
            unexplained=1 - (weights * to_text).sum(axis=1),
            unexplained_by_class=1 - (_regress(among * same_class, to_class) * to_class).sum(axis=1),
        )


def _kernel(products: Floats) -> Floats:
    likeness: Floats = np.exp(SHARPNESS * (products.astype(float) / RADIUS**2 - 1))
    return likeness


def _regress(among: Floats, to_text: Floats) -> Floats:
    return np.linalg.solve(among + NOISE * np.eye(to_text.shape[1]), to_text[..., None])[..., 0]
