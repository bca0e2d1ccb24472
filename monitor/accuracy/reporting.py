"""What the tracker knows, as estimates for a window and as the current picture."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from monitor.accuracy import notes
from monitor.accuracy.baseline import FIT, STRATA
from monitor.accuracy.diagnosis import diagnose
from monitor.accuracy.estimates import Belief
from monitor.accuracy.evaluation import measure
from monitor.accuracy.headline import overall_metric, watched_metrics
from monitor.accuracy.report import AccuracyReport, Basis, Diagnosis, Evaluation, Metrics, WindowEstimate
from monitor.accuracy.scoring import Scorer
from monitor.accuracy.settings import DAY, AccuracySettings
from monitor.accuracy.table import Table, height, take
from monitor.accuracy.tally import ASKED, LABELLED, NEARLY_ALL, SERVED, Tally
from monitor.accuracy.timeline import Stretch
from monitor.accuracy.versions import Versions
from monitor.accuracy.watch import KINDS
from monitor.alarms import Health, Kind

# The current records are those of the last day, or the last part of all so far, within these bounds.
FEWEST_CURRENT, MOST_CURRENT, CURRENT_PART = 1_000, 20_000, 0.05
DIAGNOSED_LABELS = 500


@dataclass(frozen=True)
class Picture:
    """Some records of one or more versions."""

    measured: Belief | None
    expected: Belief | None
    basis: Basis


class Reporter:
    def __init__(self, versions: Versions, settings: AccuracySettings, scorer: Scorer, wait: float) -> None:
        """`wait` is the seconds after which silence is a label, or 0 where it never is."""
        self._versions, self._state, self._scorer, self._wait = versions, versions.state, scorer, wait
        self._settings, self._watched = settings, watched_metrics(versions.newest, settings)
        self._patience = max(settings.labels_due_days * DAY, wait)

    def overdue(self, clock: float) -> bool:
        return self._state.supply.overdue(clock, self._patience)

    def window(self, tally: Tally) -> WindowEstimate:
        stretches = {}
        for name, own in tally.usable().items() if tally.first >= self._state.first_record else ():
            version = self._state.versions.get(name)
            span = tally.first, tally.last, tally.clock
            stretches[name] = version.timeline.around(*span, own) if version else Stretch.alone(own, tally.clock)
        picture = self._picture(stretches)
        return WindowEstimate(
            metrics=self._metrics(picture.measured),
            without_labels=self._metrics(picture.expected),
            labels=tally.labels,
            provisional=self._provisional(tally),
            basis=picture.basis,
        )

    def report(self, open_window: Tally | None) -> AccuracyReport:
        state, span = self._state, self._current_records()
        latest = {name: version.timeline.latest(state.records - span + 1) for name, version in state.versions.items()}
        stretches = {name: stretch for name, stretch in latest.items() if stretch}
        picture, served = self._picture(stretches), {name: s.own[SERVED].sum() for name, s in stretches.items()}
        main = max(served, key=served.__getitem__, default="")
        watch, metrics, rows = self._versions.watch(main), self._metrics(picture.measured), self._weighted_sample()
        stopped = self.overdue(state.clock) or (not self._wait and state.supply.paused(state.records, span))
        remarks = [
            *notes.about_supply(state.supply.counts, self._settings, stopped),
            *notes.about_labels(state, stretches, picture.basis),
        ]
        return AccuracyReport(
            health={kind: self._health(kind, main, stopped) for kind in KINDS},
            headline=self._watched[0].name,
            metrics=metrics,
            without_labels=self._metrics(picture.expected),
            records=int(sum(served.values())),
            baseline={name: known.value for name, known in watch.baseline.metrics.items()},
            limits=dict(watch.decay.limits.items()),
            basis=picture.basis,
            provisional=open_window is not None and self._provisional(open_window),
            counts=replace(state.supply.counts),
            last_label_time=state.supply.last_time,
            recent=self._recent(rows if picture.basis != "one_sided" else {}),
            diagnosis=self._diagnosis(main, picture, metrics, rows),
            suspicious=state.suspicious,
            second_opinions=list(state.supply.second_opinions),
            notes=list(dict.fromkeys(remarks)),
        )

    def _current_records(self) -> int:
        state = self._state
        timelines = [version.timeline for version in state.versions.values()]
        today = sum(timeline.sums[timeline.clocks > state.clock - DAY, SERVED].sum() for timeline in timelines)
        return int(np.clip(min(today, CURRENT_PART * state.records), FEWEST_CURRENT, MOST_CURRENT))

    def _picture(self, stretches: dict[str, Stretch]) -> Picture:
        if self._wait:
            heard = self._state.supply.last_time
            # Silence since the outcomes stopped coming proves nothing.
            until = -np.inf if heard is None else min(self._state.clock, heard + self._patience) - self._wait
            stretches = {name: stretch.labelled_until(until) for name, stretch in stretches.items()}
        stretches = {name: stretch for name, stretch in stretches.items() if stretch.own[SERVED].any()}
        basis, estimators = self._basis(stretches), list(map(self._versions.estimator, stretches))
        pairs = list(enumerate(zip(estimators, stretches.values(), strict=True)))
        measured = (estimator.measure(stretch, seed) for seed, (estimator, stretch) in pairs)
        expected = (estimator.expect(stretch.own[SERVED], seed) for seed, (estimator, stretch) in pairs)
        return Picture(
            None if basis in ("no_labels", "one_sided") else _total(measured),
            _total(expected) if all(estimator.baseline.informed for estimator in estimators) else None,
            basis,
        )

    def _basis(self, stretches: dict[str, Stretch]) -> Basis:
        def total(row: int, own: bool = False) -> float:
            return sum(float((part.own[row] if own else part.sums[:, row]).sum()) for part in stretches.values())

        if total(LABELLED) <= 0:
            return "no_labels"
        if self._wait:
            return "silence"
        if total(LABELLED, own=True) >= NEARLY_ALL * total(SERVED, own=True):
            return "all_outcomes"
        if total(ASKED, own=True):
            return "sample"
        versions = (self._state.versions.get(name) for name in stretches)
        if any(version and version.watch.one_sided is not None for version in versions):
            return "one_sided"
        return "sample" if self._settings.has_budget and total(ASKED) else "own_labels"

    def _metrics(self, belief: Belief | None) -> Metrics:
        if belief is None:
            return {}
        newest = self._versions.newest
        return belief.errors() if newest.errors else belief.shares([overall_metric(newest), *self._watched])

    def _provisional(self, tally: Tally) -> bool:
        age, supply = self._state.clock - tally.clock, self._state.supply
        if self._wait:
            return age < self._wait
        if tally.total(LABELLED) >= tally.total(SERVED):
            return False
        if tally.pending > 0:
            return age < max(self._patience, supply.usual_delay())
        return not tally.total(ASKED) and age < supply.usual_delay()

    def _health(self, kind: Kind, main: str, stopped: bool) -> Health:
        versions = self._state.versions
        if any(kind in version.watch.raised for version in versions.values()):
            return "firing"
        if stopped or main not in versions or not self._versions.watch(main).can_tell(kind):
            return "short_of_data"
        return "ok" if versions[main].watch.informed else "short_of_data"

    def _weighted_sample(self) -> Table:
        """Each row stands for its share of the records of its version and stratum, whoever chose or skipped it."""
        state, rows = self._state, self._state.sample.rows
        if height(rows) and self._wait:
            rows = take(rows, rows["clock"] <= (state.clock - self._wait if state.supply.last_time else -np.inf))
        if not height(rows):
            return {}
        strata, weights = rows["stratum"], 1 / rows["kept"].astype(float)
        factors, span = np.full(len(strata), np.nan), (rows["sequence"].min(), rows["sequence"].max())
        for code in np.unique(rows["version"]).tolist():
            if version := state.versions.get(state.names[code]):
                own = (rows["version"] == code) & (version.timeline.slices_of(rows["sequence"]) >= 0)
                sums, held = version.timeline.between(*span), np.bincount(strata[own], weights[own], STRATA)
                complete = sums[LABELLED] >= NEARLY_ALL * sums[SERVED]
                factors[own] = np.where(complete, 1, np.maximum(sums[SERVED] / np.maximum(held, 1), 1))[strata[own]]
        return take(rows | {"weight": weights * factors, "fit": FIT[strata]}, np.isfinite(factors))

    def _recent(self, rows: Table) -> Evaluation:
        found = replace(measure(rows, self._scorer), new_classes=list(self._state.supply.new_classes))
        if self._settings.outcomes.never_for:
            # Whole predictions are missing from the rows, so all that is counted by true class would be wrong.
            groups = (*found.classes, *found.fitness, *found.segments, *found.versions)
            for metrics in (found.metrics, *(group.metrics for group in groups)):
                for name in metrics.keys() - {"accuracy", "precision"}:
                    del metrics[name]
        return found

    def _diagnosis(self, main: str, picture: Picture, metrics: Metrics, rows: Table) -> Diagnosis | None:
        """Of the watched metric that has fallen most, if it has clearly fallen or an alarm is up."""
        baseline, measured, expected = self._versions.watch(main).baseline, picture.measured, picture.expected
        if not (measured and expected and height(rows)):
            return None
        alarms = [alarm for version in self._state.versions.values() for alarm in version.watch.raised.values()]
        drops = {}
        for metric in self._watched:
            if (now := metrics.get(metric.name)) and (usual := baseline.metrics.get(metric.name)):
                least = metric.turn(now.value) if alarms else min(metric.turn(now.low), metric.turn(now.high))
                if least > metric.turn(usual.value):
                    drops[metric.turn(now.value) - metric.turn(usual.value)] = metric
        if not drops:
            return None
        sequences = np.sort(rows["sequence"])
        since = min([alarm.began_record for alarm in alarms], default=sequences[-DIAGNOSED_LABELS:][0])
        labels = take(rows | {"count": np.ones(len(sequences))}, rows["sequence"] >= since)
        totals = measured.served, expected.lost[0], measured.lost[0]
        return diagnose(drops[max(drops)], baseline, totals, labels, self._scorer.names)


def _total(beliefs: Iterable[Belief]) -> Belief | None:
    parts = list(beliefs)
    return sum(parts[1:], parts[0]) if parts else None
