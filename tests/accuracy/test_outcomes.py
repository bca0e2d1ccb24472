import numpy as np
import polars as pl
import pytest

from benchmarks.labelling import Monitor, fraud_model

DAY = 20_000  # records
SILENCE = {"silence_means": "legit", "after_days": 3}


@pytest.fixture
def paying(random):
    reference = fraud_model(random, 100_000)
    return lambda **options: Monitor(reference, window=DAY, per_day=DAY, **options)


def with_chargebacks(monitor, days, batch=DAY, blocked=False):
    """Each fraud is reported two days late."""
    for traffic in days:
        monitor.run(traffic, np.zeros(DAY, bool), batch=batch)
        then = monitor.served.filter(pl.col("window") == monitor.served.height // DAY - 3, pl.col("truth") == "fraud")
        monitor.label(then.filter((pl.col("prediction") == "legit") | (not blocked))["sequence"])
    return monitor


def test_one_sided_labels_are_noticed_and_not_believed(random, paying):
    monitor = with_chargebacks(paying(), [fraud_model(random, DAY) for _ in range(6)])
    report = monitor.tracker.report()
    assert (report.basis, report.metrics, monitor.alarms) == ("one_sided", {}, [])
    assert set(report.health.values()) == {"short_of_data"}
    assert any("one-sided" in note and "'fraud'" in note for note in report.notes)


def test_silence_becomes_a_label_when_its_time_is_up(random, paying):
    days = [fraud_model(random, DAY) for _ in range(8)]
    monitor = with_chargebacks(paying(outcomes=SILENCE), days)
    windows, report = [monitor.tracker.window(day) for day in range(8)], monitor.tracker.report()
    assert [window.provisional for window in windows] == [False] * 5 + [True] * 3
    for window, traffic in zip(windows[:5], days, strict=False):
        fraud, flagged = traffic["label"] == "fraud", traffic["prediction"] == "fraud"
        exact = {
            "accuracy": (fraud == flagged).mean(),
            "recall": flagged.filter(fraud).mean(),
            "precision": fraud.filter(flagged).mean(),
        }
        assert {name: estimate.value for name, estimate in window.metrics.items()} == pytest.approx(exact)
    assert report.metrics["precision"].value > 0.8  # the flagged records of the last days are not yet false alerts
    assert report.recent.metrics["recall"].low < 0.72 < report.recent.metrics["recall"].high
    assert report.recent.metrics["accuracy"].value == pytest.approx(0.999, abs=0.0004)
    assert (report.basis, set(report.health.values()), monitor.alarms) == ("silence", {"ok"}, [])


def test_one_sided_outcomes_raise_the_same_alarms_in_any_batches(random, paying):
    days = [fraud_model(random, DAY, disguised=0.5 * (day >= 2)) for day in range(9)]
    whole, cut = (with_chargebacks(paying(outcomes=SILENCE, headline="recall"), days, batch) for batch in (DAY, 3_333))
    assert {alarm.kind for alarm in whole.alarms} == {"accuracy_decay", "concept_drift"}
    assert cut.alarms == whole.alarms


def test_predictions_that_never_get_an_outcome_are_no_false_alerts(random, paying):
    monitor = paying(outcomes=SILENCE | {"never_for": ["fraud"]})
    report = with_chargebacks(monitor, [fraud_model(random, DAY) for _ in range(8)], blocked=True).tracker.report()
    assert monitor.tracker.window(1).metrics["precision"].value > 0.7
    assert "precision" not in report.recent.metrics
    assert "recall" not in report.recent.metrics
    assert not monitor.alarms
    assert any("no outcome" in note for note in report.notes)


def test_silence_proves_nothing_while_no_outcomes_come(random, paying):
    monitor = paying(outcomes=SILENCE).serve(fraud_model(random, 6 * DAY))
    report = monitor.tracker.report()
    assert (report.metrics, set(report.health.values()), monitor.alarms) == ({}, {"short_of_data"}, [])
