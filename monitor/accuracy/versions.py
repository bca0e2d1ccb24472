"""Each version's baseline, estimator and watch, and its state kept in step with them."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from monitor.accuracy.baseline import AccuracyBaseline
from monitor.accuracy.estimates import Estimator
from monitor.accuracy.settings import AccuracySettings
from monitor.accuracy.state import TrackerState, VersionState
from monitor.accuracy.tally import sums_shape
from monitor.accuracy.timeline import Timeline
from monitor.accuracy.watch import Watch, WatchState, resolve

MOST_RETIRED = 4  # versions that are remembered after their traffic has ended, for their late labels


class Versions:
    """A version with no baseline of its own is judged by the newest, on trust in nothing but the labels."""

    def __init__(
        self,
        baselines: Mapping[str, AccuracyBaseline],
        settings: AccuracySettings,
        false_alarms_per_year: float,
        state: TrackerState | None,
    ) -> None:
        self.newest = list(baselines.values())[-1]
        own: dict[str | None, AccuracyBaseline] = dict([*baselines.items(), (None, self.newest)])
        budget = false_alarms_per_year / len(baselines)
        self._estimators = {name: Estimator(baseline, settings, name is not None) for name, baseline in own.items()}
        self._watches = {name: Watch(baseline, settings, budget, name is not None) for name, baseline in own.items()}
        meaning = self.newest.task, settings.outcomes.silence_means, settings.outcomes.never_for
        self.state = state or TrackerState(*meaning)
        if meaning != (self.state.task, self.state.silent_class, self.state.never_for):
            self._start_afresh(TrackerState(*meaning))
        for name, version in list(self.state.versions.items()):
            estimator = self.estimator(name)
            if version.trusted != estimator.trusted or not np.array_equal(
                version.expected, estimator.baseline.expected
            ):
                self._end_alarms(name, "The baseline was replaced.")
                del self.state.versions[name]
            elif version.watch.subjects != self.watch(name).subjects:
                self._end_alarms(name, "The settings now watch something else.")

    def estimator(self, name: str) -> Estimator:
        return self._estimators.get(name, self._estimators[None])

    def watch(self, name: str) -> Watch:
        return self._watches.get(name, self._watches[None])

    def serving(self, name: str) -> VersionState:
        if name not in self.state.versions:
            estimator, watch = self.estimator(name), WatchState(self.watch(name).subjects)
            timeline = Timeline.empty(sums_shape(self.state.task))
            self.state.versions[name] = VersionState(estimator.baseline.expected, estimator.trusted, timeline, watch)
        self.state.versions[name].retired = False
        return self.state.versions[name]

    def retire(self, name: str) -> None:
        versions = self.state.versions
        if name in versions:
            self._end_alarms(name, "This version no longer has traffic.")
            versions[name] = versions.pop(name)
            versions[name].retired = True
        for forgotten in [name for name, version in versions.items() if version.retired][:-MOST_RETIRED]:
            del versions[forgotten]

    def _start_afresh(self, fresh: TrackerState) -> None:
        old = self.state
        for name in old.versions:
            self._end_alarms(name, "The settings now read labels in another way.")
        fresh.first_record, fresh.records, fresh.clock = old.records + 1, old.records, old.clock
        fresh.window, fresh.waiting_window = old.window, max(old.window, 0)
        fresh.supply, fresh.endings = old.supply, old.endings
        self.state = fresh

    def _end_alarms(self, name: str, why: str) -> None:
        state, watch = self.state, self.state.versions[name].watch
        state.endings += [resolve(watch, kind, state.records, state.clock, why) for kind in list(watch.raised)]
        state.versions[name].watch = WatchState(self.watch(name).subjects)


def in_order_of_appearance(versions: pl.Series) -> list[str]:
    """Mostly there is one, and to confirm that is ten times as fast as to list them."""
    return [versions[0]] if (versions == versions[0]).all() else versions.unique(maintain_order=True).to_list()
