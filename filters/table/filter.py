"""Judges whether a record's fields belong together, and measures what joint drift watches."""

import msgspec
import numpy as np

from filters.arrays import Floats, Integers
from filters.assumptions import Assumptions
from filters.privacy import quote
from filters.records import Records
from filters.table.encoding import UNKNOWN, Encoder, Levels, NumberLevels, WordLevels
from filters.table.network import Network
from filters.values import as_word
from filters.verdicts import Finding, Signal, Verdicts

FOLDS = 3


class TableModel(msgspec.Struct):
    fields: list[NumberLevels | WordLevels]
    networks: list[Network]
    centres: Floats
    held_out: Floats  # sorted scores


def folds_of(levels: Levels) -> Integers:
    mixers = np.random.RandomState(0).randint(2**31, size=levels.shape[1]).astype(np.uint32)
    return ((levels @ mixers) >> 12) % FOLDS


class TableFilter:
    def __init__(self, model: TableModel, assumptions: Assumptions) -> None:
        self._model, self._assumptions, self._encoder = model, assumptions, Encoder(model.fields)

    def embed(self, records: Records) -> Floats:
        return self._encoder.features(self._encoder.levels(records))

    def measure(self, records: Records) -> tuple[Floats, Floats, Integers]:
        levels = self._encoder.levels(records)
        features, folds = self._encoder.features(levels), folds_of(levels)
        surprise = np.zeros(levels.shape, np.float32)
        for fold, network in enumerate(self._model.networks):
            surprise[folds == fold] = network.activations(features[folds == fold])[-1]
        surprise[levels == UNKNOWN] = 0
        centres = self._model.centres
        nearest = (features @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        return surprise, np.log(np.exp(surprise.clip(-30, 30)).mean(axis=1)), nearest

    def judge(self, records: Records) -> Verdicts:
        surprise, scores, nearest = self.measure(records)
        held_out, settings = self._model.held_out, self._assumptions.combinations
        rank = int(settings.share * (len(held_out) + 1))
        odd = np.flatnonzero(scores > held_out[-rank]) if rank and settings.action != "off" else np.zeros(0, int)
        blamed, findings = surprise[odd].argmax(axis=1), []
        names = [field.name for field in self._model.fields]
        for place in np.unique(blamed):

            def explain(row: int, name: str = names[place]) -> str:
                value = quote(as_word(records.column(name)[row]), name in self._assumptions.sensitive)
                return f"{name}: {value} does not go with the other fields"

            findings.append(
                Finding("combination", names[place], odd[blamed == place], explain, settings.action == "refuse")
            )
        novelty = (scores - held_out.mean()) / (held_out.std() + 1e-6)
        signals = [Signal(f"surprise of {name}", name, surprise[:, place]) for place, name in enumerate(names)]
        groups = [f"neighbourhood {number + 1}" for number in range(len(self._model.centres))]
        signals += [Signal("neighbourhood", None, nearest, groups), Signal("novelty", None, novelty)]
        return Verdicts(len(records), findings, novelty, signals)
