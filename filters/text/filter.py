"""The filter for one text field."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from filters.arrays import Floats, Integers, Mask
from filters.media import findings_of
from filters.records import Records, hash_word
from filters.settings import Columns
from filters.text.embeddings import Pin, pinned_model, sentence_encoder
from filters.text.lexical import lexical_encoder
from filters.text.model import TextModel
from filters.text.neighbours import NOBODY, RADIUS, Index, Neighbourhoods, placing
from filters.text.novelty import Measures, Novelty, doubt
from filters.text.settings import TextSettings
from filters.text.signs import Traits, traits_of
from filters.text.words import LONGEST_TEXT, Vocabulary, opening
from filters.verdicts import Finding, Signal, Verdicts

NO_TEXT = "no text"


class Texts(NamedTuple):
    """A column's readable texts, each once."""

    openings: list[str]
    lengths: list[int]
    rows: Integers  # the rows that have one
    codes: Integers  # and its place, for each of them
    oversized: Integers  # rows

    @classmethod
    def read(cls, records: Records, field: str) -> "Texts":
        column = records.words(field)
        sizes = np.array([-1 if text is None else len(text) for text in column.distinct], int)
        readable = (sizes >= 0) & (sizes <= LONGEST_TEXT)
        texts = [column.distinct[place] or "" for place in np.flatnonzero(readable)]
        rows = np.flatnonzero(readable[column.codes])
        return cls(
            openings=[opening(text) for text in texts],
            lengths=[len(text.strip()) for text in texts],
            rows=rows,
            codes=(np.cumsum(readable) - 1)[column.codes[rows]],
            oversized=np.flatnonzero(sizes[column.codes] > LONGEST_TEXT),
        )


class Reading(NamedTuple):
    """What was found out about each of `texts`."""

    texts: Texts
    traits: list[Traits]
    around: Neighbourhoods
    verbatim: Mask  # it is one of the examples


def class_key(label: str | None) -> str | None:
    return label and label.strip().casefold()


def text_key(text: str) -> int:
    return hash_word(text.casefold())


def model_folder(settings: TextSettings, folder: Path) -> Path | None:
    return None if settings.model_folder is None else folder / Path(settings.model_folder).expanduser()


def placer(pin: Pin | None, vocabulary: Vocabulary, folder: Path | None) -> Callable[[str], Integers]:
    if pin is None:
        return placing(lexical_encoder(vocabulary))
    return placing(sentence_encoder(pinned_model(pin, folder), pin.pooling))


class TextFilter:
    def __init__(self, field: str, settings: TextSettings, model: TextModel, columns: Columns, folder: Path) -> None:
        self.field, self.model, self.columns = field, model, columns
        self._place = placer(model.pin, model.vocabulary, model_folder(settings, folder))
        self._index = Index(model.examples.points, model.examples.classes)
        self._examples = {key: place for place, key in enumerate(model.examples.hashes.tolist())}
        self._classes = {class_key(name): place for place, name in enumerate(model.examples.class_names) if name}

    def judge(self, records: Records) -> Verdicts:
        texts = Texts.read(records, self.field)
        reading = self.read(texts, self.points(texts), held_out=np.zeros(len(texts.openings), bool))
        return self.conclude(records, reading)

    def embed(self, records: Records) -> Floats:
        """Points at a distance of 1 from the origin, which stands for no text."""
        texts = Texts.read(records, self.field)
        embedded = np.zeros((len(records), self.model.examples.points.shape[1]), np.float32)
        embedded[texts.rows] = self.points(texts)[texts.codes] / RADIUS
        return embedded

    def points(self, texts: Texts) -> Integers:
        """A training text's point is at hand, so only other texts are encoded."""
        stored = self.model.examples.points
        points = [
            self._place(text) if twin == NOBODY else stored[twin]
            for text, twin in zip(texts.openings, self._twins(texts), strict=True)
        ]
        return np.array(points, np.int8).reshape(-1, stored.shape[1])

    def read(self, texts: Texts, points: Integers, held_out: Mask) -> Reading:
        """Texts that are `held_out` are read as if the training texts lacked them."""
        twins = self._twins(texts)
        own = held_out & (twins != NOBODY)
        traits = [
            traits_of(text, length, self.model.vocabulary, own_count)
            for text, length, own_count in zip(texts.openings, texts.lengths, own.tolist(), strict=True)
        ]
        around = self._index.search(points, np.where(own, twins, NOBODY))
        return Reading(texts, traits, around, verbatim=~held_out & (twins != NOBODY))

    def measure(self, records: Records, reading: Reading) -> Measures:
        """For each row that has a text."""
        rows, codes, around = reading.texts.rows, reading.texts.codes, reading.around
        predicted = self._predicted_classes(records)[rows]
        agreeing = self.model.examples.classes[around.examples[codes]] == predicted[:, None]
        return Measures(
            unexplained=around.unexplained[codes],
            unexplained_by_class=around.unexplained_by_class[codes],
            # With no classes to choose among, the weights' sum says nothing.
            ambiguity=-around.support[codes] * bool(self._classes),
            disagreement=np.where(np.isnan(predicted), np.nan, -(around.weights[codes] * agreeing).sum(axis=1)),
            doubt=doubt(self._confidence(records)[rows]),
        )

    def conclude(self, records: Records, reading: Reading) -> Verdicts:
        texts, size = reading.texts, len(records)
        findings = [self._oversized(records, texts), *self._plain_signs(reading)]
        signals, strangeness = self._signals(reading, size), np.zeros(size)
        if self.model.scale:
            novelty = self.model.scale.novelty(self.measure(records, reading))
            findings.append(self._unseen(reading, novelty))
            signals.append(Signal(f"novelty of {self.field}", self.field, _by_row(novelty.of_text, texts, size)))
            strangeness[texts.rows] = novelty.value
        return Verdicts(size, [finding for finding in findings if len(finding.rows)], strangeness, signals)

    def _twins(self, texts: Texts) -> Integers:
        return np.array([self._examples.get(text_key(text), NOBODY) for text in texts.openings], int)

    def _predicted_classes(self, records: Records) -> Floats:
        """NaN where there is no prediction, or one that no example could agree with."""
        if self.columns.prediction is None:
            return np.full(len(records), np.nan)
        predictions = records.words(self.columns.prediction)
        places: Floats = predictions.each(lambda name: self._classes.get(class_key(name), np.nan), float)
        return places

    def _confidence(self, records: Records) -> Floats:
        if self.columns.confidence:
            return records.numbers(self.columns.confidence).values
        if self.columns.score:
            score = records.numbers(self.columns.score).values
            return np.where(score > 0.5, score, 1 - score)
        return np.full(len(records), np.nan)

    def _oversized(self, records: Records, texts: Texts) -> Finding:
        column = records.words(self.field)

        def explain(row: int) -> str:
            length = len(column.distinct[column.codes[row]] or "")
            return f"{self.field} has {length:,} characters, and at most {LONGEST_TEXT:,} are read"

        return Finding("oversized", self.field, texts.oversized, explain)

    def _plain_signs(self, reading: Reading) -> list[Finding]:
        if self.model.signs is None:
            return []
        broken = [self.model.signs.broken(traits) for traits in reading.traits]
        rows, codes = reading.texts.rows.tolist(), reading.texts.codes.tolist()
        return findings_of(self.field, {row: broken[code] for row, code in zip(rows, codes, strict=True)})

    def _unseen(self, reading: Reading, novelty: Novelty) -> Finding:
        rows, codes = reading.texts.rows, reading.texts.codes

        def explain(row: int) -> str:
            place = np.searchsorted(rows, row)
            name = self.model.examples.class_names[reading.around.likeliest[codes[place]]]
            return (
                f"{self.field} is unlike the training texts: its novelty is {novelty.value[place]:.1f}, "
                f"above the limit of {novelty.limit[place]:.1f}" + (f"; the nearest class is {name!r}" if name else "")
            )

        return Finding("unseen", self.field, rows[(novelty.value > novelty.limit) & ~reading.verbatim[codes]], explain)

    def _signals(self, reading: Reading, size: int) -> list[Signal]:
        """Topics and directions are those of a text's neighbours, so that held-out texts get them as fresh ones do."""
        texts, examples, neighbours = reading.texts, self.model.examples, reading.around.examples
        measured: dict[str, Any] = {
            "length of": texts.lengths,
            "unknown words in": [traits.unknown_share for traits in reading.traits],
        }
        for number, direction in enumerate(examples.directions.T, start=1):
            measured[f"direction {number} of"] = direction[neighbours].mean(axis=1, dtype=float)
        topics = _by_row(examples.topics[neighbours[texts.codes, 0]], texts, size, len(examples.topic_names))
        return [
            Signal(f"topic of {self.field}", self.field, topics, [*examples.topic_names, NO_TEXT]),
            *(
                Signal(f"{name} {self.field}", self.field, _by_row(np.asarray(values)[texts.codes], texts, size))
                for name, values in measured.items()
            ),
        ]


def _by_row(values: NDArray[Any], texts: Texts, size: int, missing: float = np.nan) -> NDArray[Any]:
    spread = np.full(size, missing)
    spread[texts.rows] = values
    return spread
