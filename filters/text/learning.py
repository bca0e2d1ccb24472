"""Learning the filter for one text field."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd

from filters.arrays import Floats, Integers, Mask
from filters.errors import InputError
from filters.privacy import mask_cards
from filters.records import Records
from filters.settings import Columns
from filters.text.embeddings import REPOSITORY, REVISION, Pin, has_extra, pin_model
from filters.text.filter import TextFilter, Texts, class_key, model_folder, placer, text_key
from filters.text.model import Examples, TextModel
from filters.text.neighbours import RADIUS
from filters.text.novelty import Measures, Scale
from filters.text.settings import TextSettings
from filters.text.signs import Signs, Traits, traits_of
from filters.text.words import Vocabulary, split_words, telling_words
from filters.verdicts import Verdicts

MOST_READ = 100_000  # training rows, for the vocabulary and the plain signs
MOST_EXAMPLES = 20_000
FEWEST_TEXTS = 30  # distinct ones, to set limits by
FEWEST_PER_CLASS = 3  # on average; otherwise the labels are amounts or extracts, not classes
INCLUDED_SHARE = 0.95  # a ground truth with this much of the reference's texts was made to include it
TOPICS = 12
TEXTS_PER_TOPIC = 50
TOPIC_WORDS = 3
DIRECTIONS = 4
SEED = 0


class Training(NamedTuple):
    """Distinct training texts, in an order whose every beginning shares its room evenly among the classes."""

    openings: list[str]
    lengths: list[int]
    labels: list[str | None]
    copies: dict[int, int]  # how many rows had each text, by its key


def learn_text(
    field: str,
    reference: Records,
    columns: Columns,
    settings: TextSettings | None,
    ground_truth: Records | None,
    folder: Path,
) -> tuple[TextSettings, TextModel, Verdicts, list[str]]:
    settings = settings or TextSettings()
    if ground_truth is not None and field not in ground_truth.columns:
        raise InputError(f"the ground truth has no column '{field}'. Its columns: {', '.join(ground_truth.columns)}")
    training = _training_texts(reference if ground_truth is None else ground_truth, field, columns)
    vocabulary = Vocabulary.learn(training.openings)
    trained = [traits_of(*text, vocabulary, 1) for text in zip(training.openings, training.lengths, strict=True)]
    pin, method = _choose_method(settings, trained, model_folder(settings, folder))
    examples = _examples(training, placer(pin, vocabulary, model_folder(settings, folder)))
    model = TextModel(pin, vocabulary, examples)
    source = "the reference, as there is no ground truth" if ground_truth is None else "the ground truth"
    notes = [f"{field}: {method}", f"{field}: texts are compared with {len(examples.hashes):,} from {source}."]

    # Limits come from texts that are new to the filter, each counted once, however often traffic repeats itself.
    text_filter, texts = TextFilter(field, settings, model, columns, folder), Texts.read(reference, field)
    points = text_filter.points(texts)
    reading = text_filter.read(texts, points, held_out=np.ones(len(points), bool))
    if min(len(texts.openings), len(training.openings)) >= FEWEST_TEXTS:
        firsts = np.unique(texts.codes, return_index=True)[1]
        model.scale = Scale.learn(Measures(*(measure[firsts] for measure in text_filter.measure(reference, reading))))
        model.signs = Signs.learn(trained, reading.traits)
    else:
        notes.append(f"{field}: unseen texts cannot be told from fewer than {FEWEST_TEXTS} distinct ones. Give more.")

    # Drift, though, needs the reference as traffic will look, which does repeat the training texts.
    copies = np.array([training.copies.get(text_key(text), 0) for text in texts.openings], int)
    repeated = _repeated(copies, included=ground_truth is None)
    if repeated.any():
        reading = text_filter.read(texts, points, held_out=~repeated)
    return settings, model, text_filter.conclude(reference, reading), notes


def _repeated(copies: Integers, included: bool) -> Mask:
    """Which reference texts the training texts would hold even without the reference's own row."""
    return copies > (included or np.count_nonzero(copies) >= INCLUDED_SHARE * len(copies))


def _training_texts(records: Records, field: str, columns: Columns) -> Training:
    label = next((name for name in (columns.label, columns.prediction) if name and name in records.columns), None)
    labels = records.words(label).series() if label else pl.repeat(None, len(records), dtype=pl.String, eager=True)
    if labels.n_unique() * FEWEST_PER_CLASS > len(labels):
        labels = labels.clear(len(labels))
    shuffled = np.random.default_rng(SEED).permutation(len(records))
    turns = labels.gather(shuffled).to_frame("label").select(pl.int_range(pl.len()).over("label")).to_series()
    rows = shuffled[np.argsort(turns.to_numpy(), stable=True)[:MOST_READ]]

    texts = Texts.read(Records({field: records.column(field)}, len(records)).take(rows), field)
    training, keys = Training([], [], [], {}), [text_key(text) for text in texts.openings]
    for code, name in zip(texts.codes.tolist(), labels.gather(rows[texts.rows]), strict=True):
        if keys[code] not in training.copies:
            training.openings.append(texts.openings[code])
            training.lengths.append(texts.lengths[code])
            training.labels.append(name)
        training.copies[keys[code]] = training.copies.get(keys[code], 0) + 1
    return training


def _choose_method(settings: TextSettings, trained: Sequence[Traits], folder: Path | None) -> tuple[Pin | None, str]:
    lexical = "unseen texts are found by their words (the lexical method)"
    if settings.method == "lexical":
        return None, f"{lexical}, as asked."
    if settings.method == "auto" and folder is None:
        if not has_extra():
            return None, f"{lexical}. Sentence embeddings find more: install the `text` extra and learn again."
        if 2 * sum(bool(text.scripts - {"Latin"}) for text in trained) > len(trained):
            return None, f"{lexical}, as the default embedding model reads English. Name another model to use that."
    origin = folder or f"{REPOSITORY}, revision {REVISION[:7]}"
    return pin_model(folder), f"unseen texts are found by embeddings ({origin})."


def _examples(training: Training, place: Callable[[str], Integers]) -> Examples:
    texts, labels = training.openings[:MOST_EXAMPLES] or [""], training.labels[:MOST_EXAMPLES] or [None]
    points = np.array([place(text) for text in texts])
    names = {class_key(label): label for label in labels}
    places = {key: place for place, key in enumerate(names)}
    centred = (points - points.mean(axis=0, dtype=np.float32)) / RADIUS
    topics, topic_names = _topics(centred, texts)
    *_, axes = randomized_svd(centred, DIRECTIONS, random_state=SEED)
    return Examples(
        hashes=np.array([text_key(text) for text in texts], np.uint64),
        points=points,
        classes=np.array([places[class_key(label)] for label in labels], np.int32),
        class_names=[name and mask_cards(name) for name in names.values()],
        topics=topics,
        topic_names=topic_names,
        directions=centred @ axes.T,
    )


def _topics(points: Floats, texts: Sequence[str]) -> tuple[Integers, list[str]]:
    count = int(np.clip(len(np.unique(points, axis=0)) // TEXTS_PER_TOPIC, 1, TOPICS))
    topics = KMeans(count, random_state=SEED).fit_predict(points).astype(np.uint8)
    members = [[split_words(texts[row]) for row in np.flatnonzero(topics == topic).tolist()] for topic in range(count)]
    names = [f"{number}: {', '.join(words[:TOPIC_WORDS])}" for number, words in enumerate(telling_words(members), 1)]
    return topics, names
