"""The daemon's thread that judges each model in turn, publishes its report and tidies its store."""

import logging
import time

from monitor.durations import MINUTE
from monitor.events import Event, RaisedAlarm
from monitor.pipeline.judge import MOST_BYTES_A_STEP
from monitor.service import Service, Watched
from monitor.store.database import UNAVAILABLE, cause_of

PAUSE_SECONDS = 0.2  # between rounds, for each model, so that work gathers into steps of a useful size
IDLE_SECONDS = 1.0  # other replicas and commands bring work too, and wake nobody
TURN_SECONDS = 1.0  # for one model, before the next has its turn
STEP_SECONDS = 2.0
LEAST_STEP_BYTES, FIRST_STEP_BYTES = 2**17, 2**20
BUSY_BACKLOG = 10_000  # a quick step says nothing of a larger one unless there was this much to do
REPORT_SECONDS = 10
FINISH_SECONDS = 10
TIDY_SECONDS = 10 * MINUTE

log = logging.getLogger(__name__)


class Judging:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._published: dict[str, float] = {}
        self._tidied: dict[str, float] = {}
        self._step_bytes: dict[str, int] = {}

    def run(self) -> None:
        service = self._service
        while not service.stopping.is_set():
            service.has_work.clear()
            self.round()
            if not self._is_behind:
                service.has_work.wait(IDLE_SECONDS)
            service.stopping.wait(min(PAUSE_SECONDS * len(service.models), IDLE_SECONDS))

    def finish(self) -> None:
        """Judge what the sources left, and publish it."""
        deadline = time.monotonic() + FINISH_SECONDS
        self._published.clear()
        self.round()
        while self._is_behind and "store" not in self._service.troubles and time.monotonic() < deadline:
            self.round()

    @property
    def _is_behind(self) -> bool:
        return any(watched.backlog for watched in self._service.models.values())

    def round(self) -> None:
        for name, watched in self._service.models.items():
            try:
                self._turn(name, watched)
                self._service.report("store", None)
                self._service.report(f"judge/{name}", None)
            except UNAVAILABLE as error:
                watched.count_error("store")
                self._service.report("store", cause_of(error))
            except Exception as error:
                watched.count_error("judge")
                if f"judge/{name}" not in self._service.troubles:
                    log.exception("%s: judging failed", name)
                self._service.report(f"judge/{name}", cause_of(error))

    def _turn(self, name: str, watched: Watched) -> None:
        judge, started = watched.judge, time.monotonic()
        watched.take_unpaired()
        watched.backlog = judge.backlog()
        is_due = watched.backlog or started - self._published.get(name, -REPORT_SECONDS) >= REPORT_SECONDS
        while is_due and (events := self._step(name, watched)) is not None:
            _log_alarms(name, events)
            watched.backlog = judge.backlog()
            if not watched.backlog or time.monotonic() - started > TURN_SECONDS:
                if started - self._tidied.get(name, -TIDY_SECONDS) >= TIDY_SECONDS:
                    judge.tidy()
                    self._tidied[name] = started
                judge.publish()
                self._published[name], is_due = started, False
                self._service.store.analyse()

    def _step(self, name: str, watched: Watched) -> list[Event] | None:
        """Steps are sized by their time. PostgreSQL would end one that is too long, and then every try at it."""
        started, size = time.monotonic(), self._step_bytes.get(name, FIRST_STEP_BYTES)
        try:
            return watched.judge.try_step(size)
        finally:
            growth = min(STEP_SECONDS / (time.monotonic() - started), 2 if watched.backlog > BUSY_BACKLOG else 1)
            self._step_bytes[name] = min(max(int(size * growth), LEAST_STEP_BYTES), MOST_BYTES_A_STEP)


def _log_alarms(model: str, events: list[Event]) -> None:
    for raised in (event for event in events if isinstance(event, RaisedAlarm)):
        alarm, level = raised.alarm, logging.INFO if raised.history else logging.WARNING
        facts = {"model": model, "alarm": alarm.kind, "state": alarm.state, "history": raised.history}
        log.log(level, "%s: %s %s. %s", model, alarm.kind, alarm.state, alarm.message, extra={"facts": facts})
