"""The judge's work on one model: records and labels in; windows, alarms and a report out."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import numpy as np
import polars as pl
from msgspec import field

from filters.errors import InputError
from monitor.accuracy.tally import Tally
from monitor.accuracy.tracker import TrackerState
from monitor.alarms import Alarm, Kind
from monitor.events import Event, RaisedAlarm, Window
from monitor.pipeline import joining
from monitor.pipeline.alarm_board import AlarmBoard
from monitor.pipeline.clock import Clock
from monitor.pipeline.model import Model
from monitor.pipeline.versions import Versions, VersionState
from monitor.pipeline.windows import Windows, WindowState
from monitor.report import Report
from monitor.store import judgements, labels, ledger, schema
from monitor.store.blocks import Block
from monitor.store.database import UNAVAILABLE
from monitor.store.judgements import ByWindow
from monitor.store.scope import Scope

DRIFT: tuple[Kind, ...] = ("data_drift", "unfit_rate")
ACCURACY: tuple[Kind, ...] = ("accuracy_decay", "concept_drift")
FAILURE_SHOWN_SECONDS = 3_600
NOT_IN_LEDGER = ("id_hash", "id", "label", "baseline", "timed", "history")

log = logging.getLogger(__name__)


class JudgeState(msgspec.Struct):
    records: int = 0
    time: float = 0  # of the last record
    timed: bool = False
    history: bool = False  # a backlog is being read
    clock: Clock = field(default_factory=Clock)
    window: WindowState = field(default_factory=WindowState)
    join: joining.JoinState = field(default_factory=joining.JoinState)
    versions: dict[str, VersionState] = {}
    tracker: TrackerState | None = None
    alarms: list[RaisedAlarm] = []
    failures: dict[Kind, tuple[float, str]] = {}  # when, and why


class Hearing:
    """The stored state, in memory. It is only as good as the transaction that last saved it."""

    def __init__(self, model: Model, scope: Scope) -> None:
        self.scope, self.state = scope, judgements.state(scope, JudgeState) or JudgeState()
        self._stored = ByWindow(schema.windows, Window, scope), ByWindow(schema.tallies, Tally, scope)
        self._windows = Windows(model.settings.window, self.state.window, self._stored[0])
        self._versions = Versions(model, self.state.versions)
        self._board = AlarmBoard(self.state.alarms)
        self._tracker = model.tracker(self.state.tracker, self._stored[1])

    def resume(self, scope: Scope) -> None:
        self.scope = self._stored[0].scope = self._stored[1].scope = scope

    def save(self, revision: int) -> None:
        self.state.tracker = self._tracker.state
        for stored in self._stored:
            stored.flush()
        judgements.save_state(self.scope, self.state, revision)

    def note_backlog(self, history: bool) -> None:
        self.state.history = history
        if not history:
            self._board.leave_history()

    def retire_versions(self) -> list[Event]:
        """End the alarms of versions and baselines that are gone, whether or not more traffic comes."""
        at = self.state.records, self.state.time
        retired = list(self._versions.retire(*at))
        for version, _ in retired:
            if version not in self.state.versions:
                self._tracker.retire(version)
        steps: list[Alarm | Window] = [
            step for version, why in retired for step in self._board.endings(version, why, *at)
        ]
        with self._checking(DRIFT):
            steps += self._versions.endings(*at)
        with self._checking(ACCURACY):
            steps += self._tracker.advance(*at) if self._tracker.state.endings else []
        return self._announce(steps)

    def read(self, block: Block) -> list[Event]:
        records = self._placed(block.frame)
        answers = joining.labels_on_arrival(self.scope, self.state.join, records)
        steps: list[Alarm | Window] = []
        with self._checking(DRIFT):
            steps += self._versions.watch(self.scope, records, block.codes)
        pieces = []
        for piece in self._windows.cut(records.drop(NOT_IN_LEDGER, strict=False), self.state.timed):
            if isinstance(piece, int):
                steps.append(self._estimated(piece))
            else:
                pieces.append(piece)
                with self._checking(ACCURACY):
                    steps += self._serve(piece, answers)
        if self.state.window.is_open:
            self._estimated(self.state.window.number)
        ledger.append(self.scope, pl.concat(pieces), records["id_hash"].to_numpy())
        steps.sort(key=lambda step: (step.record, 0) if isinstance(step, Alarm) else (step.last_record, 1))
        return self._announce(steps)

    def join(self, arrivals: pl.DataFrame) -> list[Event]:
        steps: list[Alarm | Window] = []
        touched: set[int] = set()
        for late in joining.join_late(self.scope, self.state.join, arrivals):
            new = late.new.with_columns(
                at=pl.lit(self.state.records, pl.Int64), at_clock=pl.lit(self.state.time, pl.Float64)
            )
            with self._checking(ACCURACY):
                steps += self._tracker.answer(late.served, late.old, new)
                steps += self._tracker.advance(self.state.records, self.state.time)
            touched.update(late.served["window"].unique())
        for number in sorted(touched):
            if number in self._windows.stored:
                self._estimated(number)
        return self._announce(steps)

    def close_window(self) -> list[Event]:
        return [self._estimated(self._windows.close())] if self.state.window.is_open else []

    def report(self, waiting: int, catching_up: bool) -> Report:
        state, versions, accuracy = self.state, {}, None
        with self._checking(DRIFT):
            versions = self._versions.reports()
        with self._checking(ACCURACY):
            accuracy = self._tracker.report()
        recent = self.scope.now - FAILURE_SHOWN_SECONDS
        return Report(
            judged_at=self.scope.now,
            records=state.records,
            waiting=waiting,
            clock=state.time if state.timed else None,
            catching_up=catching_up,
            alarms=state.alarms,
            failures={kind: why for kind, (when, why) in state.failures.items() if when > recent},
            versions=versions,
            accuracy=accuracy,
            labels_waiting=state.join.waiting,
            labels_given_up=state.join.given_up,
            labels_too_late=state.join.too_late,
        )

    def _placed(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The records with their place in the model's one sequence, and on its one clock."""
        state, times = self.state, frame["clock"].to_numpy()
        clock = state.clock.advance(np.where(frame["timed"].to_numpy(), times, np.nan), times).clock
        sequence = state.records + 1 + np.arange(frame.height)
        state.records, state.time, state.timed = int(sequence[-1]), float(clock[-1]), frame["timed"][-1]
        return frame.with_columns(
            pl.Series("sequence", sequence),
            pl.Series("clock", clock),
            pl.Series("fingerprint", frame["fingerprint"].to_numpy().astype(np.uint32)),
            self._versions.named(frame["version"]),
        )

    def _serve(self, piece: pl.DataFrame, answers: pl.DataFrame) -> list[Alarm]:
        first, last, alarms = piece["sequence"][0], piece["sequence"][-1], []
        self._tracker.serve(piece)
        sequences = answers["sequence"].to_numpy()
        start, stop = sequences.searchsorted([first, last + 1]).tolist()
        if start < stop:
            rows = sequences[start:stop] - first
            arrival = [pl.Series("at", sequences[start:stop]), piece["clock"].gather(rows).alias("at_clock")]
            alarms = self._tracker.answer(
                piece[np.unique(rows)], labels.NO_ANSWERS, answers[start:stop].hstack(arrival)
            )
        return alarms + self._tracker.advance(last, piece["clock"][-1])

    def _estimated(self, number: int) -> Window:
        window = self._windows.stored[number]
        with self._checking(ACCURACY):
            window.estimate = self._tracker.window(number)
        self._windows.stored[number] = window
        return msgspec.structs.replace(window)

    def _announce(self, steps: list[Alarm | Window]) -> list[Event]:
        events: list[Event] = []
        for step in steps:
            if isinstance(step, Window):
                events.append(step)
            elif raised := self._board.post(step, self.state.history, self.state.timed):
                judgements.add_alarm(self.scope, raised)
                events.append(raised)
        return events

    @contextmanager
    def _checking(self, kinds: tuple[Kind, ...]) -> Iterator[None]:
        """A check that fails is shown as failed, and does not stop the others."""
        try:
            yield
        except (*UNAVAILABLE, InputError):
            raise
        except Exception as error:
            why = f"{type(error).__name__}: {error}"
            if why != self.state.failures.get(kinds[0], (0, ""))[1]:
                log.exception("%s: the check for %s failed", self.scope.model, " and ".join(kinds))
            self.state.failures |= dict.fromkeys(kinds, (self.scope.now, why))
            if kinds == DRIFT:
                self._versions.start_afresh()
