"""Trains a fit/unfit classifier, and measures it by cross-validation."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier

from filters.arrays import Floats, Integers, Mask
from filters.assumptions import Assumptions
from filters.custom.classifier import Classifier, Embedder, Features
from filters.errors import InputError
from filters.model import Media
from filters.opening import open_media
from filters.records import Records
from filters.settings import Columns
from filters.table.levels import learn_levels
from filters.table.network import Network
from filters.wording import counted

FOLDS = 5
MOST_OF_EACH = 5_000  # examples of a kind
FIT_FLAGGED = 0.02  # the share of fit examples that the threshold may flag
FEWEST_FOR_NETWORK = 200
HIDDEN_UNITS = 32
NETWORK_LEAD = 0.002  # in ROC AUC, for a network to be preferred to the linear model


class Quality(NamedTuple):
    """Each example was scored by a model that had not seen it."""

    fit: int  # distinct examples
    unfit: int
    method: str
    roc_auc: float
    threshold: float
    unfit_caught: float
    fit_flagged: float


def train_classifier(
    examples: Records,
    unfit: Mask,
    fields: Sequence[str],
    assumptions: Assumptions,
    media: Media,
    columns: Columns,
    folder: Path,
) -> tuple[Classifier, Quality]:
    chosen = assumptions.model_copy(update={"fields": {name: assumptions.fields[name] for name in fields}})
    rows = _some_of_each(unfit)
    examples, unfit = examples.take(rows), unfit[rows]
    features = Features(learn_levels(examples, chosen), media.only(fields))
    if not features.fields:
        raise InputError(
            f"The examples do not differ in any of the fields that can be learned from: {', '.join(fields)}"
        )
    points = Embedder(features, open_media(features.media, chosen, columns, folder)).embed(examples)
    # A copy of an example in another fold would flatter the model.
    distinct = np.sort(np.unique(np.column_stack([points, unfit]), axis=0, return_index=True)[1])
    points, unfit = points[distinct], unfit[distinct]
    counts = int((~unfit).sum()), int(unfit.sum())
    if min(counts) < FOLDS:
        raise InputError(
            f"There are {counted(counts[0], 'distinct fit example')} and {counted(counts[1], 'unfit one')}. "
            f"Give at least {FOLDS} of each, and better 50."
        )
    centre, scale = points.mean(axis=0), np.maximum(points.std(axis=0), points.std())
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        method, chances, network = _best_model((points - centre) / scale, unfit)
    network.weights[0] = network.weights[0] / scale[:, None]
    network.biases[0] = network.biases[0] - centre @ network.weights[0]
    threshold = max(0.5, math.ceil(1000 * np.quantile(chances[~unfit], 1 - FIT_FLAGGED)) / 1000)
    flagged = chances > threshold
    shares = float(flagged[unfit].mean()), float(flagged[~unfit].mean())
    return Classifier(features, network), Quality(*counts, method, roc_auc_score(unfit, chances), threshold, *shares)


def _some_of_each(unfit: Mask) -> Integers:
    random = np.random.default_rng(0)
    return np.concatenate([random.permutation(np.flatnonzero(kind))[:MOST_OF_EACH] for kind in (unfit, ~unfit)])


def _best_model(points: Floats, unfit: Mask) -> tuple[str, Floats, Network]:
    def held_out(model: Any) -> Floats:
        folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
        chances: Floats = cross_val_predict(model, points, unfit, cv=folds, method="predict_proba")[:, 1]
        return chances

    linear = LogisticRegression(class_weight="balanced", max_iter=500)
    linear_chances = held_out(linear)
    if len(points) >= FEWEST_FOR_NETWORK:
        layered = MLPClassifier((HIDDEN_UNITS,), solver="lbfgs", alpha=1, max_iter=150, random_state=0)
        chances = held_out(layered)
        if roc_auc_score(unfit, chances) > roc_auc_score(unfit, linear_chances) + NETWORK_LEAD:
            layered.fit(points, unfit)
            return "a small neural network", chances, Network(layered.coefs_, layered.intercepts_)
    linear.fit(points, unfit)
    return "logistic regression", linear_chances, Network([linear.coef_.T], [linear.intercept_])
