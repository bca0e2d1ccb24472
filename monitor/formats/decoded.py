"""What goes into a decoder, and what comes out."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from filters.arrays import Integers
from filters.verdicts import Reason

if TYPE_CHECKING:  # `status` has no need of polars, which is slow to load
    from filters.records import Records

MOST_VALUES = 5_000_000  # rows times columns, where they cannot be taken in pieces

Headers = Sequence[tuple[str, bytes | None]]


class NotNowError(Exception):
    """Something that decoding needs, such as a schema registry, is away. The messages are fine: try again."""


@dataclass(frozen=True)
class Messages:
    values: Sequence[bytes | None]  # None is a tombstone
    headers: Sequence[Headers] = ()  # one list a message, or none at all
    enough_rows: float = math.inf  # where a message may hold many, those that follow so many rows are left unread


@dataclass(frozen=True)
class Decoded:
    """One row a record. A message that cannot be read stays in place, as a row of missing values."""

    records: "Records"
    message: Integers  # which message each row came from
    content: Callable[[int], bytes]  # the row as it was sent; JSON, unless it is unreadable
    faults: dict[int, str] = field(default_factory=dict)  # why a row is unreadable
    names: Sequence[str] = ()  # the fields that the first readable row had
    tombstones: int = 0
    unread: int = 0  # the messages that followed enough rows
    # For a row that comes back from the store without its sensitive fields: the reasons that cannot be found again.
    settled: dict[int, list[Reason]] = field(default_factory=dict)


def filled_columns(records: "Records", faults: Container[int]) -> list[str]:
    """Those in which the first readable row has a value."""
    first = next((records.row(row) for row in range(len(records)) if row not in faults), {})
    return [name for name, value in first.items() if value is not None]


class Decoder(Protocol):
    @property
    def width(self) -> int:
        """How many columns each row gets, whether it has them or not."""
        ...

    def decode(self, messages: Messages) -> Decoded: ...

    def complete(self, table: "Records") -> "Records":
        """A table's columns, and those that lie nested in them or follow from them."""
        ...
