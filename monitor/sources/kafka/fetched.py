"""One partition's messages between the poll and the store."""

from dataclasses import dataclass, field
from functools import reduce
from itertools import repeat
from operator import iadd
from typing import Any

from kafka.consumer.fetcher import ConsumerRecord

from monitor.formats.decoded import Headers


@dataclass
class Fetched:
    """As columns, so that the client's records are let go while they are still in the processor's cache."""

    offsets: list[int] = field(default_factory=list)
    timestamps: list[int] = field(default_factory=list)
    keys: list[bytes | None] = field(default_factory=list)
    values: list[bytes | None] = field(default_factory=list)
    headers: list[Headers] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.offsets)

    def add(self, messages: list[ConsumerRecord]) -> int:
        """Returns the size of their values."""
        cells: list[Any] = reduce(iadd, messages, [])

        def column(name: str) -> list[Any]:
            return cells[ConsumerRecord._fields.index(name) :: len(ConsumerRecord._fields)]

        self.offsets += column("offset")
        self.timestamps += column("timestamp")
        self.keys += column("key")
        self.values += column("value")
        self.headers += headers if any(headers := column("headers")) else repeat((), len(messages))
        return int(sum(column("serialized_value_size")))
