"""One partition's messages between the poll and the store."""

from dataclasses import dataclass, field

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
        columns = ConsumerRecord(*zip(*messages, strict=True))
        self.offsets += columns.offset
        self.timestamps += columns.timestamp
        self.keys += columns.key
        self.values += columns.value
        self.headers += columns.headers if any(columns.headers) else [()] * len(messages)
        return int(sum(columns.serialized_value_size))

    def __getitem__(self, some: slice) -> "Fetched":
        return Fetched(
            self.offsets[some], self.timestamps[some], self.keys[some], self.values[some], self.headers[some]
        )
