"""Is it representative? The mix of classes and of inputs, against live traffic."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace
from scipy import sparse
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from filters.arrays import Floats, Integers, Mask
from filters.columns import Words
from filters.privacy import quote
from filters.records import Records
from filters.wording import counted, listed
from monitor.truth.duplicates import first_rows
from monitor.truth.events import Answer, ClassMix, Event, InputMix, Note
from monitor.truth.examples import Examples
from monitor.truth.features import WORD, common_words, features, sample_rows
from monitor.truth.labelled import Labels, class_keys

FEWEST_RECORDS = 30
MOST_RECORDS = 20_000
CHANCE_OF_FALSE_DIFFERENCE = 0.01
LEAST_DISTANCE = 0.1
LEAST_RATIO = 1.5
LEAST_INPUT_GAP = 0.02
LEAST_AREA = 0.6  # under the ROC curve of a model that tells the two apart
QUANTILES = np.linspace(0, 1, 11)[1:-1]
MOST_CATEGORIES = 50
TELLING_WORDS = 6
NEW_WORDS = ["no new word", "one new word", "two new words", "three new words or more"]
TOGETHER = "all inputs together"


class Live(NamedTuple):
    records: Records
    weights: Floats  # how many records each stands for
    outcome: str | None  # the column of predictions or labels

    @property
    def size(self) -> float:
        """As many records of equal weight would say as much."""
        return float(self.weights.sum() ** 2 / (self.weights**2).sum())


class _Shares(NamedTuple):
    names: list[str]
    truth: Floats
    live: Floats
    scores: Floats  # each difference in standard errors

    @classmethod
    def of(cls, names: list[str], truth: Integers, live: Integers, traffic: Live) -> "_Shares":
        ours = np.bincount(truth, minlength=len(names)) / len(truth)
        theirs = np.bincount(live, traffic.weights, len(names)) / traffic.weights.sum()
        pooled = (ours * len(truth) + theirs * traffic.size) / (len(truth) + traffic.size)
        errors = np.sqrt(pooled * (1 - pooled).clip(0) * (1 / len(truth) + 1 / traffic.size))
        # Half a record is given away, or two records of a rare value would pass for evidence.
        gaps = (np.abs(theirs - ours) - 0.5 / len(truth) - 0.5 / traffic.size).clip(0)
        return cls(names, ours, theirs, gaps / np.where(errors > 0, errors, 1))

    def differing(self, tests: int, least_gap: float) -> Mask:
        """The shares that differ beyond chance, and by enough to matter."""
        gaps = np.abs(self.live - self.truth)
        lopsided = np.maximum(self.truth, self.live) >= LEAST_RATIO * np.minimum(self.truth, self.live)
        matters = (lopsided & (gaps >= least_gap)) | (gaps.sum() / 2 >= LEAST_DISTANCE)
        differing: Mask = matters & (self.scores > _beyond_chance(tests * len(self.names)))
        return differing

    def as_mix(self, field: str, tests: int) -> InputMix:
        distance, widest = float(np.abs(self.live - self.truth).sum() / 2), int(self.scores.argmax())
        differs = self.differing(tests, LEAST_INPUT_GAP).any()
        message = (
            f"{self.names[widest]}: {self.truth[widest]:.1%} of the examples, {self.live[widest]:.1%} of live traffic"
        )
        return InputMix(field, round(distance, 4), bool(differs), message)


def check_coverage(examples: Examples, labels: Labels, live: Live | None) -> list[Event]:
    if live is None or min(len(live.records), len(examples)) < FEWEST_RECORDS:
        why = "Give live traffic with --live FILE or --state." if live is None else "There are too few records to tell."
        return [Answer("representative", "unknown", why)]
    rows = sample_rows(len(live.records), MOST_RECORDS)
    live = Live(live.records.take(rows), live.weights[rows], live.outcome)
    shared = examples.inputs.within(live.records.columns)
    truth = Examples(examples.records.take(sample_rows(len(examples), MOST_RECORDS)), shared)
    mixes = list(_input_mixes(truth, Examples(live.records, shared), live))
    classes, notes = [], []
    if absent := [name for name in examples.inputs.names if name not in shared.names]:
        notes.append(Note(f"Live traffic has no column {listed(absent)} to compare."))
    if live.outcome is None:
        notes.append(Note("Live traffic has neither predictions nor labels, so the mix of classes was not compared."))
    elif labels.task == "classification":
        classes = _class_mixes(labels, live.records.words(live.outcome), live)
    elif labels.task == "regression":
        shares = _number_shares(labels.numbers[labels.known], live.records.numbers(live.outcome).values, live)
        mixes.append(shares.as_mix(f"label against live {live.outcome}", 1))

    faults = []
    if off := [mix.label for mix in classes if mix.differs]:
        faults.append(f"The share of {counted(len(off), 'class')} differs in live traffic: {listed(off)}.")
    if off := [mix.field for mix in mixes if mix.differs]:
        faults.append(f"Live inputs differ: {listed(off)}.")
    if faults:
        answer = Answer("representative", "problem", " ".join(faults))
    elif shared.names:
        answer = Answer("representative", "ok", f"It matches {counted(len(live.records), 'live record')}.")
    else:  # the same mix of classes is no sign of the same inputs
        answer = Answer("representative", "unknown", "Live traffic has no input in common with the examples.")
    return [answer, *classes, *sorted(mixes, key=lambda mix: (not mix.differs, -mix.distance)), *notes]


def _beyond_chance(tests: int) -> float:
    return float(norm.isf(CHANCE_OF_FALSE_DIFFERENCE / 2 / tests))


def _class_mixes(labels: Labels, outcomes: Words, live: Live) -> list[ClassMix]:
    keys = class_keys(outcomes, labels.classes)
    given = keys.is_not_null().to_numpy()
    if not given.any():
        return []
    words = pl.concat([pl.Series(labels.names), outcomes.series().filter(given)])
    keys = pl.concat([pl.Series(map(labels.classes.key, labels.names)), keys.drop_nulls()])
    first, codes = np.unique(first_rows(keys.rank("dense").to_numpy()), return_inverse=True)
    with_outcome = live._replace(weights=live.weights[given])
    shares = _Shares.of(
        words.gather(first).to_list(), labels.codes[labels.known], codes[len(labels.names) :], with_outcome
    )
    differs = shares.differing(1, least_gap=0) | (shares.truth == 0)
    mixes = map(ClassMix, shares.names, shares.truth.tolist(), shares.live.tolist(), differs.tolist())
    return sorted(mixes, key=lambda mix: (not mix.differs, -abs(mix.live - mix.truth)))


def _input_mixes(truth: Examples, traffic: Examples, live: Live) -> Iterator[InputMix]:
    inputs = truth.inputs
    for name in inputs.names:
        if name in inputs.sensitive:
            continue
        if name in inputs.numeric:
            shares = _number_shares(truth.plain.numbers(name).values, traffic.plain.numbers(name).values, live)
            yield shares.as_mix(name, len(inputs.names))
            continue
        ours, theirs = truth.plain.words(name).series(), traffic.plain.words(name).series()
        if name in inputs.text:
            lengths = (words.str.count_matches(WORD).to_numpy().astype(float) for words in (ours, theirs))
            yield _number_shares(next(lengths), next(lengths), live).as_mix(f"length of {name}", len(inputs.names))
            yield _new_words(name, ours, theirs, live, len(inputs.names))
        else:
            yield _word_shares(ours, theirs, live).as_mix(name, len(inputs.names))
    if inputs.text or len(inputs.names) > 1:
        yield from _told_apart(truth, live)


def _number_shares(truth: Floats, traffic: Floats, live: Live) -> _Shares:
    both = np.concatenate([truth, traffic])
    finite = both[np.isfinite(both)]
    edges = np.unique(np.quantile(finite, QUANTILES, method="lower")) if len(finite) else finite
    lows, highs = ["", *(f"over {edge:g}" for edge in edges)], [*(f"up to {edge:g}" for edge in edges), ""]
    names = [", ".join(filter(None, limits)) or "any number" for limits in zip(lows, highs, strict=True)]
    bins = np.where(np.isnan(both), len(names), np.searchsorted(edges, both))
    return _Shares.of([*names, "missing"], bins[: len(truth)], bins[len(truth) :], live)


def _word_shares(truth: pl.Series, traffic: pl.Series, live: Live) -> _Shares:
    both = pl.concat([truth, traffic])
    common = common_words(both, MOST_CATEGORIES)
    places = both.cast(pl.Enum(common), strict=False).to_physical().fill_null(len(common)).to_numpy().astype(int)
    bins = places + both.is_null().to_numpy()
    names = [*(quote(word, sensitive=False) for word in common), "rare values", "missing"]
    return _Shares.of(names, bins[: len(truth)], bins[len(truth) :], live)


def _new_words(field: str, truth: pl.Series, traffic: pl.Series, live: Live, tests: int) -> InputMix:
    """Live texts should have as few words that the examples lack as each example has that the others lack."""
    texts = truth.unique(maintain_order=True)
    ours, theirs = (
        some.str.extract_all(WORD).list.unique().to_frame("word").with_row_index("row").explode("word").drop_nulls()
        for some in (texts, traffic)
    )
    lone, new = ours.filter(pl.col("word").is_unique()), theirs.join(ours, on="word", how="anti")
    counts = (
        np.bincount(words["row"], minlength=len(some)).clip(0, len(NEW_WORDS) - 1)
        for words, some in ((lone, texts), (new, traffic))
    )
    mix = _Shares.of(NEW_WORDS, next(counts), next(counts), live).as_mix(f"vocabulary of {field}", tests)
    commonest = ", ".join(quote(word, sensitive=False) for word in common_words(new["word"], TELLING_WORDS))
    return replace(mix, message=mix.message + f". Commonest: {commonest}" * bool(commonest))


def _told_apart(truth: Examples, live: Live) -> Iterator[InputMix]:
    """If a model can tell live records from examples, they differ, though perhaps in no single field."""
    both = truth.joined(live.records)
    matrix, words = features(both)
    is_live = np.arange(len(both)) >= len(truth)
    weights = np.concatenate([np.ones(len(truth)), live.weights * len(truth) / live.weights.sum()])
    learning = np.random.default_rng(0).random(len(both))[first_rows(both.keys)] < 0.5  # copies stay on one side
    if not matrix.shape[1] or np.bincount(2 * learning + is_live, minlength=4).min() < FEWEST_RECORDS / 3:
        return
    inputs = matrix if words else sparse.csr_array(matrix).toarray()
    model = (
        LogisticRegression(solver="liblinear")
        if words
        else ExtraTreesClassifier(50, min_samples_leaf=5, random_state=0)
    )
    model.fit(inputs[learning], is_live[learning], sample_weight=weights[learning])
    area = roc_auc_score(
        is_live[~learning], model.predict_proba(inputs[~learning])[:, 1], sample_weight=weights[~learning]
    )
    sizes = [len(np.unique(both.keys[~learning & (is_live == side)])) for side in (False, True)]
    differs = area >= LEAST_AREA and area - 0.5 > _beyond_chance(1) * np.sqrt((1 / sizes[0] + 1 / sizes[1]) / 12)
    message = f"a model tells the two apart with an AUROC of {area:.2f}, where 0.5 is chance"
    if differs and words:
        telling = np.argsort(-model.coef_[0, : len(words)])[:TELLING_WORDS]
        message += f". Commoner in live traffic: {', '.join(quote(words[place], sensitive=False) for place in telling)}"
    yield InputMix(TOGETHER, round(max(2 * float(area) - 1, 0), 4), bool(differs), message)
