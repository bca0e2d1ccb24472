"""What the gate learned from the reference. It is stored in the baseline."""

from collections.abc import Collection
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from filters.arrays import Mask
from filters.assumptions import Assumptions
from filters.image.model import ImageModel
from filters.privacy import mask_cards
from filters.records import Records
from filters.table.model import TableModel
from filters.text.model import TextModel


class Media(msgspec.Struct):
    """By field."""

    texts: dict[str, TextModel] = {}
    images: dict[str, ImageModel] = {}

    def only(self, names: Collection[str]) -> "Media":
        return Media(
            {name: model for name, model in self.texts.items() if name in names},
            {name: model for name, model in self.images.items() if name in names},
        )


class Known(msgspec.Struct):
    """Fingerprints of the labelled examples, and the fields that they were taken of."""

    numbers: list[str]
    words: list[str]
    texts: list[str]  # in which letter case and outer spaces do not count
    fingerprints: NDArray[np.uint64]

    @classmethod
    def learn(cls, examples: list[Records], assumptions: Assumptions) -> Self:
        numbers, words, texts = (
            [name for name in names if all(name in records.columns for records in examples)]
            for names in (assumptions.numeric, assumptions.of_type("category", "image"), assumptions.of_type("text"))
        )
        known = cls(numbers, words, texts, np.zeros(0, np.uint64))
        if numbers or words or texts:
            known.fingerprints = np.unique(np.concatenate([known._take(records) for records in examples]))
        return known

    def holds(self, records: Records) -> Mask:
        return np.isin(self._take(records), self.fingerprints)

    def _take(self, records: Records) -> NDArray[np.uint64]:
        plain = {
            name: [text and mask_cards(text.strip().casefold()) for text in records.texts(name)] for name in self.texts
        }
        of_texts = Records(plain, len(records)).fingerprints([], self.texts)
        return records.fingerprints(self.numbers, self.words) ^ of_texts


class GateModel(msgspec.Struct):
    table: TableModel | None
    media: Media
    known: Known
