"""Reading the store for the scrapes, in a thread of its own, so that no scrape waits for the database."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from monitor.metrics import catalogue
from monitor.metrics.exposition import exposition
from monitor.metrics.family import Sample
from monitor.metrics.process import system_samples
from monitor.metrics.stored import stored_samples
from monitor.report import Overview
from monitor.service import Service
from monitor.store.database import UNAVAILABLE

PAUSE_SECONDS = 1.0
PROCESSOR_SHARE = 0.03  # with many models, the pause grows to keep within this share of a core
STALE_SECONDS = 60  # an older snapshot could hide an alarm, so it is withheld

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Snapshot:
    text: bytes = b""
    models: frozenset[str] = frozenset()  # those that could be read
    taken_at: float = -math.inf


class Snapshots:
    def __init__(self, service: Service) -> None:
        self._service, self._latest = service, Snapshot()
        self._failing: set[str] = set()
        self.has_begun = threading.Event()

    @property
    def latest(self) -> Snapshot:
        snapshot = self._latest
        return snapshot if time.monotonic() - snapshot.taken_at < STALE_SECONDS else Snapshot()

    def run(self) -> None:
        """Until the service stops."""
        while True:
            started = time.thread_time()
            self.take()
            self.has_begun.set()
            if self._service.stopping.wait(max(PAUSE_SECONDS, (time.thread_time() - started) / PROCESSOR_SHARE)):
                return

    def take(self) -> None:
        samples, models = list(system_samples()), set()
        # The judge reports a store that is down. Trying it for each model would only wait that many times.
        with suppress(*UNAVAILABLE):
            for name in self._service.models:
                if its_own := self._of_model(name):
                    samples += its_own
                    models.add(name)
            samples += self._size()
        self._latest = Snapshot(exposition(samples), frozenset(models), time.monotonic())

    def _of_model(self, name: str) -> list[Sample]:
        """None at all for a model that fails, since some of its figures alone could read as healthy."""
        try:
            samples = list(stored_samples(self._service.models[name].model, Overview.read(self._service.store, name)))
        except UNAVAILABLE:
            raise
        except Exception:
            if name not in self._failing and "store" not in self._service.troubles:
                self._failing.add(name)
                log.exception("%s: its metrics cannot be read", name)
            return []
        self._failing.discard(name)
        return samples

    def _size(self) -> Iterator[Sample]:
        with suppress(FileNotFoundError):  # SQLite's side files come and go
            yield catalogue.STORE_SIZE(self._service.store.size())
