"""Where a batch came from, and the check that makes each message count once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from filters.arrays import Floats, Integers
from monitor.store import streams
from monitor.store.scope import Scope
from monitor.store.streams import Stream


class StaleError(Exception):
    """The stream is not where this batch starts: another reader has stored it, or an earlier try did."""


class Span(NamedTuple):
    """The part of a partition that a batch covers."""

    generation: str
    start: int
    stop: int
    offsets: Integers  # of each message; transactions and compaction leave gaps


@dataclass(frozen=True)
class Delivery:
    stream: str
    messages: int
    arrived: Floats | None = None  # each message's wall-clock time; a file has none
    span: Span | None = None  # without one, the messages are next in line
    unforwarded: int = 0  # messages that the topic for their verdict refused

    def claim(self, scope: Scope) -> Stream:
        if self.span:
            return claim(scope, self.stream, self.span.generation, self.span.start)
        return streams.lock(scope, self.stream)

    def offsets(self, stream: Stream) -> Integers:
        return self.span.offsets if self.span else stream.position + np.arange(self.messages)

    def stop(self, stream: Stream) -> int:
        return self.span.stop if self.span else stream.position + self.messages


def claim(scope: Scope, name: str, generation: str, position: int) -> Stream:
    """The stream, locked, provided that it is where its reader believes."""
    stream = streams.lock(scope, name)
    if (stream.generation, stream.position) != (generation, position):
        raise StaleError(f"{name} is at {stream.position}, not at {position}")
    return stream
