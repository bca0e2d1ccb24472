"""A version of the ground truth as a table for retraining, alone or after the user's own examples."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from filters.assumptions import FieldRules
from filters.errors import InputError
from filters.records import Records
from filters.rules.readability import require_numbers
from monitor.durations import iso
from monitor.formats.layout import Layout
from monitor.setup.roles import Provenance
from monitor.sources.tables import ReadOptions, read_source
from monitor.sources.tabular.csv_rows import CsvRows
from monitor.sources.tabular.opening import open_source
from monitor.store import examples
from monitor.store.examples import Example
from monitor.truth.labelling.bench import Bench
from monitor.truth.labelling.columns import columns_of, typed
from monitor.truth.labelling.grouping import input_keys
from monitor.truth.labelling.nesting import nested_like
from monitor.truth.labelling.review import review_all


class Merged(NamedTuple):
    frame: pl.DataFrame
    own: int  # the user's rows
    repeated: int  # examples that the user's rows have already
    conflicting: int  # the same, but with another label, which stays the user's


def closed_version(bench: Bench, number: int | None, who: str) -> tuple[int, list[Example]]:
    """The latest by default. It is closed before anybody gets it, so that it never changes afterwards."""
    review_all(bench)
    with bench.writing() as scope:
        known = [version.number for version in examples.versions(scope)]
        if not known:
            raise InputError("The ground truth has no version yet. Label records first: `driftgate harvest`.")
        if number is not None and number not in known:
            raise InputError(f"There is no version {number}. The versions are 1 to {known[-1]}.")
        examples.close_version(scope, number := number or known[-1], who)
    with bench.reading() as scope:
        return number, examples.of_version(scope, number)


def as_table(bench: Bench, chosen: Sequence[Example]) -> pl.DataFrame:
    """The inputs, the label, and where each example came from. The model's prediction is never among them."""
    labels = typed(_label_column(bench), [example.label for example in chosen])
    provenance: dict[Provenance, list[Any]] = {
        Provenance.VERSION: [example.entered_in for example in chosen],
        Provenance.SOURCE: [example.source for example in chosen],
        Provenance.OUTCOME: [example.outcome for example in chosen],
        Provenance.METHOD: [example.method for example in chosen],
        Provenance.LABELLER: [example.labeller for example in chosen],
        Provenance.LABELLED_AT: [iso(example.decided_at) for example in chosen],
        Provenance.RECORD: [example.id for example in chosen],
    }
    return pl.DataFrame(
        [
            *columns_of(bench.records(chosen), bench.inputs),
            labels.cast(pl.Float64) if bench.model.settings.task == "regression" else labels,
            *(typed(name.value, values) for name, values in provenance.items()),
        ]
    )


def merge(bench: Bench, table: pl.DataFrame, path: Path, reading: ReadOptions) -> Merged:
    """The file's own rows stay as they are. Rows of an earlier export are replaced, so that corrections arrive."""
    label, assumptions = _label_column(bench), bench.model.settings.assumptions
    numeric = [*assumptions.numeric, *[label] * (bench.model.settings.task == "regression")]
    theirs = _read_as_written(path, reading.expecting(table.columns), numeric)
    needed = [*assumptions.of_type("number", "integer", "category", "text", "image"), label]
    layout, flat = Layout(table.columns, bench.model.settings.messages.paths), Records.from_frame(theirs)
    found = layout.complete(flat)
    inside = {name: layout.paths[name] for name in found.columns if name not in flat.columns and found.has_any(name)}
    if missing := [name for name in needed if name not in (*theirs.columns, *inside)]:
        raise InputError(f"{path} lacks {', '.join(missing)}. It has: {', '.join(theirs.columns[:20])}.")
    require_numbers(found, dict.fromkeys(numeric, FieldRules(type="number")) | bench.input_rules, path)
    if Provenance.VERSION in theirs.columns:
        provenance = [name for name in table.columns if name not in (*bench.inputs, label)]
        theirs = theirs.filter(pl.col(Provenance.VERSION).is_null()).drop(provenance, strict=False)

    their_records, our_records = layout.complete(Records.from_frame(theirs)), Records.from_frame(table)
    their_labels = dict(zip(input_keys(bench, their_records).tolist(), their_records.texts(label), strict=True))
    pairs = zip(map(their_labels.get, input_keys(bench, our_records).tolist()), our_records.texts(label), strict=True)
    with bench.reading() as scope:
        answers = bench.answers(scope)
    agreed = [answers.agree(their, our or "") if their else None for their, our in pairs]
    fresh = table.filter(np.array([verdict is None for verdict in agreed], bool))
    fresh = pl.DataFrame([_like(column, theirs.schema.get(column.name)) for column in fresh])
    whole = pl.concat([theirs, nested_like(theirs, fresh, inside)], how="diagonal_relaxed")
    return Merged(whole, theirs.height, agreed.count(True), agreed.count(False))


def _read_as_written(path: Path, reading: ReadOptions, numeric: Sequence[str]) -> pl.DataFrame:
    """Only the numbers that the model reads are respelt."""
    with open_source(path, reading.encoding) as source:
        if source.format == "csv":
            with open_source(source.location, reading.encoding) as again:
                names = CsvRows(replace(again, name=source.name), reading).layout.kept
            reading = reading.expecting(text=[name for name in names if name not in numeric])
        return read_source(source, reading)


def _like(column: pl.Series, kind: pl.DataType | None) -> pl.Series:
    """In the type of the user's column, where no value is changed by that."""
    if kind is None or kind == column.dtype or not (kind.is_numeric() or kind == pl.String):
        return column
    words = Records({"": column}, len(column)).words("").series().alias(column.name)
    cast = words.cast(kind, strict=False)
    return cast if Records({"": cast}, len(cast)).texts("") == words.to_list() else column


def _label_column(bench: Bench) -> str:
    return bench.model.columns.label or ("truth_label" if "label" in bench.inputs else "label")
