"""A prediction and its confidence from the chance of each class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from filters.columns import Column
from filters.records import Records
from filters.settings import Columns
from filters.values import as_number, as_word
from monitor.formats.decoded import Decoded, Decoder, Messages
from monitor.formats.layout import unpacked

UNUSABLE = "no probability for each class"  # as the confidence, which makes the record unfit


@dataclass(frozen=True)
class Probabilities:
    source: str  # a column of lists or objects, or the prefix of one column a class and *
    classes: Sequence[str]
    roles: Columns

    @property
    def columns(self) -> list[str]:
        return [self.source[:-1] + name for name in self.classes] if self.source.endswith("*") else [self.source]

    def complete(self, records: Records) -> Records:
        """Fill in the prediction, and the confidence or score, where a record has none of its own."""
        roles, stated = self.roles, self.roles.confidence or self.roles.score
        records = self._with_class_names(records)
        if not any(map(records.has_any, self.columns)):
            return records
        cells = [unpacked(records.column(name)) for name in self.columns]
        given = list(map(list, zip(*cells, strict=True))) if self.source.endswith("*") else cells[0]
        absent = [None] * len(cells) if self.source.endswith("*") else None
        predictions, chances = (list(records.column(name or "")) for name in (roles.prediction, stated))
        for row, value in enumerate(given):
            chance: float | str | None = None if value == absent else UNUSABLE
            if by_class := self._by_class(value):
                if as_word(predictions[row]) is None:
                    predictions[row] = max(by_class, key=by_class.__getitem__)
                positive = self.classes[-1] if self.classes else max(by_class)
                chance = by_class.get(as_word(predictions[row]) or "" if roles.confidence else positive, UNUSABLE)
            chances[row] = chance if chances[row] is None else chances[row]
        filled: dict[str, Column] = {
            name: values for name, values in ((roles.prediction, predictions), (stated, chances)) if name
        }
        return Records({**records.columns, **filled}, len(records))

    def _with_class_names(self, records: Records) -> Records:
        """A model may answer with a class's number. That is plain only where no class is named by a number."""
        if not self.classes or any(as_number(name) is not None for name in self.classes):
            return records
        column = self.roles.prediction or ""
        names: dict[str | None, str] = {str(number): name for number, name in enumerate(self.classes)}
        words = records.words(column)
        if names.keys().isdisjoint(words.distinct):
            return records
        named = list(map(names.get, words.each(lambda word: word, object), records.column(column)))
        return Records({**records.columns, column: named}, len(records))

    def _by_class(self, value: Any) -> dict[str, float] | None:
        values = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        chances = [chance for chance in map(as_number, values) if chance is not None and 0 <= chance <= 1]
        if len(chances) < len(values):
            return None
        if isinstance(value, dict):
            return dict(zip(value, chances, strict=True))
        chances = [1 - chances[0], *chances] if len(chances) == 1 else chances  # the positive class's alone
        names = self.classes or list(map(str, range(len(chances))))
        return dict(zip(names, chances, strict=True)) if len(names) == len(chances) else None


@dataclass(frozen=True)
class WithOutputs:
    """A decoder whose records get their prediction and confidence from their probabilities."""

    decoder: Decoder
    probabilities: Probabilities

    @property
    def width(self) -> int:
        return self.decoder.width

    def decode(self, messages: Messages) -> Decoded:
        decoded, sources = self.decoder.decode(messages), self.probabilities.columns
        names = [name for name in decoded.names if name not in sources]
        return replace(decoded, records=self.probabilities.complete(decoded.records), names=names)

    def complete(self, table: Records) -> Records:
        return self.probabilities.complete(self.decoder.complete(table))
