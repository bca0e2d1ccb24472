"""Examples in the shape of a user's nested file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from filters.values import as_word
from monitor.formats import layout
from monitor.sources.tabular.opening import FORMATS, split_suffix
from monitor.sources.tabular.writing import replacing, write_messages, write_table


def nested_like(theirs: pl.DataFrame, table: pl.DataFrame, paths: Mapping[str, layout.Path]) -> pl.DataFrame:
    """The table, with the columns that have a path moved into objects like those of `theirs`."""
    holders = []
    for holder in dict.fromkeys(path[0] for path in paths.values()):
        columns = {path[1:]: _values(table[name]) for name, path in paths.items() if path[0] == holder}
        sample = next(iter(layout.unpacked(theirs[holder].drop_nulls()[:1])), None)
        objects = [_nest({path: values[row] for path, values in columns.items()}, sample) for row in range(len(table))]
        texts = pl.Series(holder, list(map(as_word, objects)), pl.String)
        holders.append(texts.str.json_decode(infer_schema_length=None) if theirs[holder].dtype.is_nested() else texts)
    return table.with_columns(holders).drop(paths)


def write_nested(frame: pl.DataFrame, path: Path) -> None:
    """A table holds the objects and lists of a JSON file as text. In a JSON file they become what they were."""
    suffix = split_suffix(path)[0]
    nested = {column.name: _values(column) for column in frame if _is_nested_text(column)}
    if FORMATS.get(suffix) != "json" or not nested:
        write_table(frame, path)
        return
    rows = map(msgspec.json.decode, frame.write_ndjson().encode().splitlines())
    messages = [
        msgspec.json.encode(row | {name: values[place] for name, values in nested.items()})
        for place, row in enumerate(rows)
    ]
    with replacing(path) as file:
        write_messages([messages], file, as_array=suffix == ".json")


def _is_nested_text(column: pl.Series) -> bool:
    present = column.drop_nulls()
    if column.dtype != pl.String or present.is_empty() or not present.str.contains(r"^[{\[]").all():
        return False
    return all(isinstance(value, dict | list) for value in layout.unpacked(present))


def _values(column: pl.Series) -> Sequence[Any]:
    return layout.unpacked(column) if _is_nested_text(column) else column.to_list()


def _nest(values: Mapping[layout.Path, Any], sample: Any) -> Any:
    """A step such as `0` is a place in a list only where the sample has a list."""
    if () in values:
        return values[()]
    children = {
        step: _nest({path[1:]: value for path, value in values.items() if path[0] == step}, layout.at(sample, (step,)))
        for step in dict.fromkeys(path[0] for path in values)
    }
    return [children.get(str(place)) for place in range(len(sample))] if isinstance(sample, list) else children
