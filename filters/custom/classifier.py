"""A fit/unfit classifier that was trained on the user's own examples."""

from collections.abc import Mapping

import msgspec
import numpy as np

from filters.arrays import Floats
from filters.assumptions import ClassifierSettings
from filters.baseline_file import FORMAT
from filters.model import Media
from filters.opening import LearnedFilter
from filters.records import Records
from filters.table.encoding import Encoder, NumberLevels, WordLevels
from filters.table.network import Network
from filters.verdicts import Finding


class Features(msgspec.Struct):
    """How records become points. A classifier keeps its own, so that it outlives the baseline that it was made with."""

    table: list[NumberLevels | WordLevels]
    media: Media

    @property
    def fields(self) -> list[str]:
        return [*(field.name for field in self.table), *self.media.texts, *self.media.images]


class Classifier(msgspec.Struct):
    features: Features
    network: Network
    format: int = FORMAT


class Embedder:
    def __init__(self, features: Features, filters: Mapping[str, LearnedFilter]) -> None:
        self._parts: list[Encoder | LearnedFilter] = [Encoder(features.table)] if features.table else []
        self._parts += [filters[name] for name in features.fields[len(features.table) :]]

    def embed(self, records: Records) -> Floats:
        return np.hstack([part.embed(records) for part in self._parts])


class ClassifierCheck:
    def __init__(
        self, name: str, settings: ClassifierSettings, classifier: Classifier, filters: Mapping[str, LearnedFilter]
    ) -> None:
        self._name, self._settings, self._network = name, settings, classifier.network
        self._embedder, fields = Embedder(classifier.features, filters), classifier.features.fields
        self._field = fields[0] if len(fields) == 1 else None

    def findings(self, records: Records) -> list[Finding]:
        log_odds = self._network.log_odds(self._embedder.embed(records))[:, 0]
        chances, threshold = (1 + np.tanh(log_odds / 2)) / 2, self._settings.threshold

        def explain(row: int) -> str:
            return f"like the unfit examples of '{self._name}': it scores {chances[row]:.2f}, above {threshold:g}"

        rows = np.flatnonzero(chances > threshold)
        return [Finding(self._name, self._field, rows, explain, self._settings.action == "refuse")]
