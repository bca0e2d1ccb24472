"""Texts as points without a model: TF-IDF over words and their pieces, projected at random."""

from collections.abc import Callable
from functools import lru_cache
from hashlib import shake_128

import numpy as np

from filters.arrays import Floats
from filters.text.words import Vocabulary, split_words

DIMENSIONS = 384
PIECE = 4  # letters; pieces make "refund", "refunds" and "refudn" alike
LONGEST_WORD = 32
CACHED_WORDS = 20_000


def lexical_encoder(vocabulary: Vocabulary) -> Callable[[str], Floats]:
    @lru_cache(CACHED_WORDS)
    def weighted(word: str) -> Floats:
        return _direction(word) * np.float32(vocabulary.rarity(word))

    def encode(text: str) -> Floats:
        total: Floats = np.sum([weighted(word) for word in split_words(text) or [""]], axis=0)
        return total

    return encode


def _direction(word: str) -> Floats:
    """A hash gives each piece its coordinates, so that they are the same on every machine and need no storing."""
    marked = f"<{word[:LONGEST_WORD]}>"
    pieces = [marked, *(marked[start : start + PIECE] for start in range(len(marked) - PIECE + 1))]
    hashes = b"".join(shake_128(piece.encode()).digest(DIMENSIONS) for piece in pieces)
    direction: Floats = (np.frombuffer(hashes, np.int8).reshape(-1, DIMENSIONS) + np.float32(0.5)).sum(axis=0)
    return direction / np.linalg.norm(direction)
