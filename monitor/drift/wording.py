"""Changes in plain words."""

from datetime import UTC, datetime

import numpy as np

from filters.arrays import Integers, Mask
from monitor.drift.baseline import NOVELTY, SURPRISE, UNFIT, Channel
from monitor.drift.bins import (
    FIRST_PLAIN,
    INVALID,
    LOW_SIGNAL_BINS,
    MISSING,
    TOO_HIGH,
    TOO_LOW,
    UNSEEN,
    NumberBins,
    spell,
)
from monitor.drift.comparison import Comparison
from monitor.drift.episode import News
from monitor.drift.history import Tally
from monitor.drift.layout import LOCATION, MIX, SHARE

ALL_TRAFFIC = "all traffic"  # the scope that is no segment
MOST_TOLD = 3
LOSS_CHANGE = 0.1  # of the baseline's error
LOSS_ERRORS = 2  # standard errors
LOSS_DOUBT = 0.25  # a standard error above which nothing is said of a steady loss
HOURLY_GAP = 0.02  # between a share at these hours and on average, for the difference to need a word
FAULTS = {MISSING: "missing", INVALID: "values that are no finite number", UNSEEN: "unseen values"}


def tell_drift(news: News, channels: list[Channel], loss: float | None, scope: str) -> str:
    comparison, owners = news.comparison, news.comparison.normal.layout.channels
    moves: dict[str, int] = {}
    for move in news.moves:
        moves.setdefault(_subject(channels[owners[move]]), move)
    told = [f"{name}: {describe(comparison, move, channels)}" for name, move in list(moves.items())[:MOST_TOLD]]
    told += [f"{len(moves) - MOST_TOLD} more moved too"] * (len(moves) > MOST_TOLD)
    if news.state == "changed":
        opening, began = "A further change. " * news.is_further, _began(comparison.tally)
    else:
        over = f"Back to normal: {_ended(news, channels)}" if news.ended else "Part of the change has ended"
        eased = f"{over}. Still changed: "
        opening, began = eased if news.state == "eased" else "More fields have moved. ", ""
    where = "" if scope == ALL_TRAFFIC else f"Where {scope}: "
    outlook = _outlook(comparison, news.moves[0], channels[owners[news.moves[0]]], loss)
    return f"{where}{opening}{'; '.join(told)}. {began}{outlook}"


def tell_end(news: News, channels: list[Channel], scope: str, still_changed: list[str]) -> str:
    where = "" if scope == ALL_TRAFFIC else f" where {scope}"
    subjects = _ended(news, channels)
    ended = f"Back to normal{where} in the last {news.comparison.tally.size:,} records: {subjects}."
    others = "; ".join(each if each == ALL_TRAFFIC else f"where {each}" for each in still_changed)
    return f"{ended} Still changed: {others}." if others else ended


def tell_unfit(news: News, causes: list[tuple[str, float]]) -> str:
    comparison = news.comparison
    if news.state == "resolved":
        return f"The share of unfit records is back to normal: {percent(comparison.observed[UNFIT])}."
    opening = "A further rise. " * news.is_further
    shares = ", ".join(f"{cause} ({percent(share)} of them)" for cause, share in causes[:MOST_TOLD])
    return (
        f"{opening}Unfit records {_moved(comparison, np.arange(len(comparison.observed)) == UNFIT)}"
        f"{f', because of {shares}' if shares else ''}. {_began(comparison.tally)}"
        "The measured accuracy does not hold for them; `driftgate unfit` lists them with their reasons."
    )


def describe(comparison: Comparison, statistic: int, channels: list[Channel]) -> str:
    """Every move is told as a share of the records, which is exact and needs no model of the field."""
    layout = comparison.normal.layout
    place, kind = int(layout.channels[statistic]), int(layout.kinds[statistic])
    channel, span = channels[place], layout.span(place)
    gaps, codes = (comparison.observed - comparison.expected)[span], layout.codes[span]
    if kind == MIX:
        clauses = [_bin(channel, int(code), codes) for code in (gaps.argmax(), gaps.argmin())]
    elif kind == SHARE:
        clauses = [_bin(channel, int(layout.codes[statistic]), codes)]
    else:
        # The bins whose score is above some cut, for the cut at which the shares differ most.
        scores = comparison.normal.scores[kind - LOCATION, span]
        above = (scores >= scores[FIRST_PLAIN:, None]) & (scores != 0)
        chosen = above[np.argmax(above @ gaps * np.sign(comparison.effects[statistic]))]
        clauses = [(_range(channel, chosen[FIRST_PLAIN:]), chosen)]
    told = []
    for subject, within in clauses:
        bins = np.zeros(layout.bins, bool)
        bins[span] = within
        told.append(f"{subject} {_moved(comparison, bins)}")
    return ("the mix changed: " if kind == MIX else "") + " and ".join(told)


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{_roughly(100 * share)}%"


def _roughly(number: float) -> str:
    return spell(float(f"{number:.2g}"))


def _subject(channel: Channel) -> str:
    return channel.field or "the fields together"


def _ended(news: News, channels: list[Channel]) -> str:
    layout, subjects = news.comparison.normal.layout, []
    for statistic in news.ended:
        channel, is_gap = channels[layout.channels[statistic]], statistic in layout.starts + MISSING
        aspect = "missing values" if is_gap else channel.measure
        subjects.append(f"{_subject(channel)} ({aspect})" if aspect else _subject(channel))
    return ", ".join(dict.fromkeys(subjects))


def _moved(comparison: Comparison, bins: Mask) -> str:
    normal, after = comparison.normal, comparison.observed[bins].sum()
    before, average = (shares[bins & ~normal.unseen].sum() for shares in (comparison.expected, normal.average))
    hourly = " (usual for these hours)" if abs(before - average) > HOURLY_GAP else ""
    return f"{'rose' if after > before else 'fell'} from {percent(before)}{hourly} to {percent(after)}"


def _bin(channel: Channel, code: int, codes: Integers) -> tuple[str, Mask]:
    bins, label = channel.bins, channel.bins.labels[code]
    if code in FAULTS:
        return FAULTS[code], codes == code
    if not isinstance(bins, NumberBins):
        name = label if code >= FIRST_PLAIN + len(bins.values) else f"'{label}'"
        return f"{channel.measure} {name}".lstrip() if channel.field else f"records in {label}", codes == code
    if channel.is_signal:
        is_high = code - FIRST_PLAIN >= LOW_SIGNAL_BINS
        within = codes >= code if is_high else (codes <= code) & (codes >= FIRST_PLAIN)
        return _range(channel, within[FIRST_PLAIN:]), within
    if code in (TOO_LOW, TOO_HIGH):
        return f"values {label}, beyond all of the reference,", codes == code
    return f"values from {label}" if " to " in label else f"the value {label}", codes == code


def _range(channel: Channel, within: Mask) -> str:
    """A name for a set of plain bins."""
    bins = channel.bins
    assert isinstance(bins, NumberBins)
    if channel.measure == SURPRISE:
        return "values that go poorly with the other fields"
    if channel.is_signal and within[0] and within[-1]:
        return f"records extreme in {channel.measure}"
    if channel.is_signal:
        return f"records {'high' if within[-1] else 'low' if within[0] else 'middling'} in {channel.measure}"
    inside, outside = np.flatnonzero(within), np.flatnonzero(~within)
    if inside[-1] - inside[0] >= len(inside):
        if within[0] and within[-1]:
            return f"values outside {spell(bins.lows[outside[0]])} to {spell(bins.highs[outside[-1]])}"
        return f"values from {spell(bins.lows[inside[0]])} to {spell(bins.highs[inside[-1]])}, but for the commonest,"
    if within[-1]:
        return f"values of {spell(bins.lows[inside[0]])} or more"
    return f"values from {spell(bins.lows[inside[0]])} to {spell(bins.highs[inside[-1]])}"


def _began(tally: Tally) -> str:
    moment = f"{datetime.fromtimestamp(tally.time, UTC):%Y-%m-%d %H:%M} UTC, at " if tally.timed else ""
    return f"It began about {moment}record {tally.record:,}. "


def _outlook(comparison: Comparison, statistic: int, channel: Channel, loss: float | None) -> str:
    """Whether accuracy should suffer, and what to do."""
    layout, has_risen = comparison.normal.layout, comparison.effects[statistic] > 0
    if has_risen and layout.is_fault(statistic) and not channel.is_signal:
        return (
            "Accuracy is at risk, as the reference has few such values or none. "
            f"Check the source of {channel.name}; if it is right, retrain."
        )
    untested = "Accuracy is at risk, as the model was tested on few such records."
    if has_risen and channel.measure == SURPRISE:
        return f"{untested} Check where {channel.field} comes from, and how it is joined to the rest."
    if has_risen and channel.measure == NOVELTY:
        return f"{untested} `driftgate harvest` shows what is new."
    adopt = "If the change is expected, `driftgate baseline adopt` makes it the normal."
    if not loss or (relative := comparison.tally.relative_loss()) is None:
        return f"The effect on accuracy is unknown. {adopt}"
    ratio, error = relative
    figures = f"the expected error is {_roughly(ratio * loss)}, against {_roughly(loss)} in the reference"
    if ratio - 1 > max(LOSS_CHANGE, LOSS_ERRORS * error):
        return f"Accuracy is expected to suffer: {figures}. Find the cause, or label these records and retrain."
    if ratio + LOSS_ERRORS * error > 1 + LOSS_DOUBT:
        return f"It is too early to say whether accuracy will suffer: {figures}. {adopt}"
    return f"Accuracy is not expected to suffer: {figures}. {adopt}"
