"""The life of one alarm: what holds it up, what is news, and when it is over."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from filters.arrays import Floats
from monitor.alarms import Alarm, Kind
from monitor.drift.comparison import Comparison
from monitor.drift.history import Tally, since
from monitor.drift.normal import Normal

NAMING_EVIDENCE = 4  # in nats, beyond what the number of statistics explains
NEWS_EVIDENCE = 9
NEWS_EFFECT, FOLLOWER_EFFECT = 2, 3  # minimum effects: for a further change, and for a field that follows the first
GROWTH = 1.5  # of a topic's known effect, for it to be news again
SETTLED = 1_000  # records after which the fields that follow a change have shown
SHORTEST_REVIEW, LONGEST_REVIEW = 100, 4_000  # records; the longest is counted in independent ones
CALM_SHARE = 0.05  # of an episode's length: the calm that it takes to end it
LONGEST_LEARNING = 100_000  # records from which changed traffic is learned
RELEARNING = 3  # times the records that it was last learned from
SURE, LIKELY, REFERENCE_DOUBT = 3.0, 2.0, 2.5  # standard errors


class Change(NamedTuple):
    statistic: int
    direction: int
    onset: int


class Lead(Struct):
    """A statistic that holds the alarm up."""

    statistic: int
    direction: int
    floor: float  # what its effect has been at least


class Episode(Struct):
    opened: int
    start: int  # of the latest change
    reviewed: int
    due: int
    leads: list[Lead]
    changed: Tally  # traffic since the latest change, which serves as the normal for finding the next
    channels: set[int] = set()  # that have moved
    known: dict[int, float] = {}  # the largest effect so far in each topic


class News(NamedTuple):
    state: Literal["changed", "followed", "eased", "resolved"]
    comparison: Comparison
    moves: list[int]  # the clearest statistic of each channel that moved, clearest first
    ended: list[int]  # statistics that are back to normal
    is_further: bool = True  # not the episode's first
    record: int = 0
    time: float = 0.0

    def alarm(
        self, kind: Kind, version: str, last: Alarm | None, is_over: bool, fields: list[str], message: str
    ) -> Alarm:
        """The next step of the alarm whose `last` step is given, or the first of a new one."""
        return Alarm(
            kind=kind,
            state="resolved" if is_over else "updated" if last else "firing",
            version=version,
            record=self.record,
            time=self.time,
            began_record=last.began_record if last else self.comparison.tally.record,
            began_time=last.began_time if last else self.comparison.tally.time,
            fields=last.fields if last and is_over else fields,
            message=message,
        )


@dataclass
class Reviewer:
    """Judges an episode against the baseline's normal."""

    normal: Normal
    priorities: Floats
    min_effect: float

    def open(self, history: list[Tally], change: Change) -> tuple[Episode, News]:
        comparison = Comparison(self.normal, tally := since(history, change.onset))
        due, lead = tally.end + max(tally.size, SHORTEST_REVIEW), _lead(comparison, change.statistic)
        episode = Episode(change.onset, change.onset, tally.end, due, [lead], tally)
        moves = self._note_moves(episode, comparison, [lead])
        return episode, News("changed", comparison, moves, [], is_further=False)

    def turn(self, episode: Episode, history: list[Tally], change: Change) -> News | None:
        """Traffic has changed again: it has gone further, gone elsewhere, or come back."""
        comparison, statistic = Comparison(self.normal, since(history, change.onset)), change.statistic
        episode.start = episode.reviewed = change.onset
        calm = np.clip(CALM_SHARE * (change.onset - episode.opened), SHORTEST_REVIEW, SETTLED)
        episode.changed, episode.due = comparison.tally, change.onset + int(calm)
        layout, lead = self.normal.layout, _lead(comparison, statistic)
        effect, topic = abs(float(comparison.effects[statistic])), layout.topic(statistic)
        is_away = lead.direction == change.direction and self._clarity(comparison)[statistic] > NAMING_EVIDENCE
        if not is_away or effect < max(GROWTH * episode.known.get(topic, 0), NEWS_EFFECT * self.min_effect):
            return None
        episode.known[topic] = effect
        episode.leads = [each for each in episode.leads if each.statistic != statistic] + [lead]
        # The new cause goes first, though the old one may well be clearer.
        moves = self._note_moves(episode, comparison, [lead])
        moves = [statistic] + [move for move in moves if layout.channels[move] != layout.channels[statistic]]
        return News("changed", comparison, moves, [])

    def review(self, episode: Episode, history: list[Tally]) -> News | None:
        """Look at the records since the last review. Reviews come at doubling intervals after each change."""
        latest, whole = (Comparison(self.normal, since(history, start)) for start in (episode.reviewed, episode.start))
        runs = max(self.normal.dispersion[-1, lead.statistic] for lead in episode.leads)
        episode.reviewed = whole.tally.end
        episode.due = whole.tally.end + max(min(whole.tally.size, int(LONGEST_REVIEW * runs)), SHORTEST_REVIEW)
        if RELEARNING * episode.changed.size <= whole.tally.size <= LONGEST_LEARNING:
            episode.changed = whole.tally

        ended = [lead.statistic for lead in episode.leads if self._has_ended(lead, latest)]
        episode.leads = [lead for lead in episode.leads if lead.statistic not in ended]
        for lead in episode.leads:
            if latest.effects[lead.statistic] * lead.direction > lead.floor:
                lead.floor = max(lead.floor, _lead(whole, lead.statistic).floor)
        sure = self._moves(latest, NEWS_EVIDENCE, [])
        if ended:
            return self._ease(episode, latest, sure, ended)
        if whole.tally.end - episode.opened < SETTLED:
            return None
        has_more = any(self._is_more(episode, move, abs(latest.effects[move])) for move in sure)
        moves = self._note_moves(episode, latest, episode.leads)
        return News("followed", latest, moves, []) if has_more else None

    def _is_more(self, episode: Episode, statistic: int, effect: float) -> bool:
        """Small moves follow most changes and are no news. Missing or invalid values are, even a few."""
        is_large = effect >= FOLLOWER_EFFECT * self.min_effect or bool(self.normal.layout.gaps[statistic])
        return is_large and self.normal.layout.topic(statistic) not in episode.known

    def _ease(self, episode: Episode, latest: Comparison, sure: list[int], ended: list[int]) -> News | None:
        """Some leads have ended. If none is left and something else has surely moved, that takes over."""
        layout = self.normal.layout
        episode.leads, episode.channels = episode.leads or [_lead(latest, move) for move in sure[:1]], set()
        if not episode.leads:
            return News("resolved", latest, [], ended)
        moves = self._note_moves(episode, latest, episode.leads)
        now = {layout.topic(move): abs(float(latest.effects[move])) for move in moves}
        gone = [statistic for statistic in ended if layout.topic(statistic) not in now]
        # A field that still differs, but by much less than was told, makes the standing message untrue.
        has_shrunk = any(GROWTH * now.get(topic, 0) < episode.known.get(topic, 0) for topic in map(layout.topic, ended))
        if not (gone or has_shrunk):
            return None
        episode.known = now
        return News("eased", latest, moves, gone)

    def _has_ended(self, lead: Lead, latest: Comparison) -> bool:
        """Its effect is too small to matter, and surely smaller than it was. Or its field is now ignored."""
        effect, noise = latest.effects[lead.statistic] * lead.direction, latest.noise[lead.statistic]
        doubt = REFERENCE_DOUBT * np.sqrt(self.normal.error[lead.statistic])
        is_small = effect < self.min_effect / 2 + doubt
        has_fallen = effect + SURE * noise < max(lead.floor, self.min_effect + 2 * doubt)
        return bool(is_small and has_fallen) or not self.priorities[:, lead.statistic].any()

    def _clarity(self, comparison: Comparison) -> Floats:
        """Each statistic's evidence less what chance would give among so many; -inf if it moved too little."""
        priorities = comparison.priorities(self.priorities) * (np.abs(comparison.effects) >= self.min_effect)
        with np.errstate(divide="ignore"):
            clarity: Floats = comparison.evidence + np.log(priorities / max(self.priorities.sum(), 1))
        return clarity

    def _moves(self, comparison: Comparison, least: float, leads: list[Lead]) -> list[int]:
        clarity, proven = self._clarity(comparison), [lead.statistic for lead in leads]
        clarity[proven] = np.maximum(clarity[proven], NEWS_EVIDENCE)
        clear = np.flatnonzero(clarity >= least)
        clear = clear[np.argsort(-clarity[clear], kind="stable")]
        _, firsts = np.unique(self.normal.layout.channels[clear], return_index=True)
        return [int(move) for move in clear[np.sort(firsts)]]

    def _note_moves(self, episode: Episode, comparison: Comparison, leads: list[Lead]) -> list[int]:
        layout, moves = self.normal.layout, self._moves(comparison, NAMING_EVIDENCE, leads)
        episode.channels.update(layout.channels[moves].tolist())
        for move in moves:
            effect = abs(float(comparison.effects[move]))
            episode.known[layout.topic(move)] = max(episode.known.get(layout.topic(move), 0), effect)
        return moves


def _lead(comparison: Comparison, statistic: int) -> Lead:
    effect = float(comparison.effects[statistic])
    return Lead(statistic, 1 if effect > 0 else -1, abs(effect) - LIKELY * float(comparison.noise[statistic]))
