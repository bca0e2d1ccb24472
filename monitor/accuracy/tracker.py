"""One model's accuracy, from its served records and their labels."""

from collections.abc import Mapping, MutableMapping

import numpy as np
import polars as pl

from filters.arrays import Floats, Integers, Mask
from filters.records import Records
from monitor.accuracy import votes
from monitor.accuracy.baseline import NO_STRATUM, STRATA, AccuracyBaseline
from monitor.accuracy.report import AccuracyReport, WindowEstimate
from monitor.accuracy.reporting import Reporter
from monitor.accuracy.sample import MOST_ROWS, is_notable
from monitor.accuracy.scoring import ROLES, Scorer
from monitor.accuracy.settings import DAY, AccuracySettings
from monitor.accuracy.silence import Silence, matured_labels
from monitor.accuracy.state import Due, TrackerState
from monitor.accuracy.table import SEGMENT, Table, height, prefixed, take, totals_by
from monitor.accuracy.tally import ASKED, KEPT_OUT, LABELLED, LOSS, SERVED, USED, Tally, add_labels, sums_shape
from monitor.accuracy.versions import Versions, in_order_of_appearance
from monitor.alarms import Alarm

__all__ = ["Tracker", "TrackerState"]

THINNED_SPAN = 30 * DAY
MOST_NAMES = 2 * MOST_ROWS  # at this many, those no longer in use are forgotten

NAMED = ("version", "prediction", "label")
COPIED = ("sequence", "window", "clock", "stratum", "confidence", "fingerprint", "chance", "picked")


class Tracker:
    def __init__(
        self,
        baselines: Mapping[str, AccuracyBaseline],
        settings: AccuracySettings,
        *,
        segments: list[str],
        false_alarms_per_year: float,
        state: TrackerState | None,
        tallies: MutableMapping[int, Tally],
    ) -> None:
        self._versions = Versions(baselines, settings, false_alarms_per_year, state)
        self.state, self._tallies, newest = self._versions.state, tallies, self._versions.newest
        self._scorer = Scorer(newest.task, newest.classes, self.state.names)
        self._silence = Silence(settings.outcomes, newest, self._scorer) if settings.outcomes.silence_means else None
        wait = self._silence.wait if self._silence else 0.0
        self.state.sample.thinned_span = THINNED_SPAN + wait if wait or newest.classes.rare else None
        self._segments, self._shape = [SEGMENT + name for name in segments], sums_shape(newest.task)
        self._reporter = Reporter(self._versions, settings, self._scorer, wait)
        for name in prefixed(self.state.sample.rows, SEGMENT).keys() - set(segments):
            del self.state.sample.rows[SEGMENT + name]

    def serve(self, served: pl.DataFrame) -> None:
        """Records in order, all of one window."""
        state, rows = self.state, {name: served[name].to_numpy() for name in ("sequence", "clock", "stratum", "picked")}
        sequences, clocks, window = rows["sequence"], rows["clock"], served["window"][0]
        tally = self._tallies.get(window)
        if tally is None or tally.first < state.first_record:
            tally = Tally(int(sequences[0]), 0, float(clocks[0]), labels=tally.labels if tally else 0)
        tally.last, tally.clock = int(sequences[-1]), max(tally.clock, float(clocks.max()))
        picks = int(np.count_nonzero(rows["picked"]))
        tally.pending += picks
        state.supply.counts.asked += picks
        state.records, state.clock, state.window = tally.last, max(state.clock, tally.clock), window
        counted: dict[int, Mask | None] = {SERVED: None, ASKED: rows["picked"]}
        if self._silence:
            counted |= self._label_silently(self._silence, served, rows)
            self._silence.note_due(state, self._tallies, sequences, clocks)
        for name, own in _by_version(served["version"]).items():
            timeline = self._versions.serving(name).timeline
            starts = timeline.extend(sequences[own], clocks[own])
            sizes = np.diff(starts, append=len(sequences[own]))
            cells = np.repeat(np.arange(len(starts)) * (STRATA + 1), sizes) + rows["stratum"][own]
            layers = tally.sums.setdefault(name, np.zeros((2, *self._shape)))
            for row, chosen in counted.items():
                counts = np.bincount(cells if chosen is None else cells[chosen[own]], None, len(starts) * (STRATA + 1))
                counts = counts.reshape(len(starts), -1)[:, :STRATA]
                timeline.sums[-len(starts) :, row] += counts
                layers[USED, row] += counts.sum(0)
        self._tallies[window] = tally

    def answer(self, served: pl.DataFrame, old: pl.DataFrame, new: pl.DataFrame) -> list[Alarm]:
        """`old` holds the earlier answers for the records that `new` touches, and `served` those records."""
        changes, alarms = self._judged(served, new, votes.changes(old, new, self._scorer)), []
        # Silence matures between labels, at a record that does not depend on how batches fall.
        while self.state.due and (later := changes["at"] > self.state.due[0].at).any():
            alarms += self._apply(take(changes, ~later)) + self._mature(self.state.due.pop(0))
            changes = take(changes, later)
        alarms += self._apply(changes)
        repeated = new["sequence"].filter(new["sequence"].is_duplicated())
        self.state.supply.answered_again({*old["sequence"].to_list(), *repeated.to_list()})
        self._forget_names()
        return alarms

    def advance(self, record: int, clock: float) -> list[Alarm]:
        """Time has passed, and every label up to this moment has been given to `answer`."""
        state = self.state
        state.clock, alarms, state.endings = max(state.clock, clock), state.endings, []
        if self._silence:
            self._silence.note_due(state, self._tallies, np.array([record]), np.array([clock]))
        while state.due and (state.due[0].at, state.due[0].at_clock) < (record, clock):
            alarms += self._mature(state.due.pop(0))
        for version in state.versions.values():
            version.timeline.coarsen(record)
        return alarms

    def retire(self, version: str) -> None:
        """The version has no more traffic. Its late labels still count, but raise no alarms."""
        self._versions.retire(version)

    def window(self, number: int) -> WindowEstimate:
        return self._reporter.window(self._tallies.get(number) or Tally(0, 0, 0))

    def report(self) -> AccuracyReport:
        return self._reporter.report(self._tallies.get(self.state.window))

    def _rows(self, served: pl.DataFrame, places: Integers, labels: list[str | None]) -> Table:
        """Some of the served records, scored against a label each."""
        segments = [name for name in self._segments if name in served]
        columns = {name: served[name].gather(places).to_list() for name in ("version", "prediction", *segments)}
        records = Records(columns | {"label": labels}, len(places))
        rows = {name: served[name].to_numpy()[places] for name in COPIED}
        rows |= {name: self._scorer.codes(records.words(name)) for name in ("version", *segments)}
        return rows | self._scorer.score(records, ROLES)

    def _judged(self, served: pl.DataFrame, new: pl.DataFrame, changes: Table) -> Table:
        """The changes of standing with their records and losses, and whether the estimates use them."""
        arrivals = take({name: new[name].to_numpy() for name in ("sequence", "at", "at_clock")}, changes["answer"])
        known = served["sequence"].to_numpy()
        order = np.argsort(known, kind="stable")
        places = order[np.searchsorted(known, arrivals["sequence"], sorter=order)]
        changes |= arrivals | self._rows(served, places, changes.pop("text").tolist())
        usable = np.isfinite(changes["loss"]) & (changes["stratum"] != NO_STRATUM)
        usable &= changes["sequence"] >= self.state.first_record
        given = usable & (changes["role"] == votes.GIVEN)
        # Where the sampler was at work, a label for a record that it passed over was volunteered.
        sampled = changes["picked"] | ((changes["chance"] == 0) & (self._silence is None))
        changes["silent"] = self._silence.covers(changes["prediction"]) if self._silence else np.zeros_like(usable)
        used = changes["used"] = (given & sampled) | (usable & changes["silent"])
        changes["usable"] = usable
        replacing = np.append(False, used[:-1] & (changes["answer"][1:] == changes["answer"][:-1]))[: len(used)]
        changes["first"] = used & (changes["count"] > 0) & ~replacing
        return changes

    def _apply(self, changes: Table) -> list[Alarm]:
        if not height(changes):
            return []
        self._note_supply(changes)
        amounts, used = self._amounts(changes), changes["used"]
        self._add_to_tallies(changes, amounts)
        if used.any():
            self.state.sample.revise(take(changes, used))
        alarms = []
        for code in np.unique(changes["version"][used]).tolist():
            name = self.state.names[code]
            if not (version := self.state.versions.get(name)):
                continue
            slices = version.timeline.slices_of(changes["sequence"])
            own = used & (changes["version"] == code) & (slices >= 0)
            add_labels(version.timeline.sums, slices[own], changes["stratum"][own], amounts[own])
            if own.any() and not (self._silence or version.retired):
                labels = take(changes, own)
                mixes = version.timeline.mix_before(labels["sequence"], labels["at"])
                alarms += self._versions.watch(name).update(version.watch, name, labels, mixes, self._scorer)
        return [alarm for _, alarm in sorted(alarms, key=lambda found: found[0])]

    def _amounts(self, changes: Table) -> Floats:
        """What each change adds to the rows of the sums from LABELLED on."""
        amounts = np.stack([np.ones(height(changes)), changes["loss"]], 1)
        if "error" in changes:
            amounts = np.column_stack([amounts, changes["error"] ** 2, changes["error"]])
        elif self._silence:
            amounts[:, 0] -= changes["silent"]
            amounts[:, 1] -= changes["silent"] & (changes["prediction"] != self._silence.code)
        return np.where(changes["usable"][:, None], amounts * changes["count"][:, None], 0)

    def _add_to_tallies(self, changes: Table, amounts: Floats) -> None:
        keys = changes["window"].astype(np.int64) << 32 | changes["version"]
        distinct, groups = np.unique(keys, return_inverse=True)
        sums = np.zeros((len(distinct) * 2, self._shape[0], STRATA + 1))
        add_labels(sums, 2 * groups + np.where(changes["used"], USED, KEPT_OUT), changes["stratum"], amounts)
        answered = changes["picked"] & np.isin(changes["role"], (votes.GIVEN, votes.SKIPPED))
        labels = totals_by(groups, changes["count"] * (changes["role"] != votes.SKIPPED))
        answers = totals_by(groups, changes["count"] * answered)
        for place, (window, code) in enumerate(divmod(key, 1 << 32) for key in distinct.tolist()):
            if tally := self._tallies.get(window):
                tally.labels += int(labels[place])
                tally.pending -= int(answers[place])
                if tally.first >= self.state.first_record and (name := self.state.names[code]) in tally.sums:
                    tally.sums[name] += sums[2 * place : 2 * place + 2, :, :STRATA]
                self._tallies[window] = tally

    def _note_supply(self, changes: Table) -> None:
        supply, newest = self.state.supply, self._versions.newest
        supply.count(changes)
        supply.question(changes, newest)
        if changes["first"].any():
            supply.arrived(take(changes, changes["first"]))
        if newest.class_shares:
            supply.meet([self.state.names[code] for code in np.unique(changes["label"]).tolist()], newest.classes)

    def _label_silently(self, silence: Silence, served: pl.DataFrame, rows: Table) -> dict[int, Mask]:
        predictions = self._scorer.class_codes(Records.from_frame(served.select("prediction")).words("prediction"))
        covered = silence.covers(predictions) & (rows["stratum"] != NO_STRATUM)
        wrong, places = covered & (predictions != silence.code), np.flatnonzero(covered)
        notable = is_notable(rows["stratum"][places], wrong[places])
        places = places[self.state.sample.admits(rows["sequence"][places], notable)]
        self.state.sample.add(self._rows(served, places, [self.state.silent_class] * len(places)))
        self._forget_names()
        return {LABELLED: covered, LOSS: wrong}

    def _mature(self, due: Due) -> list[Alarm]:
        tally, alarms = self._tallies.get(due.window), []
        # With no outcomes coming in, silence proves nothing.
        if not tally or tally.first < self.state.first_record or self._reporter.overdue(due.at_clock):
            return []
        for name in tally.sums:
            version, labels = self.state.versions.get(name), matured_labels(tally, name, due)
            if version and height(labels) and not version.retired and version.timeline.firsts[0] <= tally.last:
                mixes = np.tile(tally.sums[name][USED, SERVED], (height(labels), 1))
                alarms += self._versions.watch(name).update(version.watch, name, labels, mixes, self._scorer)
        return [alarm for _, alarm in alarms]

    def _forget_names(self) -> None:
        state = self.state
        tables = [state.sample.rows, *(version.watch.journal for version in state.versions.values())]
        if len(state.names) > MOST_NAMES:
            columns = [table[name] for table in tables for name in table if name in NAMED or name.startswith(SEGMENT)]
            for code in state.names.keys() - set(np.concatenate([np.zeros(0, np.uint32), *columns]).tolist()):
                del state.names[code]


def _by_version(versions: pl.Series) -> dict[str, Integers | slice]:
    names = in_order_of_appearance(versions)
    return {name: np.flatnonzero(versions == name) if len(names) > 1 else slice(None) for name in names}
