"""Labels that a model which never saw them, or their near-duplicates, firmly contradicts."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from filters.arrays import Floats, Integers
from monitor.truth.examples import Examples
from monitor.truth.features import features, sample_rows
from monitor.truth.labelled import Labels

FOLDS = 4
FEWEST_GROUPS = 40
FEWEST_IN_CLASS = 5  # groups; a smaller class cannot be learned, so its labels are not doubted
MOST_CLASSES = 1_000
MOST_TRAINING_ROWS = 20_000
ROWS_AT_ONCE = 10_000
FOREST = {"n_estimators": 40, "min_samples_leaf": 3, "max_features": "sqrt", "random_state": 0}

# How far another class must lead the given one, in each model's own units, and how far a number must be off.
MARGIN_LEAD = 1.0
VOTE_LEAD = 0.7
DEVIATIONS_OFF = 6.0
NORMAL_MEDIAN_ERROR = 0.6745  # in standard deviations

FEWEST_TRIGGERED = 8
TRIGGER_PURITY = 0.9
TRIGGER_CONTRADICTED = 0.6
MOST_TRIGGERS_TRIED = 2_000


class Doubts(NamedTuple):
    strengths: Floats  # 1 or more for a suspect
    suggested: Floats  # a class's code, or a number


@dataclass(frozen=True)
class Trigger:
    words: list[str]
    code: int
    rows: Integers


class SecondOpinion:
    """Cross-validated models: linear ones for texts, and random forests for tables."""

    def __init__(self, examples: Examples, labels: Labels, groups: Integers) -> None:
        self._matrix, self._words = features(examples)
        self._labels, self._groups, self._is_regression = labels, groups, labels.task == "regression"
        self._folds = np.random.default_rng(0).integers(FOLDS, size=len(groups))[groups]
        self._judged = labels.known if self._is_regression else np.isin(labels.codes, _learnable(labels, groups))
        self._models = [self._fit(np.flatnonzero(self._judged & (self._folds != fold))) for fold in range(FOLDS)]

    @staticmethod
    def is_possible(examples: Examples, labels: Labels, groups: Integers) -> bool:
        enough = bool(examples.inputs.names) and len(np.unique(groups[labels.known])) >= FEWEST_GROUPS
        if labels.task == "classification":
            return enough and 2 <= len(_learnable(labels, groups)) <= MOST_CLASSES
        return enough and labels.task == "regression"

    def doubts(self) -> Doubts:
        doubts = Doubts(np.zeros(len(self._groups)), np.zeros(len(self._groups)))
        rows = np.flatnonzero(self._judged)
        for some in np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1):
            doubts.strengths[some], doubts.suggested[some] = self._doubt(some, self._matrix[some])
        if self._is_regression:
            errors = np.abs(self._labels.numbers - doubts.suggested)[rows]
            # The mean guards the robust scale, which is 0 where most labels are predicted exactly.
            scale = max(np.median(errors) / NORMAL_MEDIAN_ERROR, errors.mean())
            doubts.strengths[rows] = errors / (DEVIATIONS_OFF * scale or 1)
        return doubts

    def triggers(self) -> Iterator[Trigger]:
        """Words that bring one label with them, whatever the rest of the text says: the mark of a planted back door.

        The models have learned such words, so each text is judged again without them.
        """
        if self._is_regression or not self._words:
            return
        judged, codes = np.flatnonzero(self._judged), self._labels.codes
        holds = (self._matrix[judged, : len(self._words)] > 0).astype(int)
        by_word, seen = holds.tocsc(), set[int]()
        counts = np.diff(by_word.indptr)
        candidates = np.flatnonzero(counts >= FEWEST_TRIGGERED)
        tried = 0
        for word in candidates[np.argsort(-counts[candidates], kind="stable")].tolist():
            places = by_word.indices[by_word.indptr[word] : by_word.indptr[word + 1]]
            code = int(np.bincount(codes[judged[places]]).argmax())
            rows = judged[places][codes[judged[places]] == code]
            if (
                word in seen
                or len(rows) < TRIGGER_PURITY * len(places)
                or len(set(self._groups[rows])) < FEWEST_TRIGGERED
            ):
                continue
            companions = np.flatnonzero(TRIGGER_PURITY * len(places) <= holds[places].sum(axis=0).A1)
            seen.update(companions[counts[companions] * TRIGGER_PURITY <= len(places)].tolist())
            rest = self._matrix[rows[:ROWS_AT_ONCE]]
            rest.data[np.isin(rest.indices, companions)] = 0
            strengths = self._doubt(rows[:ROWS_AT_ONCE], normalize(rest)).strengths
            if np.mean(strengths >= 1) >= TRIGGER_CONTRADICTED:
                yield Trigger([self._words[place] for place in companions], code, rows)
            if (tried := tried + 1) == MOST_TRIGGERS_TRIED:
                return

    def _fit(self, rows: Integers) -> Any:
        rows = rows[sample_rows(len(rows), MOST_TRAINING_ROWS)]
        targets = (self._labels.numbers if self._is_regression else self._labels.codes)[rows]
        if len(np.unique(targets)) < 2:
            return None
        if self._is_regression:
            model = Ridge() if self._words else RandomForestRegressor(**FOREST)
        else:
            model = LinearSVC(C=0.5, tol=0.01, random_state=0) if self._words else RandomForestClassifier(**FOREST)
        # A rough fit serves, so warnings about convergence or many classes would only alarm the user.
        with warnings.catch_warnings(action="ignore"):
            return model.fit(self._prepared(self._matrix[rows]), targets)

    def _prepared(self, matrix: Any) -> Any:
        return matrix if self._words else matrix.toarray()

    def _doubt(self, rows: Integers, matrix: Any) -> Doubts:
        doubts = Doubts(np.zeros(len(rows)), self._labels.numbers[rows])
        for fold, model in enumerate(self._models):
            held_out = np.flatnonzero(self._folds[rows] == fold)
            if model is None or not len(held_out):
                continue
            inputs = self._prepared(matrix[held_out])
            if self._is_regression:
                doubts.suggested[held_out] = model.predict(inputs)
                continue
            scores = (
                model.decision_function(inputs) / MARGIN_LEAD
                if self._words
                else model.predict_proba(inputs) / VOTE_LEAD
            )
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            is_given = model.classes_ == self._labels.codes[rows[held_out], None]
            doubts.strengths[held_out] = (scores.max(axis=1) - (scores * is_given).sum(axis=1)) * is_given.any(axis=1)
            doubts.suggested[held_out] = model.classes_[scores.argmax(axis=1)]
        return doubts


def _learnable(labels: Labels, groups: Integers) -> Integers:
    pairs = np.unique(np.column_stack([labels.codes, groups])[labels.known], axis=0)
    return np.flatnonzero(np.bincount(pairs[:, 0]) >= FEWEST_IN_CLASS)
