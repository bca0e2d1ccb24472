"""Verdicts as a data frame."""

from typing import Any

import msgspec
import numpy as np
import polars as pl

from filters.verdicts import Reason, Verdicts

_SCHEMA = pl.Schema({"row": pl.Int64} | dict.fromkeys(Reason.__struct_fields__, pl.String))


def as_polars(verdicts: Verdicts) -> pl.DataFrame:
    reasons, warnings = (_lists(by_row, verdicts.size) for by_row in (verdicts.reasons, verdicts.warnings))
    return pl.DataFrame({"fit": verdicts.fit, "novelty": verdicts.novelty, "reasons": reasons, "warnings": warnings})


def as_pandas(verdicts: Verdicts, like: Any) -> Any:
    """With the index of the frame that was checked, whose class spares an import of pandas."""
    columns: dict[str, Any] = {"fit": verdicts.fit, "novelty": verdicts.novelty}
    for name, by_row in (("reasons", verdicts.reasons), ("warnings", verdicts.warnings)):
        plain = msgspec.to_builtins(by_row)
        columns[name] = [plain.get(row, []) for row in range(verdicts.size)]
    return type(like)(columns, index=like.index)


def _lists(by_row: dict[int, list[Reason]], size: int) -> pl.Series:
    """By way of a flat table, as polars is slow to read lists of objects."""
    flat = [(row, *msgspec.structs.astuple(reason)) for row, reasons in by_row.items() for reason in reasons]
    grouped = pl.DataFrame(flat, _SCHEMA, orient="row").group_by("row").agg(reasons=pl.struct(pl.exclude("row")))
    places = np.full(size, grouped.height)
    places[grouped["row"].to_numpy()] = np.arange(grouped.height)
    return grouped["reasons"].append(pl.Series([[]], dtype=grouped["reasons"].dtype)).gather(places)
