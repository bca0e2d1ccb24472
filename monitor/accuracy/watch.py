"""The two alarms of one model version. Only labels raise them, and only labels resolve them."""

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from filters.arrays import Floats, Mask
from monitor.accuracy import journal
from monitor.accuracy.allocation import chances_by_stratum
from monitor.accuracy.baseline import AccuracyBaseline
from monitor.accuracy.evidence import ConceptEvidence, DecayEvidence, surprising_losses
from monitor.accuracy.explanation import explain
from monitor.accuracy.headline import watched_metrics
from monitor.accuracy.parts import parts_of
from monitor.accuracy.scoring import Scorer
from monitor.accuracy.sequential import Suspicion, Test
from monitor.accuracy.settings import AccuracySettings
from monitor.accuracy.table import SEGMENT, Table, height, stack, take, trailing_mean
from monitor.alarms import BUDGET_SHARES, YEAR, Alarm, Kind

KINDS: tuple[Kind, ...] = ("concept_drift", "accuracy_decay")
# At 0 the budget is a bound. The evidence for concept drift overshoots its threshold, and its null leaves room, so at 0
# it would spend under a fifth of its share. benchmarks/intervals.py counts the false alarms.
THRESHOLDS: dict[Kind, float] = {"concept_drift": -1.1, "accuracy_decay": 0.0}
CORROBORATION = 4.0  # once concept drift is proven, decay is a question of size and needs this much less log-evidence
USUAL_RATE = 0.01  # taken for a budget in labels a day, whose rate varies
LABELS_TO_TELL = 30
ALL_REPEATS = 0.97
REVIEW_EVERY = 500  # labels between two looks at the causes of an alarm that is up

REMEMBERED = {"sequence", "clock", "fingerprint", "stratum", "chance", "loss", "count", "first", "prediction", "label"}
RESOLVED: dict[Kind, str] = {
    "concept_drift": "New labels show familiar inputs to be right as often as they should be.",
    "accuracy_decay": "New labels show the model to be within its limit again.",
}


class WatchState(Struct):
    subjects: list[str] = []  # what the tests' hypotheses are about
    tests: dict[Kind, Test] = {}
    raised: dict[Kind, Alarm] = {}
    suspicion: Suspicion = field(default_factory=Suspicion)
    journal: Table = {}
    rows: int = 0  # that have been through the journal
    labels: float = 0.0  # that have counted
    one_sided: str | None = None  # the class that labels are all of

    @property
    def informed(self) -> bool:
        """Whether enough labels have counted, and the latest were not nearly all of one class or one input."""
        return self.labels >= LABELS_TO_TELL and self.one_sided is None and self.journal["repeat"].mean() < ALL_REPEATS


class Watch:
    """`trusted` is false for a version that is judged by the baseline of another, which says nothing of its concept."""

    def __init__(
        self, baseline: AccuracyBaseline, settings: AccuracySettings, false_alarms_per_year: float, trusted: bool
    ) -> None:
        self.baseline, self.watched = baseline, watched_metrics(baseline, settings)
        self.decay = DecayEvidence(baseline, settings)
        self.concept = ConceptEvidence(baseline, settings) if trusted and baseline.labels else None
        self.subjects = [
            *self.decay.limits,
            f"{len(parts_of(baseline, settings, trusted))} parts, {self.decay.hypotheses} bets",
        ]
        # How many records a pick of each stratum stands for, against the average pick.
        rate = settings.label_rate or USUAL_RATE
        self._weights = rate / chances_by_stratum(baseline, rate)
        self._budget = false_alarms_per_year / YEAR

    def can_tell(self, kind: Kind) -> bool:
        return self.concept is not None if kind == "concept_drift" else bool(self.decay.limits)

    def update(
        self, state: WatchState, version: str, new: Table, mixes: Floats, scorer: Scorer
    ) -> list[tuple[int, Alarm]]:
        """The alarms, each with the answer that brought it about.

        Rows of `new` that share an `answer` are one step: a correction, or a window whose silence has matured.
        """
        start = height(state.journal)
        labels = self._append(state, new, scorer)
        strata, losses, counts = new["stratum"], new["loss"], labels["count"][start:, None]
        counts = counts * journal.independence(labels["sequence"], self.baseline.burstiness)[start:, None]
        steps = journal.step_starts(new["answer"])
        ends = np.append(steps[1:], len(strata))
        stakes = np.log(self._budget * np.add.reduceat(journal.spacings(labels, state.rows, start), steps))
        reviews = np.flatnonzero((state.rows + ends) // REVIEW_EVERY > (state.rows + steps) // REVIEW_EVERY)
        thresholds, alarms = np.full(len(steps), THRESHOLDS[KINDS[0]]), []
        for kind in filter(self.can_tell, KINDS):
            if self.concept and kind == "concept_drift":
                log_ratios = self.concept.of(strata, losses)
                state.suspicion.hear(log_ratios * np.clip(counts, -1, 1))
                surprises = labels["first"] & (labels["loss"] > surprising_losses(self.baseline)[labels["stratum"]])
                log_ratios *= journal.damping(surprises & ~labels["repeat"])[start:, None]
            else:
                steady = trailing_mean(labels["repeat"], journal.RECENT)[start:, None] < journal.FLOODED
                log_ratios = self.decay.of(strata, losses, labels["weight"][start:], mixes * steady)
            test = state.tests.setdefault(kind, Test.fresh(log_ratios.shape[1]))
            firing = np.full(len(steps), test.firing)
            turns = test.run(
                np.add.reduceat(log_ratios * counts, steps), stakes + np.log(BUDGET_SHARES[kind]), thresholds
            )
            for step in turns:
                firing[step:] ^= True
            for step in sorted({*turns, *reviews[firing[reviews]].tolist()}):
                stop, last = start + ends[step], ends[step] - 1
                known = take(labels, slice(max(stop - journal.LENGTH, 0), stop))
                moment = version, int(new["at"][last]), float(new["at_clock"][last])
                if firing[step]:
                    alarm = self._raise(state, kind, known, moment, scorer)
                else:
                    alarm = resolve(state, kind, *moment[1:], RESOLVED[kind])
                alarms += [(int(new["answer"][last]), alarm)] if alarm else []
            thresholds = THRESHOLDS["accuracy_decay"] - CORROBORATION * firing
        state.rows += len(strata)
        state.labels += float(labels["count"][start:].sum())
        state.journal = take(labels, slice(-journal.LENGTH, None))
        return alarms

    def _append(self, state: WatchState, new: Table, scorer: Scorer) -> Table:
        """The journal with the new rows, of which those that must not count have a `count` of 0."""
        start = height(state.journal)
        labels = stack(
            state.journal, {name: new[name] for name in new if name in REMEMBERED or name.startswith(SEGMENT)}
        )
        muted = journal.repeated(labels, self.baseline.repeats)
        columns: Table = {
            "repeat": muted,
            "weight": np.where(labels["chance"] > 0, self._weights[labels["stratum"]], 1).astype(np.float32),
            "latest": np.maximum.accumulate(np.append(state.journal.get("latest", ()), new["clock"])),
        }
        for name, column in columns.items():
            labels[name] = np.append(state.journal.get(name, column[:0]), column[start:])
        if "label" in new and self.baseline.class_shares:
            muted = muted | self._notice_one_sided(state, labels, scorer)
        labels["count"][start:] *= ~muted[start:]
        return labels

    def _notice_one_sided(self, state: WatchState, labels: Table, scorer: Scorer) -> Mask:
        distinct, places, counts = np.unique(labels["label"], return_inverse=True, return_counts=True)
        names = [scorer.names.get(code, "") for code in distinct.tolist()]
        shares = np.array([self.baseline.class_shares.get(scorer.classes.key(name), 0.0) for name in names])
        found = journal.one_sided(labels, shares[places])
        commonest = np.bincount(places[-journal.RECENT :]).argmax()
        certain = found[-1] and counts[commonest] >= journal.labels_to_notice(shares[commonest])
        state.one_sided = names[commonest] if certain else None
        return found

    def _raise(
        self, state: WatchState, kind: Kind, labels: Table, moment: tuple[str, int, float], scorer: Scorer
    ) -> Alarm | None:
        """A new alarm, or an update if the one that is up has a new cause."""
        found = explain(kind, labels, self.baseline, self.watched, self.decay.limits, scorer.names)
        earlier = state.raised.get(kind)
        if earlier and set(found.fields) <= set(earlier.fields):
            return None
        version, record, time = moment
        state.raised[kind] = Alarm(
            kind=kind,
            state="updated" if earlier else "firing",
            version=version,
            record=record,
            time=time,
            began_record=earlier.began_record if earlier else found.began_record,
            began_time=earlier.began_time if earlier else found.began_time,
            fields=list(dict.fromkeys(found.fields + (earlier.fields if earlier else []))),
            message=found.message,
        )
        return state.raised[kind]


def resolve(state: WatchState, kind: Kind, record: int, time: float, message: str) -> Alarm:
    return replace(state.raised.pop(kind), state="resolved", record=record, time=time, message=message)
