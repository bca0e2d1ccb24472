"""What a baseline keeps about one text field. It holds no text but the classes' and topics' names."""

import msgspec
import numpy as np

from filters.text.embeddings import Pin
from filters.text.novelty import Scale
from filters.text.signs import Signs
from filters.text.words import Vocabulary


class Examples(msgspec.Struct):
    """The training texts that others are compared with, one row each."""

    hashes: np.ndarray
    points: np.ndarray
    classes: np.ndarray  # places in `class_names`
    class_names: list[str | None]
    topics: np.ndarray  # places in `topic_names`
    topic_names: list[str]
    directions: np.ndarray  # where each lies along the few directions in which the examples differ most


class TextModel(msgspec.Struct):
    pin: Pin | None  # None for the lexical method
    vocabulary: Vocabulary
    examples: Examples
    scale: Scale | None = None  # these two are None where the reference had too few texts to set limits by
    signs: Signs | None = None
