"""Comparing an extracted text, or an object of fields, with the right one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from rapidfuzz.distance import Levenshtein

from filters.values import as_word
from monitor.accuracy.table import FIELD, Table

UNITS = ("character", "word", "field")
COUNTS = [f"{unit}s" for unit in UNITS] + [f"{unit}_edits" for unit in UNITS]
MOST_FIELDS = 40  # that are reported by name; all count toward field accuracy
LONGEST_ALIGNED = 20_000  # characters; aligning takes quadratic time, so longer texts are aligned piece by piece
DEEPEST = 8  # an object that is nested deeper is compared as text
ABSENT, RIGHT, WRONG = range(3)


def read_fields(document: str) -> dict[str, str]:
    """Each field's text with its spacing evened out. A plain text is one field with no name."""
    try:
        content = msgspec.json.decode(document, type=dict)
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        return dict(_leaves("", document, 0))
    return dict(_leaves("", content, 0))


def compare(predictions: Sequence[str | None], labels: Sequence[str | None]) -> Table:
    """For each unit, how many the label has and how many edits the prediction needs; and each field's fate."""
    sizes, edits = np.zeros((2, len(UNITS), len(labels)), np.float32)
    fates: Table = defaultdict(lambda: np.full(len(labels), ABSENT, np.uint8))
    loss = np.full(len(labels), np.nan)
    for row, (prediction, label) in enumerate(zip(predictions, labels, strict=True)):
        if prediction is None or label is None:
            continue
        found, right = read_fields(prediction), read_fields(label)
        loss[row] = found != right
        for name in right | found:
            ours, theirs = found.get(name, ""), right.get(name, "")
            sizes[:, row] += len(theirs), len(theirs.split()), bool(name)
            if ours != theirs:
                edits[:, row] += _distance(ours, theirs), _distance(ours.split(), theirs.split()), bool(name)
            if name and (FIELD + name in fates or len(fates) < MOST_FIELDS):
                fates[FIELD + name][row] = RIGHT if ours == theirs else WRONG
    return {"loss": loss, **dict(zip(COUNTS, [*sizes, *edits], strict=True)), **fates}


def _leaves(path: str, value: Any, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list) and depth < DEEPEST:
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{path}.{name}" if path else str(name), inner, depth + 1)
    elif text := " ".join((as_word(value) or "").split()):
        yield path, text


def _distance(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pieces = (slice(start, start + LONGEST_ALIGNED) for start in range(0, max(len(ours), len(theirs)), LONGEST_ALIGNED))
    return sum(Levenshtein.distance(ours[piece], theirs[piece]) for piece in pieces)
