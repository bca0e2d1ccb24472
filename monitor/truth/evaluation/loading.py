"""Files of predictions as one table, with labels and a rival's predictions joined by id."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns
from monitor.setup.roles import require_columns
from monitor.sources.tables import ReadOptions, read_table
from monitor.truth.examples import InputChoice, require_role

FILE_COLUMN = "(file)"


def read_predictions(files: Sequence[Path], reading: ReadOptions) -> Records:
    """Several files are folds, and FILE_COLUMN says which one each row came from."""
    frames = [read_table(files[0], reading)]
    for file in files[1:]:
        frames.append(read_table(file, reading.expecting(frames[0].columns)))
        require_columns(Records.from_frame(frames[-1]), frames[0].columns, file)
    if len(frames) == 1:
        return Records.from_frame(frames[0])
    parts = list(map(Records.from_frame, frames))
    columns = {name: pl.concat(part.words(name).series() for part in parts) for name in frames[0].columns}
    origins = pl.concat(pl.repeat(str(file), len(part), eager=True) for file, part in zip(files, parts, strict=True))
    return Records(columns | {FILE_COLUMN: origins}, len(origins))


def with_labels(records: Records, origin: object, file: Path, given: Columns, reading: ReadOptions) -> Records:
    """The label, and any other column that the predictions lack, such as the inputs."""
    truth = Records.from_frame(read_table(file, reading))
    label = require_role(truth, file, InputChoice().roles(truth, file, Columns(label=given.label)), "label")
    joined = _by_id(records, origin, truth, file, given.id)
    return Records({**joined, **records.columns, label: joined[label]}, len(records))


def with_rival(records: Records, origin: object, name: str, columns: Columns, reading: ReadOptions) -> Records:
    """The other model's predictions, in a column named as its file is."""
    if not (file := Path(name)).exists():
        raise InputError(f"--against is '{name}', which is no file and no column of {origin}.")
    rival = Records.from_frame(read_table(file, reading))
    named = Columns(prediction=columns.prediction if columns.prediction in rival.columns else None)
    prediction = require_role(rival, file, InputChoice().roles(rival, file, named), "prediction")
    label = columns.label or ""
    if columns.id is None and label in rival.columns and rival.texts(label) == records.texts(label):
        joined = dict(rival.columns)  # the same labels in the same order are the same records
    else:
        joined = dict(_by_id(records, origin, rival, file, columns.id))
    return Records({**records.columns, name: joined[prediction]}, len(records))


def _by_id(records: Records, origin: object, other: Records, file: Path, named: str | None) -> dict[str, pl.Series]:
    column = require_role(records, origin, InputChoice().roles(records, origin, Columns(id=named)), "id")
    require_columns(other, [column], file)
    ours, theirs = (part.words(column).series().str.strip_chars().to_frame("id") for part in (records, other))
    theirs = theirs.with_row_index("row").drop_nulls()
    if (repeated := theirs.filter(pl.col("id").is_duplicated())).height:
        raise InputError(f"{file} has the id {repeated[0, 'id']!r} more than once. Keep one row for each record.")
    rows = ours.join(theirs, on="id", how="left", maintain_order="left")["row"]
    if not rows.count():
        raise InputError(f"{file} has none of the ids of {origin}, such as {ours.item(0, 0)!r}.")
    return {name: other.words(name).series().gather(rows) for name in other.columns}
