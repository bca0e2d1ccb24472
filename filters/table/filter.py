"""Judges whether a record's fields belong together, and hands joint drift the same measures."""

import math
from functools import partial

import numpy as np

from filters.arrays import Floats
from filters.assumptions import Assumptions
from filters.privacy import quote
from filters.records import Records
from filters.table.model import SURPRISE_STEP, Meter, TableModel
from filters.values import as_word
from filters.verdicts import Finding, Signal, Verdicts

COMBINATION = "combination"
SHOWN_DIGITS = 6
MOST_SUSPECTS = 2
CLEAR_LEAD = 2.0  # in log odds, as is the next
NOTABLE_SURPRISE = 1.0


def threshold(scores: Floats, share: float) -> float:
    """The score that at most this share of fresh records should exceed, given sorted held-out ones."""
    rank = int(share * (len(scores) + 1))
    return float(scores[-rank]) + SURPRISE_STEP / 2 if rank else math.inf


def _rounded(number: float) -> float:
    return number if number.is_integer() else float(f"{number:.{SHOWN_DIGITS}g}")


class TableFilter:
    def __init__(self, model: TableModel, assumptions: Assumptions) -> None:
        self._meter, self._sensitive = Meter(model), set(assumptions.sensitive)
        self._judged = [model.fields[place].name for place in self._meter.judged]
        settings = assumptions.combinations
        self._refuses = settings.action == "refuse"
        active = bool(self._judged) and settings.action != "off"
        self._threshold = threshold(model.scores, settings.share) if active else math.inf
        self._mean, self._deviation = float(model.scores.mean()), max(float(model.scores.std()), SURPRISE_STEP)
        self._neighbourhoods = [
            ", ".join([f"neighbourhood {number}", *(text for field, text in traits if field not in self._sensitive)])
            for number, traits in enumerate(model.traits, 1)
        ]

    def embed(self, records: Records) -> Floats:
        return self._meter.encoder.embed(records)

    def judge(self, records: Records) -> Verdicts:
        surprise, neighbourhood, score = self._meter.measure(self._meter.encoder.levels(records))
        novelty = (score - self._mean) / self._deviation
        signals = [
            Signal(f"surprise of {name}", name, values) for name, values in zip(self._judged, surprise, strict=True)
        ]
        if len(self._neighbourhoods) > 1:
            signals += [
                Signal("neighbourhood", None, neighbourhood, self._neighbourhoods),
                Signal("novelty", None, novelty),
            ]
        odd = np.flatnonzero(score > self._threshold)
        if not len(odd):
            return Verdicts(len(records), [], novelty, signals)
        # Of two fields that contradict each other, both are named unless one is clearly the stranger.
        ranked = np.argsort(-surprise[:, odd], axis=0, kind="stable")[:MOST_SUSPECTS]
        close = surprise[ranked, odd] >= surprise[ranked[0], odd] - CLEAR_LEAD
        findings = []
        for places, likely in zip(ranked, close, strict=True):
            for place in np.unique(places[likely]):
                rows, explain = odd[likely & (places == place)], partial(self._explain, records, surprise, place)
                findings.append(Finding(COMBINATION, self._judged[place], rows, explain, self._refuses))
        return Verdicts(len(records), findings, novelty, signals)

    def _explain(self, records: Records, surprise: Floats, place: int, row: int) -> str:
        def show(name: str) -> str:
            value = records.column(name)[row]
            return quote(as_word(_rounded(value) if isinstance(value, float) else value), name in self._sensitive)

        blamed = self._judged[place]
        notable = [
            pair for pair in zip(surprise[:, row].tolist(), self._judged, strict=True) if pair[0] > NOTABLE_SURPRISE
        ]
        partners = [name for _, name in sorted(notable, reverse=True) if name != blamed][:1]
        above_all = "".join(f", above all {name} ({show(name)})" for name in partners)
        return f"{blamed}: {show(blamed)} does not go with the other fields{above_all}"
