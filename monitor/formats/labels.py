"""Labels in messages and in tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from filters.arrays import Integers
from filters.records import Records
from filters.settings import Columns
from monitor.formats.decoded import Decoded
from monitor.formats.label_shapes import EXPORTED_ID

ORIGINS = ("given", "complaint", "harvest", "ruling")
SAMPLED_ORIGINS = ("given", "ruling")
NO_LABEL = "there is no label"


@dataclass(frozen=True)
class Labels:
    rows: pl.DataFrame  # id, labeller, label and origin, as text; a null label is a skipped record
    faults: dict[int, str]  # why each of the other rows is no label
    message: Sequence[int] | Integers = ()  # which message each row came from, the faulty ones included


def label_columns(roles: Columns) -> list[str]:
    return list(dict.fromkeys(name for names in _names(roles).values() for name in names if name))


def read_labels(decoded: Decoded, roles: Columns) -> Labels:
    text = {part: _first_given(decoded.records, names).alias(part) for part, names in _names(roles).items()}
    skipped = text["skipped"].is_in(["true", "1"]).fill_null(False)
    rows = pl.DataFrame(
        [
            text["id"],
            text["labeller"].fill_null(""),
            text["label"].set(skipped, None),
            text["origin"].fill_null(ORIGINS[0]),
        ]
    )
    checks = {
        f"label_origin must be one of {', '.join(ORIGINS)}": ~rows["origin"].is_in(ORIGINS),
        NO_LABEL: rows["label"].is_null() & ~skipped,
        "there is no id": rows["id"].is_null(),
    }
    faults = {row: fault for fault, broken in checks.items() for row in broken.arg_true().to_list()} | decoded.faults
    sound = rows.filter(~pl.int_range(pl.len()).is_in(list(faults))) if faults else rows
    return Labels(sound, faults, decoded.message)


def as_label_text(texts: pl.Series) -> pl.Series:
    """An empty cell is no value, and PostgreSQL's text cannot hold the null character."""
    return texts.set(texts == "", None).str.replace_all("\0", "\N{REPLACEMENT CHARACTER}", literal=True)


def _names(roles: Columns) -> dict[str, tuple[str | None, ...]]:
    """The names that each part of a label may go by: its own, the reference's and Label Studio's."""
    return {
        "id": (EXPORTED_ID, roles.id, "id"),
        "label": ("label", roles.label),
        "labeller": ("labeller", "annotator"),
        "origin": ("label_origin",),
        "skipped": ("skipped",),
    }


def _first_given(records: Records, names: tuple[str | None, ...]) -> pl.Series:
    texts = pl.Series(dtype=pl.String).clear(len(records))
    for name in dict.fromkeys(names):
        if name and name in records.columns and records.has_any(name):
            texts = texts.zip_with(texts.is_not_null(), as_label_text(pl.Series(records.texts(name), dtype=pl.String)))
    return texts
