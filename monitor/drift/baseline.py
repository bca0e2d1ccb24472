"""What drift detection keeps of the reference, and how a record becomes the codes that it counts."""

import numpy as np
from msgspec import Struct

from filters.arrays import Mask
from filters.columns import Numbers, Words
from filters.records import Records
from filters.verdicts import Signal, Verdicts
from monitor.drift.bins import FIRST_PLAIN, MISSING, UNSEEN, Codes, NumberBins, WordBins
from monitor.drift.normal import Normal, Sample

FIT, UNFIT = FIRST_PLAIN, UNSEEN  # the verdicts are a category with one usual value
SURPRISE, NOVELTY = "surprise", "novelty"  # the measures of how strange a record is, as the filters name them
UNREADABLE = "readable"  # the assumption that an unreadable message breaks
UFUNC_BUFFER = 512  # with its usual buffer, NumPy copies a small batch once for each edge, which triples the time


class Channel(Struct):
    """One column of codes: a field, or something that a learned filter measured."""

    name: str
    field: str | None  # the one to blame
    is_signal: bool
    bins: NumberBins | WordBins

    @property
    def measure(self) -> str:
        """What a signal measures: "length" for "length of query". Nothing for a field itself."""
        return self.name.removesuffix(self.field or "").removesuffix(" of ").removesuffix(" in ")


class Encoder(Struct):
    """A row of codes is each channel's bin, then FIT or UNFIT, then a bit for unreadable and one for each suspect."""

    channels: list[Channel]
    suspects: list[str]  # the fields for which a record can be refused

    @property
    def width(self) -> int:
        return len(self.channels) + 1 + (len(self.suspects) + 8) // 8

    @property
    def signals(self) -> Mask:
        return np.array([channel.is_signal for channel in self.channels], bool)

    @np.errstate()  # which puts the size of the buffer back
    def encode(self, records: Records, verdicts: Verdicts) -> Codes:
        np.setbufsize(UFUNC_BUFFER)
        columns = np.zeros((self.width, len(records)), np.uint8)
        signals = {signal.name: signal for signal in verdicts.signals}
        for column, channel in zip(columns, self.channels, strict=False):
            bins = channel.bins
            if channel.is_signal:
                column[:] = _encode_signal(bins, signals[channel.name]) if channel.name in signals else MISSING
            elif isinstance(bins, NumberBins):
                column[:] = bins.encode(records.numbers(channel.name))
            else:
                column[:] = bins.encode(records.words(channel.name))
        status, blames = columns[len(self.channels)], columns[len(self.channels) + 1 :]
        status[:] = FIT
        bits: dict[str | None, int] = {field: bit for bit, field in enumerate(self.suspects, 1)}
        for finding in verdicts.findings:
            if finding.refuses:
                status[finding.rows] = UNFIT
                if (bit := 0 if finding.assumption == UNREADABLE else bits.get(finding.field)) is not None:
                    blames[bit // 8, finding.rows] |= 1 << bit % 8
        return columns.T

    def split(self, codes: Codes) -> tuple[Codes, Codes, Codes]:
        """The channels' bins, the status, and the bits of blame."""
        count = len(self.channels)
        return codes[:, :count], codes[:, count : count + 1], codes[:, count + 1 :]


class DriftBaseline(Struct):
    encoder: Encoder
    normal: Normal
    unfit: Normal
    sample: Sample  # segments are named after the baseline is learned, and take their normal from these rows
    loss: float | None  # the model's mean error on the reference

    @property
    def width(self) -> int:
        return self.encoder.width

    def encode(self, records: Records, verdicts: Verdicts) -> Codes:
        return self.encoder.encode(records, verdicts)


def is_readable(blames: Codes) -> Mask:
    return ~(blames[:, 0] & 1).astype(bool)


def group_words(signal: Signal) -> Words:
    groups = signal.groups or []
    known = (signal.values >= 0) & (signal.values < len(groups))
    return Words(np.where(known, signal.values, len(groups)).astype(np.intp), [*groups, None])


def _encode_signal(bins: NumberBins | WordBins, signal: Signal) -> Codes:
    if isinstance(bins, WordBins):
        return bins.encode(group_words(signal))
    return bins.encode(Numbers(signal.values, np.zeros(len(signal.values), bool)))
