"""Messages that hold a list of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from filters.settings import Columns
from filters.values import as_word
from filters.wording import counted
from monitor.formats.decoded import Headers
from monitor.formats.documents import Row, most_rows, named, one_row, refuse_too_many
from monitor.formats.json_text import LARGEST_MESSAGE, UnreadableError, write_json
from monitor.formats.layout import Layout, Path, at

MOST_COPIED_BYTES = 8 * LARGEST_MESSAGE


def refuse_large_copies(shared: Any, rows: int) -> None:
    """Each row gets its own copy of what they share, so a small message could fill the memory."""
    if rows > MOST_COPIED_BYTES // LARGEST_MESSAGE and (size := rows * len(write_json(shared))) > MOST_COPIED_BYTES:
        raise UnreadableError(
            f"what the {rows:,} rows share comes to {size:,} bytes in all, and the limit is {MOST_COPIED_BYTES:,}"
        )


def row_id(message_id: Any, row: int, rows: int) -> str | None:
    """Rows that share their message's id are told apart by their place in it."""
    name = as_word(message_id)
    return name if name is None or rows == 1 else f"{name}-{row}"


@dataclass(frozen=True)
class ManyRows:
    """A column that the rows lack comes from the message: a list has one value a row, and all else is shared."""

    path: Path
    layout: Layout
    inputs: Sequence[str]
    roles: Columns
    outputs: Sequence[str]  # the columns by which an event that has predictions alone is counted

    def __call__(self, document: Any, headers: Headers) -> list[Row]:
        found = {name: value for name, path in self.layout.paths.items() if (value := at(document, path)) is not None}
        listed = at(document, self.path)
        if not isinstance(listed, list):
            counts = [len(found[name]) for name in self.outputs if isinstance(found.get(name), list)]
            if not counts:
                return one_row(document, headers)
            listed = [{}] * counts[0]
        refuse_too_many(len(listed), most_rows(self.layout))
        if not listed:
            raise UnreadableError("the message has no rows")
        by_row = {name: value for name, value in found.items() if isinstance(value, list)}
        for name, values in by_row.items():
            if len(values) != len(listed):
                raise UnreadableError(
                    f"the message has {counted(len(listed), 'row')}, but {counted(len(values), 'value')} for {name}"
                )
        refuse_large_copies([value for name, value in found.items() if name not in by_row], len(listed))

        rows = [named(values, self.inputs) for values in listed]
        for place, row in enumerate(rows):
            if isinstance(row, dict):
                shared_id = (
                    {self.roles.id: row_id(found[self.roles.id], place, len(rows))}
                    if self.roles.id and self.roles.id in found
                    else {}
                )
                rows[place] = found | shared_id | {name: values[place] for name, values in by_row.items()} | row
        return rows
