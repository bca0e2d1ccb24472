"""The geometry of the charts over time. The templates draw it as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from filters.wording import counted
from monitor.accuracy.report import Estimate
from monitor.durations import DAY, HOUR, MINUTE
from monitor.events import Window
from monitor.web.pages.episodes import Episode
from monitor.web.pages.wording import IN_OWN_UNITS, KINDS, count, figure, percent, utc

LEFT, RIGHT = 52, 948  # of the plot, in a picture that is 960 wide
TIME_STEPS = (1, 10, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY)
TICKS_ACROSS, TICKS_UP = 7, 4
HEADROOM = 0.08
LEAST_SPAN = 0.02  # of the largest value, so that a steady figure does not look wild


class Mark(NamedTuple):
    at: float
    label: str


class Stretch(NamedTuple):
    start: float
    width: float
    label: str


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = min(max((value - self.low) / ((self.high - self.low) or 1), 0), 1)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, step: float) -> list[float]:
        return [turn * step for turn in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


class Timeline:
    """Windows from left to right: by time, or by their records' numbers where they have none."""

    def __init__(self, windows: Sequence[Window], left: float = LEFT, right: float = RIGHT) -> None:
        self.windows, self.timed = windows, all(window.timed for window in windows)
        self.timed &= windows[-1].end - windows[0].start >= len(windows)  # a burst would be one point in time
        edges = [(one.start, one.end) if self.timed else (one.first_record - 1, one.last_record) for one in windows]
        self.across = Scale(edges[0][0], edges[-1][1], left, right)
        self.middles = [self.across((start + end) / 2) for start, end in edges]
        self.spans = [(self.across(start), max(self.across(end) - self.across(start), 1)) for start, end in edges]

    @property
    def ticks(self) -> list[Mark]:
        rough = (self.across.high - self.across.low) / TICKS_ACROSS
        if not self.timed:
            return [Mark(self.across(at), count(at)) for at in self.across.ticks(round_step(max(rough, 1)))]
        step = next((step for step in TIME_STEPS if step >= rough), math.ceil(rough / (7 * DAY)) * 7 * DAY)
        clock = "%H:%M" if step >= MINUTE else "%H:%M:%S"
        return [Mark(self.across(at), utc(at, clock if at % DAY else "%-d %b")) for at in self.across.ticks(step)]

    def name(self, window: Window) -> str:
        return utc(window.start) if self.timed else f"Records {window.first_record:,} to {window.last_record:,}"

    def alarm_lanes(self, episodes: Sequence[Episode]) -> dict[str, list[tuple[Episode, Stretch]]]:
        """When each kind of alarm was up."""
        lanes: dict[str, list[tuple[Episode, Stretch]]] = {}
        for kind, (title, _) in KINDS.items():
            for episode in (episode for episode in episodes if episode.fired.kind == kind):
                steps = episode.fired, episode.resolved
                start, end = ((step.time if self.timed else step.record) if step else math.inf for step in steps)
                if end >= self.across.low:
                    width = max(self.across(end) - self.across(start), 3)
                    lanes.setdefault(title, []).append((episode, Stretch(self.across(start), round(width, 1), title)))
        return lanes


class MetricChart:
    """A metric with its interval, beside what the reference would lead one to expect."""

    def __init__(
        self, timeline: Timeline, metric: str, levels: dict[str, float], top: float = 12, bottom: float = 212
    ) -> None:
        self.timeline, self.metric = timeline, metric
        estimates = [window.estimate for window in timeline.windows]
        self.measured = [_finite(estimate.metrics.get(metric)) if estimate else None for estimate in estimates]
        self.expected = [_finite(estimate.without_labels.get(metric)) if estimate else None for estimate in estimates]
        self.has_labels, self.is_empty = any(self.measured), not any(self.measured + self.expected)
        self.main = self.measured if self.has_labels else self.expected
        values = [end for one in self.main if one for end in (one.low, one.high)]
        values += [*(one.value for one in self.expected if one), *levels.values()]
        low, high = min(values, default=0), max(values, default=1)
        room = max((high - low) * HEADROOM, (abs(high) or 1) * LEAST_SPAN / 2)
        self.up = Scale(max(low - room, 0), min(high + room, math.inf if metric in IN_OWN_UNITS else 1), bottom, top)
        self.levels = [Mark(self.up(level), name) for name, level in levels.items()]

    @property
    def ticks(self) -> list[Mark]:
        ticks = self.up.ticks(round_step((self.up.high - self.up.low) / TICKS_UP))
        return [Mark(self.up(tick), figure(tick, self.metric).replace(".0%", "%")) for tick in ticks]

    def line(self, estimates: Sequence[Estimate | None]) -> str:
        return " ".join(_path([(across, self.up(one.value)) for across, one in run]) for run in self._runs(estimates))

    @property
    def band(self) -> str:
        outlines = (
            [(across, self.up(one.high)) for across, one in run]
            + [(across, self.up(one.low)) for across, one in reversed(run)]
            for run in self._runs(self.main)
        )
        return " ".join(_path(outline) + "Z" for outline in outlines)

    @property
    def readings(self) -> list[Stretch]:
        """What the pointer reveals over each window."""
        found = []
        for window, span, one in zip(self.timeline.windows, self.timeline.spans, self.main, strict=True):
            facts = [self.timeline.name(window)]
            if one:
                facts.append(
                    "{} ({} to {})".format(*(figure(end, self.metric) for end in (one.value, one.low, one.high)))
                )
            facts.append(f"{counted(window.records, 'record')}, {percent(window.unfit / max(window.records, 1))} unfit")
            facts += [counted(window.estimate.labels, "label")] if window.estimate else []
            found.append(Stretch(*span, " \N{MIDDLE DOT} ".join(facts)))
        return found

    def _runs(self, estimates: Sequence[Estimate | None]) -> list[list[tuple[float, Estimate]]]:
        """Unbroken by a window of which nothing is known. A window that stands alone is drawn over its width."""
        runs = []
        for is_known, places in groupby(range(len(estimates)), lambda place: estimates[place] is not None):
            run = [(place, one) for place in places if (one := estimates[place])]
            if len(run) == 1:
                start, width = self.timeline.spans[run[0][0]]
                runs.append([(start, run[0][1]), (start + width, run[0][1])])
            elif is_known:
                runs.append([(self.timeline.middles[place], one) for place, one in run])
        return runs


def round_step(rough: float) -> float:
    """The nearest step above that is 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(rough))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)


def _finite(estimate: Estimate | None) -> Estimate | None:
    return estimate if estimate and math.isfinite(estimate.value + estimate.low + estimate.high) else None


def _path(points: Sequence[tuple[float, float]]) -> str:
    return "M" + "L".join(f"{across:.1f} {up:.1f}" for across, up in points)
