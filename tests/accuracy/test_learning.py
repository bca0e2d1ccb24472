import numpy as np
import polars as pl
import pytest

from benchmarks.labelling import Monitor, classifier, fraud_model, regressor
from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns
from monitor.accuracy.learning import infer_task


@pytest.mark.parametrize(
    ("predictions", "labels", "task"),
    [
        (["a", "b"] * 50, None, "classification"),
        ([0, 1.0] * 50, None, "classification"),
        (list(range(150)) * 20, list(range(150)) * 20, "classification"),
        (list(range(50)) * 20, list(range(1, 51)) * 20, "regression"),
        ([str(number / 7) for number in range(100)], None, "regression"),
        ([{"total": number} for number in range(100)], None, "extraction"),
    ],
)
def test_the_task_is_inferred(predictions, labels, task):
    records = Records({"prediction": predictions} | ({"label": labels} if labels else {}), len(predictions))
    assert infer_task(records, Columns(prediction="prediction", label="label")) == task


@pytest.mark.parametrize("without", [[], ["confidence"]])
def test_a_harder_mix_is_foreseen_without_labels(random, without):
    monitor = Monitor(classifier(random, 10_000).drop(without), window=20_000)
    traffic = classifier(random, 20_000, harder=1).drop(without)
    window, truth = monitor.serve(traffic).closed[0], (traffic["label"] == traffic["prediction"]).mean()
    assert truth < monitor.baseline.metrics["accuracy"].value - 0.07
    assert window.without_labels["accuracy"].value == pytest.approx(truth, abs=0.02)
    assert (window.metrics, window.basis) == ({}, "no_labels")
    assert any("no confidence" in note for note in monitor.notes) == bool(without)


def test_inputs_that_say_nothing_are_not_used(random):
    noise = {f"noise{number}": random.random(5_000) for number in range(20)}
    assert Monitor(classifier(random, 5_000).with_columns(**noise)).baseline.difficulty.terms == []


def test_a_reference_with_no_labels_still_gives_accuracy(random):
    monitor = Monitor(classifier(random, 2_000).drop("label"), label_rate=0.05, commitment=0.8)
    monitor.columns = monitor.columns.model_copy(update={"label": "label"})
    report = monitor.run(classifier(random, 20_000)).tracker.report()
    assert report.metrics["accuracy"].low < 0.87 < report.metrics["accuracy"].high
    assert report.health == {"accuracy_decay": "ok", "concept_drift": "short_of_data"}
    assert "concept drift cannot be monitored" in monitor.notes[0]
    assert [alarm.kind for alarm in monitor.run(classifier(random, 20_000, drop=0.25)).alarms] == ["accuracy_decay"]


def test_a_regressor_with_no_labels_in_its_reference(random):
    monitor = Monitor(regressor(random, 2_000).drop("label"), "regression", label_rate=0.05)
    traffic = regressor(random, 20_000)
    report, truth = monitor.run(traffic).tracker.report(), (traffic["label"] - traffic["prediction"]).abs().mean()
    assert 0.7 * truth < report.metrics["mae"].low < truth < report.metrics["mae"].high < 1.4 * truth
    assert report.without_labels == {}


@pytest.mark.parametrize("task", ["classification", "regression", "extraction"])
def test_a_reference_with_no_predictions(random, task):
    frame = classifier(random, 500).drop("prediction", "confidence")
    monitor = Monitor(frame, task, label_rate=0.5).run(frame, np.ones(500, bool))
    report = monitor.tracker.report()
    assert "no predictions" in monitor.notes[0]
    assert (report.metrics, report.counts.asked, report.counts.labelled, report.counts.unusable) == ({}, 0, 500, 500)
    assert set(report.health.values()) == {"short_of_data"}


def test_a_score_alone_is_a_prediction(random):
    frame = fraud_model(random, 50_000)
    assert Monitor(frame.drop("prediction")).baseline.metrics == Monitor(frame).baseline.metrics


@pytest.mark.parametrize(("make", "task"), [(classifier, "classification"), (regressor, "regression")])
def test_a_perfect_reference(random, make, task):
    def perfect(count):
        return make(random, count).with_columns(label="prediction")

    monitor = Monitor(perfect(1_000), task, label_rate=0.1).run(perfect(5_000))
    assert not monitor.alarms
    assert monitor.run(make(random, 5_000)).fired("concept_drift")
    assert np.isfinite([estimate.high for estimate in monitor.closed[-1].metrics.values()]).all()


def test_runs_of_errors_are_noticed_but_a_sorted_file_is_not_taken_for_them(random):
    spells = pl.concat([classifier(random, 100, drop=0.2 * (random.random() < 0.5)) for _ in range(60)])
    assert Monitor(spells).baseline.burstiness > 3
    assert Monitor(spells.sample(fraction=1, shuffle=True, seed=1)).baseline.burstiness == 1
    lopsided = classifier(random, 6_000).with_columns(
        label=pl.when(pl.Series(random.random(6_000) < 0.2)).then(pl.lit("loan")).otherwise("label")
    )
    assert Monitor(lopsided.sort("label")).baseline.burstiness == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"headline": "recall"}, "headline is 'recall', but this model allows: accuracy"),
        ({"commitment": 90}, "write 0.9 for 90%"),
        ({"tolerance": 5}, "write 0.05 for 5%"),
        ({"outcomes": {"silence_means": "fine", "after_days": 3}}, "'fine', which is no class"),
    ],
)
def test_settings_that_do_not_suit_the_model_are_refused(watching, settings, message):
    with pytest.raises(InputError, match=message):
        watching(**settings)
