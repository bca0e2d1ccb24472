"""A scrape: this process's counters as they are now, and the latest snapshot of the store."""

import asyncio
import threading
from importlib.metadata import version

from monitor.metrics import catalogue
from monitor.metrics.exposition import exposition
from monitor.metrics.process import process_samples
from monitor.metrics.snapshots import Snapshots
from monitor.service import Service

FIRST_SNAPSHOT_SECONDS = 3  # how long the first scrape waits for it


class Collector:
    def __init__(self, service: Service) -> None:
        self._service, self._release = service, version("driftgate")
        self.snapshots = Snapshots(service)
        # A database that hangs must not keep the process from ending.
        self._reader = threading.Thread(target=self.snapshots.run, name="metrics", daemon=True)

    async def scrape(self) -> bytes:
        """The store is first read when somebody asks."""
        if self._reader.ident is None:
            self._reader.start()
            await asyncio.to_thread(self.snapshots.has_begun.wait, FIRST_SNAPSHOT_SECONDS)
        return self.text()

    def text(self) -> bytes:
        snapshot = self.snapshots.latest
        readable = [catalogue.COMPONENT_UP(name in snapshot.models, "metrics", name) for name in self._service.models]
        own = [catalogue.BUILD(1, self._release), *process_samples(self._service), *readable]
        return exposition(own) + snapshot.text
