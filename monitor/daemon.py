"""The daemon: its threads, and how they start and stop."""

import gc
import logging
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import uvicorn

from filters.errors import InputError
from monitor.config import Address, Project
from monitor.judging import Judging
from monitor.service import Service
from monitor.store.database import UNAVAILABLE, Store, cause_of
from monitor.web.app import make_app

TICK_SECONDS = 1.0
GRACE_SECONDS = 10  # for requests and batches that are under way

log = logging.getLogger(__name__)


class Daemon:
    def __init__(self, load: Callable[[], Project], state: str | None = None) -> None:
        """`load` reads the settings, at the start and whenever their file changes."""
        self._load, project = load, load()
        self._modified = project.path.stat().st_mtime_ns
        self.service = Service(project, Store(project.state_location(state)))
        self.address = project.settings.listen

    def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: self.service.stopping.set())
        gc.freeze()  # or every few batches would set off a search for cycles through all that is loaded
        with self.running():
            while not self.service.stopping.wait(TICK_SECONDS):
                self._reload_if_changed()
        log.info("Stopped")

    @contextmanager
    def running(self) -> Iterator[None]:
        """Sources stop first, and then the judge reads what they left."""
        service, judging = self.service, Judging(self.service)
        with ExitStack() as stack:
            stack.enter_context(service.store.only_daemon())
            stack.enter_context(service.store)
            service.troubles["store"] = "not opened yet"
            workers = self._sources()
            listener = stack.enter_context(self._listen())
            if service.store.folder:  # it opens at once or never, so no request need be turned away meanwhile
                self._open_store()
            stack.enter_context(self._serving(listener))
            if self._open_store():
                stack.callback(judging.finish)
                stack.enter_context(self._threads({"judge": judging.run, **workers}))
            yield

    def _sources(self) -> dict[str, Callable[[], None]]:
        """A thread's work, by its name."""
        project = self.service.project
        topics = {name: model.topics for name, model in project.settings.models.items() if model.topics}
        if not project.settings.kafka.servers:
            if topics:
                raise InputError(f"The model {min(topics)} has a topic, so give --kafka HOST:PORT or kafka.servers.")
            return {}
        if not topics:
            raise InputError("Kafka is given, but no topic. Give --topic, or `topic` under a model in the settings.")
        for name, model in project.settings.models.items():
            if (model.fit_topic or model.unfit_topic) and not model.topic:
                raise InputError(f"The model {name} forwards records, but has no `topic` to read them from.")
        from monitor.sources.kafka.workers import kafka_workers

        return kafka_workers(self.service)

    def _open_store(self) -> bool:
        """Wait for a database that is down. False if the daemon is stopped first."""
        service = self.service
        while not service.stopping.is_set():
            try:
                service.store.open("migrate")
            except UNAVAILABLE as error:
                service.report("store", cause_of(error))
                service.stopping.wait(TICK_SECONDS)
            else:
                service.troubles.pop("store", None)
                return True
        return False

    def _listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.address.host else socket.AF_INET
        try:
            listener = socket.create_server(self.address, family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise InputError(f"Cannot listen on {self.address}: {cause}. Choose another with --listen.") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = Address(self.address.host, listener.getsockname()[1])
        return listener

    @contextmanager
    def _serving(self, listener: socket.socket) -> Iterator[None]:
        app = make_app(self.service, listener.getsockname()[0])
        config = uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=GRACE_SECONDS
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="http")
        thread.start()
        log.info("Listening on http://%s", self.address, extra={"facts": {"listen": str(self.address)}})
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()

    @contextmanager
    def _threads(self, workers: dict[str, Callable[[], None]]) -> Iterator[None]:
        """A thread that is stuck on a silent server is left behind. That is as safe as a crash."""
        threads = [threading.Thread(target=work, name=name, daemon=True) for name, work in workers.items()]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self.service.stopping.set()
            self.service.has_work.set()
            deadline = time.monotonic() + GRACE_SECONDS
            for thread in threads:
                thread.join(max(deadline - time.monotonic(), 0))

    def _reload_if_changed(self) -> None:
        try:
            modified = self.service.project.path.stat().st_mtime_ns
            if modified != self._modified:
                self._modified = modified
                self.service.reload(self._load())
                self.service.settings_are_valid = True
        except (InputError, OSError) as error:
            if self.service.settings_are_valid or isinstance(error, InputError):
                log.error("The earlier settings stay in force. %s", error)
            self.service.settings_are_valid = False
