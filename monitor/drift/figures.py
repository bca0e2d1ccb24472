"""Each field's effect size, PSI and Jensen-Shannon distance over recent traffic."""

from collections.abc import Iterable

import numpy as np

from filters.arrays import Floats, Integers
from monitor.drift.baseline import Channel
from monitor.drift.bins import FIRST_PLAIN, NumberBins, spell_range
from monitor.drift.comparison import Comparison
from monitor.drift.layout import Layout
from monitor.drift.normal import Normal
from monitor.drift.priorities import drift_priorities
from monitor.drift.report import FieldDrift
from monitor.drift.wording import describe

GROUPS = 10  # deciles, as is usual for PSI
MOST_CATEGORIES = 20
LEAST_SHARE = 1e-4  # stands in for an empty bin in PSI
CHANCE = 3  # standard errors that the largest of a field's statistics reaches by itself


def effects(comparison: Comparison, priorities: Floats) -> Floats:
    """Each statistic's effect less what chance gives, so that unchanged fields read about 0."""
    squares = comparison.effects**2 - CHANCE**2 * comparison.variance
    is_real = (comparison.priorities(priorities) > 0) & (comparison.evidence > CHANCE**2 / 2)
    sizes: Floats = np.sqrt(np.maximum(squares, 0)) * is_real
    return sizes


class Figures:
    """Groups the fine bins of the tests into the coarse ones that people read."""

    def __init__(self, channels: list[Channel], normal: Normal) -> None:
        self.channels, self.priorities, layout = channels, drift_priorities(channels, normal, ignored=()), normal.layout
        grouped = [_group(channel, normal.average[layout.span(place)]) for place, channel in enumerate(channels)]
        self._labels = [labels for _, labels in grouped]
        self._coarse = Layout(np.array([len(labels) for labels in self._labels], int), layout.ordered)
        self._groups = np.concatenate([groups for groups, _ in grouped]) + self._coarse.starts[layout.owners]
        # A field speaks for itself and for its signals. Text and images have nothing but signals.
        self._statistics: dict[str, Integers] = {}
        self._shown: dict[str, int] = {}
        for place, channel in enumerate(channels):
            name = channel.field or channel.name
            self._shown.setdefault(name, place)
            own = np.flatnonzero(layout.channels == place)
            self._statistics[name] = np.append(self._statistics.get(name, own[:0]), own)

    def measure(self, comparison: Comparison, moved: Iterable[int]) -> list[FieldDrift]:
        coarse, sizes = self._coarse, effects(comparison, self.priorities)
        expected = coarse.normalise(self._by_group(comparison.expected * ~comparison.normal.unseen))
        observed = self._by_group(comparison.observed)
        is_shown = observed + expected > 0
        floored = np.maximum([observed, expected], max(LEAST_SHARE, 0.5 / comparison.tally.size))
        psi = coarse.totals((floored[0] - floored[1]) * np.log(floored[0] / floored[1]))
        entropies = _entropy((observed + expected) / 2) - (_entropy(observed) + _entropy(expected)) / 2
        distances = np.sqrt(np.clip(coarse.totals(entropies), 0, 1))
        drifting = {self.channels[place].field or self.channels[place].name for place in moved}
        fields = []
        for name, statistics in self._statistics.items():
            place, top = self._shown[name], int(statistics[sizes[statistics].argmax()])
            shown = is_shown[span := coarse.span(place)]
            fields.append(
                FieldDrift(
                    field=name,
                    effect=float(sizes[top]),
                    psi=float(psi[place]),
                    js_distance=float(distances[place]),
                    drifting=name in drifting,
                    summary=describe(comparison, top, self.channels) if sizes[top] else "no clear change",
                    bins=[label for label, show in zip(self._labels[place], shown.tolist(), strict=True) if show],
                    expected=expected[span][shown].tolist(),
                    observed=observed[span][shown].tolist(),
                )
            )
        return sorted(fields, key=lambda field: -field.effect)

    def _by_group(self, shares: Floats) -> Floats:
        return np.bincount(self._groups, shares, self._coarse.bins).astype(float)


def _group(channel: Channel, shares: Floats) -> tuple[Integers, list[str]]:
    """Each bin's group, and the groups' labels. The special bins stay apart."""
    bins, plain = channel.bins, shares[FIRST_PLAIN:]
    if isinstance(bins, NumberBins):
        deciles = ((np.cumsum(plain) - plain / 2) / (plain.sum() or 1) * GROUPS).astype(int)
        _, firsts, groups = np.unique(deciles, return_index=True, return_inverse=True)
        lasts = np.append(firsts, len(plain))[1:] - 1
        labels = [spell_range(bins.lows[first], bins.highs[last]) for first, last in zip(firsts, lasts, strict=True)]
    else:
        groups = np.minimum(np.arange(len(plain)), MOST_CATEGORIES)
        labels = bins.labels[FIRST_PLAIN:][:MOST_CATEGORIES] + ["other values"] * (len(plain) > MOST_CATEGORIES)
    return np.append(np.arange(FIRST_PLAIN), FIRST_PLAIN + groups), bins.labels[:FIRST_PLAIN] + labels


def _entropy(shares: Floats) -> Floats:
    entropy: Floats = -shares * np.log2(np.where(shares > 0, shares, 1))
    return entropy
