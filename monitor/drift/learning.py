"""Learning the drift baseline from the reference, or from a stretch of live traffic."""

import numpy as np

from filters.arrays import Floats, Integers
from filters.columns import Words
from filters.errors import InputError
from filters.records import Records
from filters.verdicts import Signal, Verdicts
from filters.wording import counted, listed
from monitor.drift.baseline import FIT, Channel, DriftBaseline, Encoder, group_words, is_readable
from monitor.drift.bins import MISSING, Codes, NumberBins, WordBins
from monitor.drift.layout import MIX, Layout
from monitor.drift.normal import Normal, Sample
from monitor.drift.rhythm import DAY, DAYS_FOR_DAILY, DAYS_FOR_WEEKLY

SAMPLE_CODES = 3_000_000  # bytes kept for segments
SAMPLE_STRETCHES = 64
FEWEST_ADOPTED = 300
SMALL_REFERENCE = 2_000
SMALLEST_VISIBLE = 7  # standard errors of the reference
TIMED_SHARE = 0.9  # of the rows, for the reference to count as having times
NOTABLE_RUNS = 2
MOST_NAMED = 5
NOTHING = Channel("nothing", None, True, NumberBins.learn(np.empty(0)))  # stands in where there is no channel
ADOPT = "If traffic has one, run `driftgate baseline adopt` on two normal weeks of it."


def learn_drift(
    reference: Records,
    numeric: list[str],
    categorical: list[str],
    verdicts: Verdicts,
    times: Floats | None,
    weights: Floats | None = None,
    errors: Floats | None = None,
    labels: Words | None = None,
    predicted: str | None = None,
) -> tuple[DriftBaseline, list[str]]:
    """The baseline, and notes for the user. `labels` only show whether the file was sorted by them.

    `predicted` is the column of predicted classes.
    """
    channels = [Channel(name, name, False, NumberBins.learn(reference.numbers(name).values)) for name in numeric]
    held_out: dict[int, Codes] = {}
    for name in [*categorical, *filter(None, [predicted])]:
        bins, held_out[len(channels)] = WordBins.learn(reference.words(name))
        bins.are_classes = name == predicted
        channels.append(Channel(name, name, False, bins))
    channels += [Channel(signal.name, signal.field, True, _signal_bins(signal)) for signal in verdicts.signals]
    encoder = Encoder(channels or [NOTHING], list(reference.columns))
    codes = encoder.encode(reference, verdicts)
    for column, fresh in held_out.items():
        codes[:, column] = fresh
    weights = np.ones(len(codes)) if weights is None else weights
    return _learn(encoder, codes, times, weights, _mean(errors, weights), labels is None or not _is_sorted(labels))


def adopt(baseline: DriftBaseline, codes: Codes, times: Floats | None) -> tuple[DriftBaseline, list[str]]:
    """The bins stay, so that stored codes keep their meaning. Their shares, rhythm and runs are learned anew."""
    readable = int(is_readable(baseline.encoder.split(codes)[2]).sum())
    if readable < FEWEST_ADOPTED:
        raise InputError(
            f"That stretch has {counted(readable, 'readable record')}, and a normal needs {FEWEST_ADOPTED}. "
            "Choose a longer one."
        )
    return _learn(baseline.encoder, codes, times, np.ones(len(codes)), baseline.loss, in_order=True)


def _learn(
    encoder: Encoder, codes: Codes, times: Floats | None, weights: Floats, loss: float | None, in_order: bool
) -> tuple[DriftBaseline, list[str]]:
    rows: Integers = np.arange(len(codes))
    if times is not None and np.isfinite(times).mean() >= TIMED_SHARE and np.nanmax(times) > np.nanmin(times):
        rows = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
        in_order = in_order or len(np.unique(times)) > len(times) / 2
    else:
        times = None
    rows = rows[weights[rows] > 0]
    bins, status, blames = encoder.split(codes)

    def take(columns: Codes, taken: Integers) -> Sample:
        return Sample(columns[taken], None if times is None else times[taken], weights[taken], in_order)

    sizes = np.array([len(channel.bins.labels) for channel in encoder.channels], int)
    layout = Layout(sizes, np.array([isinstance(channel.bins, NumberBins) for channel in encoder.channels], bool))
    readable = rows[is_readable(blames)[rows]]
    normal = Normal.learn(layout, take(bins, readable), encoder.signals)
    verdicts = Layout(np.array([FIT + 1]), np.array([False]))
    unfit = Normal.learn(verdicts, take(status, rows), np.array([False])).with_bursts(normal.burst)
    baseline = DriftBaseline(encoder, normal, unfit, take(bins, _thin(readable, encoder.width)), loss)
    return baseline, _notes(encoder.channels, normal)


def _signal_bins(signal: Signal) -> NumberBins | WordBins:
    return WordBins.learn(group_words(signal))[0] if signal.groups else NumberBins.learn_signal(signal.values)


def _mean(errors: Floats | None, weights: Floats) -> float | None:
    if errors is None or not weights[known := np.isfinite(errors)].sum():
        return None
    return float(np.average(errors[known], weights=weights[known]))


def _is_sorted(labels: Words) -> bool:
    """Whether equal labels all stand together. Labels that are mostly distinct cannot show it."""
    stretches, distinct = np.count_nonzero(np.diff(labels.codes)) + 1, len(labels.distinct)
    return bool(1 < distinct == stretches <= len(labels.codes) / 2)


def _thin(rows: Integers, width: int) -> Integers:
    """Whole stretches, spread evenly, so that runs survive."""
    length = max(SAMPLE_CODES // width // SAMPLE_STRETCHES, 1)
    return np.concatenate([stretch[:length] for stretch in np.array_split(rows, SAMPLE_STRETCHES)])


def _notes(channels: list[Channel], normal: Normal) -> list[str]:
    if channels[0].name == NOTHING.name and channels[0].is_signal:
        return ["No field can be watched for drift, so only the share of unfit records is."]
    layout, notes = normal.layout, []
    fields = {place: channel.name for place, channel in enumerate(channels) if not channel.is_signal}
    filled = layout.totals(~normal.unseen * (layout.codes != MISSING) * 1.0)
    if empty := [name for place, name in fields.items() if not filled[place]]:
        notes.append(
            f"Always missing in the reference: {listed(empty, MOST_NAMED)}. Drift is raised if values appear there."
        )
    notes.append(_rhythm_note(normal))
    slowing = normal.dispersion[-1, layout.kinds == MIX]
    slowest = sorted(fields, key=lambda place: -slowing[place])
    if restless := [fields[place] for place in slowest if slowing[place] >= NOTABLE_RUNS]:
        notes.append(
            f"Records come in runs, or wander, in {listed(restless, MOST_NAMED)}. "
            "That much movement counts as normal, so small changes there show later. "
            "If the reference is merely sorted, shuffle it and learn it again."
        )
    if normal.rows < SMALL_REFERENCE:
        visible = SMALLEST_VISIBLE * np.sqrt(normal.leverage / normal.rows)
        notes.append(
            f"With {normal.rows:,.0f} rows, drift below about {visible:.1f} standard deviations cannot be told from "
            "chance. A larger reference sees more."
        )
    return notes


def _rhythm_note(normal: Normal) -> str:
    if normal.pace is None:
        return f"The reference has no times, so no daily or weekly rhythm was learned. {ADOPT}"
    days = normal.pace * normal.records / DAY
    found = f"Learned a {' and a '.join(normal.periods)} rhythm." if normal.periods else "Found no rhythm."
    if days < DAYS_FOR_DAILY:
        return f"The reference covers {days * 24:.3g} hours, too little to learn a rhythm. {ADOPT}"
    if days < DAYS_FOR_WEEKLY:
        return f"{found} {days:.1f} days are too few to learn a weekly one. {ADOPT}"
    return f"{found} The reference covers {days:,.0f} days."
