"""Labels in messages and in tables."""

from dataclasses import dataclass

import polars as pl

from filters.records import Records
from filters.settings import Columns
from monitor.formats.decoded import Decoded

ORIGINS = ("given", "complaint", "harvest", "ruling")
NO_LABEL = "there is no label"


@dataclass(frozen=True)
class Labels:
    rows: pl.DataFrame  # id, labeller, label and origin, as text; a null label is a skipped record
    faults: dict[int, str]  # why each of the other rows is no label


def label_columns(roles: Columns) -> list[str]:
    """A label's id and value may also go by the names that they have in the reference."""
    return list(dict.fromkeys(filter(None, ["id", "label", "labeller", "origin", "skipped", roles.id, roles.label])))


def read_labels(decoded: Decoded, roles: Columns) -> Labels:
    def text(name: str, alias: str | None = None) -> pl.Series:
        return _text(decoded.records, alias if alias and decoded.records.has_any(alias) else name).alias(name)

    skipped = text("skipped").is_in(["true", "1"]).fill_null(False)
    rows = pl.DataFrame(
        [
            text("id", roles.id),
            text("labeller").fill_null(""),
            text("label", None if decoded.records.has_any("label") else roles.label).set(skipped, None),
            text("origin").fill_null(ORIGINS[0]),
        ]
    )
    checks = {
        f"the origin must be one of {', '.join(ORIGINS)}": ~rows["origin"].is_in(ORIGINS),
        NO_LABEL: rows["label"].is_null() & ~skipped,
        "there is no id": rows["id"].is_null(),
    }
    faults = {row: fault for fault, broken in checks.items() for row in broken.arg_true().to_list()} | decoded.faults
    return Labels(rows.filter(~pl.int_range(pl.len()).is_in(list(faults))) if faults else rows, faults)


def as_label_text(texts: pl.Series) -> pl.Series:
    """An empty cell is no value, and PostgreSQL's text cannot hold the null character."""
    return texts.set(texts == "", None).str.replace_all("\0", "\N{REPLACEMENT CHARACTER}", literal=True)


def _text(records: Records, name: str) -> pl.Series:
    if not records.has_any(name):
        return pl.Series(dtype=pl.String).clear(len(records))
    return as_label_text(pl.Series(records.texts(name), dtype=pl.String))
