"""Drift, watched apart for each version of a model."""

from collections.abc import Iterator

import msgspec
import numpy as np
import polars as pl

from filters.arrays import Floats
from monitor.accuracy.versions import in_order_of_appearance
from monitor.alarms import Alarm
from monitor.drift.watch import DriftWatch, WatchState
from monitor.durations import DAY, MINUTE
from monitor.pipeline.model import Model
from monitor.report import VersionReport
from monitor.store import judgements
from monitor.store.blocks import Codes
from monitor.store.scope import Scope

MOST_VERSIONS = 20  # of those that have no baseline
OTHER_VERSIONS = "other"
RETIRED_AFTER_SECONDS, RETIRED_AFTER_RECORDS = DAY, 1_000  # of other versions' traffic alone
TRACE_SLOT, TRACE_RECORDS = 10 * MINUTE, 500  # what is kept of the traffic for `baseline adopt`


class VersionState(msgspec.Struct):
    records: int = 0
    last_record: int = 0
    last_clock: float = 0
    baseline: str | None = None
    watch: WatchState | None = None
    trace_slot: float = -1
    traced: int = 0


class Trace(msgspec.Struct):
    clock: Floats
    timed: bool
    codes: Codes


class Versions:
    def __init__(self, model: Model, states: dict[str, VersionState]) -> None:
        self._model, self.states = model, states
        self._watches: dict[str, DriftWatch] = {}

    def named(self, versions: pl.Series) -> pl.Series:
        """Versions come from records, so their number is capped."""
        present = in_order_of_appearance(versions)
        for version in present:
            if version in self._model.baselines or len(self.states) < MOST_VERSIONS:
                self.states.setdefault(version, VersionState())
        if self.states.keys() >= {*present}:
            return versions
        self.states.setdefault(OTHER_VERSIONS, VersionState())
        return versions.set(~versions.is_in(list(self.states)), OTHER_VERSIONS)

    def watch(self, scope: Scope, records: pl.DataFrame, codes: Codes) -> list[Alarm]:
        alarms, timed = [], records["timed"][-1]
        clock, sequence, loss = (records[name].to_numpy() for name in ("clock", "sequence", "expected_loss"))
        for version in in_order_of_appearance(records["version"]):
            state, its_own = self.states[version], records["version"] == version
            last = its_own.arg_true()[-1]
            state.records += int(its_own.sum())
            state.last_record, state.last_clock = int(sequence[last]), float(clock[last])
            if not (watch := self._watch(version)):
                continue
            # Records that were binned by an earlier baseline cannot be compared with this one.
            rows = np.flatnonzero(its_own & (records["baseline"] == state.baseline))
            if len(rows):
                its_codes = codes.take(rows, axis=0)[:, : self._model.baselines[version].drift.width]
                alarms += watch.update(its_codes, clock[rows], sequence[rows], timed, loss[rows])
                state.watch = watch.state
                _trace(scope, state, Trace(clock[rows], timed, its_codes))
        return alarms

    def retire(self, record: int, clock: float) -> Iterator[tuple[str, str]]:
        """Versions whose alarms no longer mean anything, each with the reason."""
        settings = self._model.settings
        for version, state in list(self.states.items()):
            is_gone = (
                record - state.last_record >= RETIRED_AFTER_RECORDS
                and clock - state.last_clock >= RETIRED_AFTER_SECONDS
            )
            if is_gone or (not settings.columns.version and version != settings.newest_version):
                del self.states[version]
                self._watches.pop(version, None)
                yield version, "This version no longer has traffic."
            elif state.watch is not None and version not in settings.baselines:
                state.watch = None
                self._watches.pop(version, None)
                yield version, "This version no longer has a baseline."

    def endings(self, record: int, clock: float) -> Iterator[Alarm]:
        """The steps that resolve the alarms of replaced baselines."""
        for version, state in self.states.items():
            if state.watch is not None and (watch := self._watch(version)):
                state.watch = watch.state
                yield from watch.endings(record, clock)

    def reports(self) -> dict[str, VersionReport]:
        watches = {version: self._watch(version) for version in self.states}
        return {
            version: VersionReport(self.states[version].records, watch.report() if watch else None)
            for version, watch in watches.items()
        }

    def start_afresh(self) -> None:
        self._watches.clear()
        for state in self.states.values():
            state.watch = None

    def _watch(self, version: str) -> DriftWatch | None:
        settings, state = self._model.settings, self.states[version]
        if version in self._model.baselines and version not in self._watches:
            state.baseline = settings.baselines[version]
            self._watches[version] = self._model.drift_watch(version, state.watch)
        return self._watches.get(version)


def _trace(scope: Scope, state: VersionState, traffic: Trace) -> None:
    """Keep the first records of each slot: in a row, so that their runs show."""
    slots = np.maximum.accumulate(traffic.clock // TRACE_SLOT)
    places = np.arange(len(slots)) - slots.searchsorted(slots) + (slots == state.trace_slot) * state.traced
    state.trace_slot, state.traced = float(slots[-1]), int(places[-1]) + 1
    if (rows := places < TRACE_RECORDS).any():
        trace = Trace(traffic.clock[rows], traffic.timed, traffic.codes[rows])
        judgements.add_trace(scope, state.baseline or "", float(trace.clock[0]), trace)
