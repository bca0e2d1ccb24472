"""One partition that this process reads, and the way of its messages into the store."""

import logging
import time
from dataclasses import dataclass, field, replace

import numpy as np

from filters.arrays import Floats
from monitor.formats.decoded import Messages
from monitor.formats.labels import read_labels
from monitor.formats.pieces import in_pieces
from monitor.pipeline.delivery import Delivery, Span, claim
from monitor.service import FAULTS_SHOWN, Watched
from monitor.sources.kafka.fetched import Fetched
from monitor.sources.kafka.forwarding import Forwarder
from monitor.store import streams
from monitor.store.scope import Scope

QUIET_SECONDS = 3

log = logging.getLogger(__name__)


@dataclass
class Partition:
    name: str
    generation: str
    position: int  # as the store has it
    has_labels: bool
    gathered: Fetched = field(default_factory=Fetched)
    _stored_at: float = field(default_factory=time.monotonic)
    _clock: float | None = None
    _clock_moved_at: float = field(default_factory=time.monotonic)

    @property
    def is_waking(self) -> bool:
        """Records have come after a silence, in which the judge may have stopped waiting for their topic."""
        return bool(self.gathered) and not self.has_labels and not self._is_flowing

    def store(self, watched: Watched, forwarder: Forwarder) -> None:
        """What was gathered, in one transaction for each piece."""
        intake = watched.intake
        model = intake.model
        messages = Messages(self.gathered.values, self.gathered.headers)
        for decoded, count in in_pieces(model.label_decoder if self.has_labels else model.decoder, messages):
            batch = self.gathered[:count]
            span = Span(self.generation, self.position, batch.offsets[-1] + 1, np.fromiter(batch.offsets, np.int64))
            delivery = Delivery(self.name, count, _arrived(batch, intake.store.clock()), span)
            if self.has_labels:
                labels = read_labels(decoded, model.columns)
                watched.take_labels(labels, delivery)
                for row, fault in sorted(labels.faults.items())[:FAULTS_SHOWN]:
                    place = f"{self.name}@{span.offsets[labels.message[row]]}"
                    log.warning("%s: %s is no label: %s", model.name, place, model.redactor.fault(fault))
            else:
                screened = intake.screen(decoded)
                watched.take(screened, replace(delivery, unforwarded=forwarder.forward(self.name, batch, screened)))
                forwarder.forget(self.name)
            self.position, self.gathered, self._stored_at = span.stop, self.gathered[count:], time.monotonic()

    def report(self, scope: Scope, position: int, end: int, leaving: bool) -> None:
        """Say that the reader is alive. `position` is the client's, which also passes over transactions' markers."""
        stream = claim(scope, self.name, self.generation, self.position)
        if stream.clock != self._clock:
            self._clock, self._clock_moved_at = stream.clock, time.monotonic()
        keeps_up = position >= end or (self._is_flowing and position >= stream.end_position)
        # It is the clock that counts: a partition whose records all have one time, or none, must not stall the rest.
        is_quiet = time.monotonic() - self._clock_moved_at >= QUIET_SECONDS
        # A reader that leaves messages behind must hold the judge, or the other partitions would be judged alone.
        idle = position >= end if leaving else keeps_up and is_quiet
        streams.save(scope, self.name, position=position, end_position=end, idle=idle)
        self.position = position

    @property
    def _is_flowing(self) -> bool:
        return time.monotonic() - self._stored_at < QUIET_SECONDS


def _arrived(batch: Fetched, now: float) -> Floats:
    """Producers set the timestamps, so they may be missing, out of order or in the future."""
    stamps = np.fromiter(batch.timestamps, np.int64) / 1000
    return np.maximum.accumulate(np.where(stamps < 0, now, np.minimum(stamps, now)))
