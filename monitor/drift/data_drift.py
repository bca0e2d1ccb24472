"""The `data_drift` alarm, which is up while all traffic or any segment has drifted."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from monitor.alarms import Alarm
from monitor.drift.baseline import DriftBaseline
from monitor.drift.blocks import Stream
from monitor.drift.episode import News
from monitor.drift.lookout import Lookout, LookoutState, Plan
from monitor.drift.normal import Normal
from monitor.drift.priorities import drift_priorities
from monitor.drift.segments import find_segments
from monitor.drift.settings import DriftSettings
from monitor.drift.wording import ALL_TRAFFIC, tell_drift, tell_end

BLOCK, SEGMENT_BLOCK = 12, 32
SEGMENTS_BUDGET = 0.4  # of the false alarms, where there are segments
MOST_FIELDS = 10  # in an alarm
SUSPECTS = 3  # fields named for a change that no one field shows


class DataDriftState(Struct):
    lookouts: dict[str, LookoutState] = {}
    holders: dict[str, list[str]] = {}  # the lookouts that hold the alarm up, with the fields that they name
    alarm: Alarm | None = None  # while it is up


class DataDriftWatch:
    def __init__(
        self,
        baseline: DriftBaseline,
        version: str,
        settings: DriftSettings,
        segments: list[str],
        false_alarms_per_year: float,
        state: DataDriftState,
    ) -> None:
        self.baseline, self.version, self.state = baseline, version, state
        self.segments = {f"{each.field} is {each.value}": each for each in find_segments(baseline, segments)}
        state.lookouts = {name: state.lookouts.get(name) or LookoutState() for name in (ALL_TRAFFIC, *self.segments)}
        state.holders = {name: fields for name, fields in state.holders.items() if name in state.lookouts}

        def lookout(name: str, normal: Normal, share: float, block: int) -> Lookout:
            priorities = drift_priorities(baseline.encoder.channels, normal, settings.ignore)
            plan = Plan(priorities, settings.min_effect, share * false_alarms_per_year, block)
            return Lookout(normal, plan, state.lookouts[name])

        self.whole = lookout(ALL_TRAFFIC, baseline.normal, 1 - SEGMENTS_BUDGET * bool(self.segments), BLOCK)
        self.parts: dict[str, Lookout] = {}
        for name, segment in self.segments.items():
            sample = baseline.sample.take(segment.holds(baseline.sample.codes))
            normal = Normal.learn(baseline.normal.layout, sample, baseline.encoder.signals)
            self.parts[name] = lookout(name, normal, SEGMENTS_BUDGET / len(self.segments), SEGMENT_BLOCK)

    def update(self, stream: Stream) -> Iterator[Alarm]:
        """Segments catch up before each piece of news about all traffic, which decides what is made of theirs."""
        start = 0
        for news in self.whole.update(stream):
            end = int(np.searchsorted(stream.positions, news.record, side="right"))
            yield from self._update_segments(stream.take(slice(start, end)))
            yield from self._tell(ALL_TRAFFIC, news)
            start = end
        yield from self._update_segments(stream.take(slice(start, None)))

    def _update_segments(self, stream: Stream) -> Iterator[Alarm]:
        told = [
            (name, news)
            for name, segment in self.segments.items()
            if len(rows := np.flatnonzero(segment.holds(stream.codes)))
            for news in self.parts[name].update(stream.take(rows))
        ]
        for name, news in sorted(told, key=lambda each: each[1].record):
            yield from self._tell(name, news)

    def _tell(self, name: str, news: News) -> Iterator[Alarm]:
        """Fold one lookout's news into the one alarm. A segment that only echoes what is known stays silent."""
        state, holders, channels = self.state, self.state.holders, self.baseline.encoder.channels
        if news.state == "resolved":
            if holders.pop(name, None) is None:
                return
            for echo in self.parts.keys() - holders.keys() if name == ALL_TRAFFIC else ():
                self.parts[echo].dismiss()
            fields, message = self._named(), tell_end(news, channels, name, list(holders))
        else:
            fields, message = self._fields(news), tell_drift(news, channels, self.baseline.loss, name)
            is_echo = name != ALL_TRAFFIC and name not in holders and not set(fields[:1]).isdisjoint(self._named())
            if not (is_echo and ALL_TRAFFIC in holders):
                holders[name] = fields
            if is_echo:
                return
        alarm = news.alarm("data_drift", self.version, state.alarm, not holders, fields, message)
        state.alarm = alarm if holders else None
        yield alarm

    def _named(self) -> list[str]:
        return list(dict.fromkeys(field for fields in self.state.holders.values() for field in fields))

    def _fields(self, news: News) -> list[str]:
        """The fields that moved or, where only their combination did, those that lean most."""
        channels, owners = self.baseline.encoder.channels, self.baseline.normal.layout.channels
        moved = [field for owner in owners[news.moves] if (field := channels[owner].field)]
        leaning = (field for owner in owners[np.argsort(-news.comparison.evidence)] if (field := channels[owner].field))
        return list(dict.fromkeys(moved))[:MOST_FIELDS] or list(dict.fromkeys(leaning))[:SUSPECTS]
