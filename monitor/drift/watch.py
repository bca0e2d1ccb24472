"""Raises `data_drift` and `unfit_rate` for one model version, and reports on its recent traffic."""

from difflib import get_close_matches

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from filters.archive import pack
from filters.arrays import Floats, Integers
from filters.errors import InputError
from monitor.alarms import BUDGET_SHARES, Alarm, Health, Kind
from monitor.drift.baseline import DriftBaseline, is_readable
from monitor.drift.bins import Codes
from monitor.drift.blocks import Stream
from monitor.drift.data_drift import DataDriftState, DataDriftWatch
from monitor.drift.figures import Figures, effects
from monitor.drift.history import loss_levels
from monitor.drift.normal import slots_of
from monitor.drift.report import DriftReport, SegmentDrift
from monitor.drift.settings import DriftSettings
from monitor.drift.unfit import UnfitState, UnfitWatch

AFRESH = "The baseline or the segments have changed, so watching starts afresh."


class WatchState(Struct):
    baseline: str  # a digest, since the rest has no meaning with another baseline
    settings: str = ""
    drift: DataDriftState = field(default_factory=DataDriftState)
    unfit: UnfitState = field(default_factory=UnfitState)
    orphans: list[Alarm] = []  # alarms whose grounds are gone, and which resolve with the next record


class DriftWatch:
    def __init__(
        self,
        baseline: DriftBaseline,
        settings: DriftSettings,
        *,
        version: str,
        segments: list[str],
        false_alarms_per_year: float,
        state: WatchState | None,
    ) -> None:
        check_names(baseline, settings, segments)
        self.baseline = baseline
        self.state = state = _carry_over(state, baseline, settings)
        budgets = {kind: share * false_alarms_per_year for kind, share in BUDGET_SHARES.items()}
        self._drift = DataDriftWatch(baseline, version, settings, segments, budgets["data_drift"], state.drift)
        self._unfit = UnfitWatch(baseline, version, settings.min_effect, budgets["unfit_rate"], state.unfit)
        self._figures = Figures(baseline.encoder.channels, baseline.normal)
        if state.drift.alarm and not state.drift.holders:
            state.orphans.append(state.drift.alarm)
            state.drift.alarm = None

    def update(
        self, codes: Codes, clock: Floats, positions: Integers, timed: bool, expected_loss: Floats | None
    ) -> list[Alarm]:
        """Take the next records. `positions` count all records read, of any version, up to and including each."""
        if not len(codes):
            return []
        alarms = self.endings(int(positions[0]), float(clock[0]))
        bins, statuses, blames = self.baseline.encoder.split(codes)
        loss = self.baseline.loss
        relative_loss = expected_loss / loss if expected_loss is not None and loss else np.full(len(codes), np.nan)
        context = np.array([slots_of(clock, timed), loss_levels(relative_loss)], np.uint8).T
        stream, readable = Stream(np.hstack([bins, context]), clock, positions), is_readable(blames)
        alarms += self._drift.update(stream if readable.all() else stream.take(np.flatnonzero(readable)))
        alarms += self._unfit.update(Stream(np.hstack([statuses, context]), clock, positions), blames)
        return sorted(alarms, key=lambda alarm: alarm.record)

    def endings(self, record: int, clock: float) -> list[Alarm]:
        """Resolve the alarms that an earlier baseline, or earlier settings, raised."""
        orphans, self.state.orphans = self.state.orphans, []
        return [replace(orphan, state="resolved", record=record, time=clock, message=AFRESH) for orphan in orphans]

    def report(self) -> DriftReport:
        drift = self._drift
        health: dict[Kind, Health] = {
            "data_drift": "firing" if drift.state.alarm else drift.whole.health(),
            "unfit_rate": self._unfit.lookout.health(),
        }
        segments = []
        for segment, lookout in zip(drift.segments.values(), drift.parts.values(), strict=True):
            if recent := lookout.recent():
                effect = float(effects(recent, lookout.plan.priorities).max())
                segments.append(SegmentDrift(segment.field, segment.value, effect, lookout.health() == "firing"))
        if not (recent := drift.whole.recent()):
            return DriftReport(drift.whole.state.seen, health, [], segments)
        episode = drift.whole.state.episode
        fields = self._figures.measure(recent, episode.channels if episode else ())
        return DriftReport(recent.tally.size, health, fields, segments)


def check_names(baseline: DriftBaseline, settings: DriftSettings, segments: list[str]) -> None:
    channels = baseline.encoder.channels
    fields = list(dict.fromkeys(channel.field for channel in channels if channel.field))
    binned = [channel.name for channel in channels if not channel.is_signal]
    for key, names, allowed in (("drift.ignore", settings.ignore, fields), ("segments", segments, binned)):
        for name in names:
            if name not in allowed:
                hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(name, allowed, 1))
                raise InputError(
                    f"{key} names '{name}', which is not watched for drift.{hint} Choose from: {', '.join(allowed)}"
                )


def _carry_over(state: WatchState | None, baseline: DriftBaseline, settings: DriftSettings) -> WatchState:
    """Keep what still has a meaning if the baseline or the settings have changed."""
    digest = xxh3_64_hexdigest(pack([baseline.encoder, baseline.normal.shares]))
    state = state or WatchState(digest)
    if state.baseline != digest:
        raised = [alarm for alarm in (state.drift.alarm, state.unfit.alarm) if alarm]
        state = WatchState(digest, orphans=state.orphans + raised)
    if state.settings != (chosen := settings.model_dump_json()):
        state.settings = chosen
        for lookout in (*state.drift.lookouts.values(), state.unfit.lookout):
            lookout.evidence = lookout.evidence[:0]
    return state
