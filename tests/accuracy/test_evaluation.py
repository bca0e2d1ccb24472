import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as expected
from sklearn.calibration import calibration_curve

from benchmarks.labelling import Monitor, classifier, fraud_model, regressor
from filters.records import Records
from filters.settings import Columns
from monitor.accuracy.evaluation import evaluate, losses

PLAIN = Columns(prediction="prediction", label="label")
CONFIDENT = Columns(prediction="prediction", label="label", confidence="confidence")
SCORED = Columns(prediction="prediction", label="label", score="score")


def evaluated(predictions, labels, task="classification"):
    return evaluate(Records({"prediction": predictions, "label": labels}, len(labels)), PLAIN, task)


def values(metrics):
    return {name: estimate.value for name, estimate in metrics.items()}


def from_file(frame, columns, task):
    return evaluate(Records.from_frame(frame), columns, task)


def from_tracker(frame, columns, task):
    return Monitor(frame, task).run(frame, np.ones(frame.height, bool), batch=700).tracker.report().recent


both_ways = pytest.mark.parametrize("measure", [from_file, from_tracker])


@both_ways
def test_classes_equal_scikit_learns(random, measure):
    frame = classifier(random, 3_000)
    found, pair = measure(frame, CONFIDENT, "classification"), (frame["label"], frame["prediction"])
    assert found.metrics["accuracy"].value == pytest.approx(expected.accuracy_score(*pair))
    assert found.metrics["macro_f1"].value == pytest.approx(expected.f1_score(*pair, average="macro"))
    right = frame["label"] == frame["prediction"]
    assert found.metrics["confidence_auc"].value == pytest.approx(expected.roc_auc_score(right, frame["confidence"]))
    names = [group.name for group in found.classes]
    for group, *figures in zip(
        found.classes, *expected.precision_recall_fscore_support(*pair, labels=names), strict=True
    ):
        assert [*values(group.metrics).values(), group.labels] == pytest.approx(figures)
    matrix = np.zeros((4, 4))
    for cell in found.confusion:
        matrix[names.index(cell.label), names.index(cell.prediction)] = cell.share.value
    assert matrix == pytest.approx(expected.confusion_matrix(*pair, labels=names, normalize="all"))


@both_ways
def test_scores_equal_scikit_learns(random, measure):
    frame = fraud_model(random, 200_000)
    frame = frame.filter((pl.col("label") == "fraud") | (random.random(frame.height) < 0.01))
    frame = frame.with_columns(pl.col("score").round(3).cast(pl.Float32).cast(pl.Float64))  # with ties
    found = measure(frame, SCORED, "classification")
    fraud, flagged, scores = frame["label"] == "fraud", frame["prediction"] == "fraud", frame["score"]
    assert values(found.metrics) == pytest.approx(
        values(found.metrics)
        | {
            "recall": expected.recall_score(fraud, flagged),
            "precision": expected.precision_score(fraud, flagged),
            "f1": expected.f1_score(fraud, flagged),
            "roc_auc": expected.roc_auc_score(fraud, scores),
            "brier": expected.brier_score_loss(fraud, scores),
        }
    )
    observed, stated = calibration_curve(fraud, scores, n_bins=10)
    assert [part.observed.value for part in found.calibration] == pytest.approx(observed)
    assert [part.stated for part in found.calibration] == pytest.approx(stated)


@both_ways
def test_errors_equal_scikit_learns(random, measure):
    frame = regressor(random, 2_000, shift=0.5)
    pair = frame["label"], frame["prediction"]
    assert values(measure(frame, PLAIN, "regression").metrics) == pytest.approx(
        {
            "mae": expected.mean_absolute_error(*pair),
            "rmse": expected.root_mean_squared_error(*pair),
            "bias": (frame["prediction"] - frame["label"]).mean(),
        }
    )


def test_fully_labelled_windows_are_exact_but_no_points(random):
    for make, task, name, figure in (
        (classifier, "classification", "accuracy", expected.accuracy_score),
        (regressor, "regression", "mae", expected.mean_absolute_error),
        (regressor, "regression", "rmse", expected.root_mean_squared_error),
    ):
        traffic = make(random, 1_500)
        monitor = Monitor(make(random, 1_000), task, window=500).run(traffic, np.ones(1_500, bool), batch=333)
        for window, records in zip(monitor.closed, traffic.iter_slices(500), strict=True):
            found = window.metrics[name]
            assert found.low < found.value == pytest.approx(figure(records["label"], records["prediction"]))
            assert (window.basis, window.provisional, window.labels) == ("all_outcomes", False, 500)


def test_weights_and_groups(random):
    frame, weights = classifier(random, 1_000), random.uniform(0.1, 3, 1_000)
    fit = random.random(1_000) < 0.8
    found = evaluate(Records.from_frame(frame), PLAIN, "classification", segments=["country"], fit=fit, weights=weights)
    right = (frame["label"] == frame["prediction"]).to_numpy()
    rows = {"fit": fit, "unfit": ~fit} | {name: (frame["country"] == name).to_numpy() for name in ("DE", "FR", "US")}
    assert {group.name: group.metrics["accuracy"].value for group in found.fitness + found.segments} == pytest.approx(
        {name: np.average(right[chosen], weights=weights[chosen]) for name, chosen in rows.items()}
    )


@pytest.mark.parametrize(("label", "accuracy"), [("a", 1), ("b", 0)])
def test_all_right_or_all_wrong_is_no_point(label, accuracy):
    found = evaluated(["a"] * 500, [label] * 500).metrics["accuracy"]
    assert found.value == accuracy
    assert 0.005 < found.high - found.low < 0.01


def test_undefined_precision_is_absent():
    found = evaluated(["a", "a", "a", "c"], ["a", "a", "b", "a"])
    by_class = {group.name: values(group.metrics) for group in found.classes}
    assert by_class["b"] == {"recall": 0, "f1": 0}
    assert by_class["c"] == {"precision": 0, "f1": 0}
    assert found.metrics["accuracy"].value == 0.5


@pytest.mark.parametrize(
    ("prediction", "labels"),
    [(1, [1, 1.0, "1", "1.0", " 1"]), ("True", [True, "true", "TRUE"]), ("caf\u00e9", ["Caf\u00e9 ", " CAFE\u0301"])],
)
def test_spellings_of_one_class(prediction, labels):
    found = evaluated([prediction] * len(labels), labels)
    assert found.metrics["accuracy"].value == 1
    assert [group.name for group in found.classes] == [str(prediction)]


def test_classes_that_collide_must_be_spelt_exactly():
    records = Records(
        {"prediction": ["US", "us", "us", "US", "eu", "eu"], "label": ["US ", "us", "US", "Us", "EU", ""]}, 6
    )
    assert losses(records, PLAIN, "classification") == pytest.approx([0, 0, 1, 1, 0, np.nan], nan_ok=True)


def test_extracted_texts():
    found = evaluated(["the  cat sat", "a dog", ""], ["the cat sat", "a frog ran", ""], "extraction")
    assert values(found.metrics) == pytest.approx(
        {"accuracy": 2 / 3, "character_accuracy": 1 - 6 / 21, "word_accuracy": 1 - 2 / 6}
    )


def test_extracted_objects():
    right = {"total": 17, "payee": {"name": "Acme Ltd"}, "note": None}
    predictions = [json.dumps({"payee": {"name": "Acme Ltd"}, "total": "17"}), {"total": 71, "extra": "x"}]
    found = evaluated(predictions, [right, right], "extraction")
    assert (found.metrics["accuracy"].value, found.metrics["field_accuracy"].value) == (0.5, 2 / 5)
    assert {group.name: (group.labels, group.metrics["accuracy"].value) for group in found.fields} == {
        "total": (2, 0.5),
        "payee.name": (2, 0.5),
        "extra": (1, 0),
    }


def test_numbers_that_are_none_are_left_out():
    found = evaluated([1.0, 2.0, 3.0, None, 1e300], ["2", 4.0, "n/a", 1, 0], "regression")
    assert (found.labels, found.metrics["mae"].value) == (2, 1.5)
    assert evaluated([None], ["a"]).metrics == {}


def test_intervals_of_a_file_hold_the_truth(random):
    for make, columns, task in ((classifier, CONFIDENT, "classification"), (regressor, PLAIN, "regression")):
        population = make(random, 60_000)
        truth = values(from_file(population, columns, task).metrics)
        samples = [from_file(part, columns, task).metrics for part in population.iter_slices(300)]
        for name, value in truth.items():
            assert np.mean([found[name].low <= value <= found[name].high for found in samples]) >= 0.9, name
