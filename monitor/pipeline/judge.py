"""Any process may judge a model, but only one at a time: its state and its alarms commit together, under a lock."""

import math
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from monitor.config import Retention
from monitor.events import Event, RaisedAlarm
from monitor.pipeline import joining
from monitor.pipeline.hearing import Hearing
from monitor.pipeline.model import Model
from monitor.store import blocks, erasing, judgements, kept, labels, ledger, streams, tasks, unfit
from monitor.store.database import Store
from monitor.store.scope import Scope

MOST_BYTES_A_STEP = 8 * 2**20


class _TakenError(Exception):
    """Another process is judging this model."""


class Judge:
    def __init__(self, model: Model, store: Store, retention: Retention) -> None:
        self.model, self.store, self.retention = model, store, retention
        self._last: tuple[int, Hearing] | None = None  # the state that this process last saved, and its revision
        self._turn = threading.Lock()

    def backlog(self) -> int:
        """How many records and labels could be judged now."""
        with self.store.reading(self.model.name) as scope:
            return blocks.waiting(scope, _watermark(scope)) + labels.posted(scope)

    def step(self) -> list[Event]:
        """Judge the earliest records and labels."""
        with self._hearing() as hearing:
            return self._step(hearing, MOST_BYTES_A_STEP)

    def try_step(self, most_bytes: int = MOST_BYTES_A_STEP) -> list[Event] | None:
        """None, at once, while another process judges."""
        try:
            with self._hearing(wait=False) as hearing:
                return self._step(hearing, most_bytes)
        except _TakenError:
            return None

    def drain(self) -> Iterator[Event]:
        """Judge what is ready now. Traffic that keeps coming does not keep the caller."""
        backlog = self.backlog()
        while backlog:
            yield from self.step()
            before, backlog = backlog, self.backlog()
            if backlog >= before:
                return

    def close_window(self) -> list[Event]:
        with self._hearing() as hearing:
            return hearing.close_window()

    def publish(self) -> None:
        """Store the report that metrics, pages and commands show."""
        with self._hearing(changes=False) as hearing:
            scope = hearing.scope
            waiting = blocks.waiting(scope)
            catching_up = _is_catching_up(scope) or (hearing.state.history and waiting + labels.posted(scope) > 0)
            judgements.save_report(scope, hearing.report(waiting, catching_up))

    def tidy(self) -> None:
        """Delete what has outlived its retention. Labels and ground truth have none."""
        with self._hearing() as hearing:
            scope, retention = hearing.scope, self.retention
            ledger.expire(scope, retention.predictions)
            unfit.expire(scope, retention.unfit, retention.most_unfit)
            kept.expire_samples(scope, retention.samples)
            kept.expire_novel(scope, retention.samples)
            kept.expire_requests(scope, retention.samples)
            tasks.expire(scope, retention.samples)
            judgements.expire(scope, retention.history, retention.samples)
            joining.give_up(scope, hearing.state.join, retention.unmatched_labels)

    def erase(self, ids: Sequence[str]) -> Counter[str]:
        """Remove all that is stored of these records. Returns how many entries went, by table."""
        with self._hearing() as hearing:
            removed = erasing.erase(hearing.scope, ids)
            hearing.state.join.waiting -= removed["unmatched_labels"]
            return removed

    def _step(self, hearing: Hearing, most_bytes: int) -> list[Event]:
        scope = hearing.scope
        block = blocks.take(scope, _watermark(scope), most_bytes)
        # With nothing to read, the rest of a backlog may only be waiting for a partition to fall quiet.
        history = block.frame["history"].any() if block else hearing.state.history and blocks.waiting(scope) > 0
        hearing.note_backlog(history or _is_catching_up(scope))
        events = hearing.retire_versions()
        if block:
            events += hearing.read(block)
        if (arrivals := labels.collect(scope)) is not None:
            events += hearing.join(arrivals)
        for event in events:
            if isinstance(event, RaisedAlarm) and event.alarm.state != "resolved":
                kept.hold_samples(scope, event.alarm.began_time, self.retention.history)
        return events

    @contextmanager
    def _hearing(self, wait: bool = True, changes: bool = True) -> Iterator[Hearing]:
        with self._turn:
            # Forgotten until the commit: after a failure, memory is ahead of the store.
            last, self._last = self._last, None
            with self.store.writing(self.model.name) as scope:
                if (revision := judgements.lock(scope, wait)) is None:
                    raise _TakenError
                hearing = last[1] if last and last[0] == revision else Hearing(self.model, scope)
                hearing.resume(scope)
                yield hearing
                if changes:
                    hearing.save(revision := revision + 1)
            self._last = revision, hearing


def _watermark(scope: Scope) -> float:
    """The time up to which every partition has been read."""
    return min((stream.holds_judge_at(scope.now) for stream in streams.everything(scope)), default=math.inf)


def _is_catching_up(scope: Scope) -> bool:
    return any(stream.is_catching_up(scope.now) for stream in streams.everything(scope))
