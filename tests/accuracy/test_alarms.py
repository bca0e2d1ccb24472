import numpy as np
import polars as pl
import pytest

from benchmarks.labelling import Monitor, classifier, fraud_model, regressor
from monitor.accuracy.settings import AccuracySettings

HEALTHY = {"accuracy_decay": "ok", "concept_drift": "ok"}
CANNOT_TELL = {"accuracy_decay": "short_of_data", "concept_drift": "short_of_data"}


def steps(monitor):
    return sorted((alarm.kind, alarm.state) for alarm in monitor.alarms)


def turned_wrong(frame, rows):
    return frame.with_columns(label=pl.when(rows).then(pl.lit("other")).otherwise("label"))


def test_one_lasting_change_is_one_alarm_that_resolves_when_it_ends(random, watching):
    monitor = watching(label_rate=0.1).run(classifier(random, 20_000))
    assert monitor.tracker.report().health == HEALTHY
    monitor.run(classifier(random, 40_000, drop=0.1))
    assert steps(monitor) == [("accuracy_decay", "firing"), ("concept_drift", "firing")]
    assert all(17_000 < alarm.began_record < alarm.record < 23_000 for alarm in monitor.alarms)
    diagnosis = monitor.tracker.report().diagnosis
    assert diagnosis.changed_answers == pytest.approx(0.1, abs=0.025)
    assert diagnosis.unfit_inputs + diagnosis.harder_mix + diagnosis.changed_answers == pytest.approx(diagnosis.drop)
    assert "relabel" in diagnosis.advice
    monitor.run(classifier(random, 20_000))
    assert [alarm.state for alarm in monitor.alarms[2:]] == ["resolved"] * 2
    assert monitor.tracker.report().health == HEALTHY


def test_only_labels_resolve_an_alarm(random, watching):
    monitor = watching(label_rate=0.1).run(classifier(random, 5_000, drop=0.2)).serve(classifier(random, 60_000))
    assert set(monitor.tracker.report().health.values()) == {"firing"}


def test_when_labels_stop_it_cannot_tell(random, watching):
    monitor = watching(label_rate=0.02)
    assert monitor.run(classifier(random, 10)).tracker.report().health == CANNOT_TELL
    before = monitor.run(classifier(random, 20_000)).tracker.report()
    after = monitor.serve(classifier(random, 20_000)).tracker.report()
    assert (before.health, after.health) == (HEALTHY, CANNOT_TELL)
    assert after.metrics["accuracy"].low < before.metrics["accuracy"].low - 0.01
    assert any("stopped" in note for note in after.notes)


def test_it_cannot_tell_after_time_alone_has_passed(random, watching):
    monitor = watching(label_rate=0.02).run(classifier(random, 5_000))
    monitor.tracker.advance(5_000, 9 * 86_400)
    assert monitor.tracker.report().health == CANNOT_TELL


def test_a_harder_mix_is_decay_but_no_concept_drift(random, watching):
    monitor = watching(label_rate=0.05).run(classifier(random, 5_000)).run(classifier(random, 40_000, harder=1.2))
    assert steps(monitor) == [("accuracy_decay", "firing")]
    diagnosis = monitor.tracker.report().diagnosis
    assert diagnosis.harder_mix > 0.09 > 0.03 > abs(diagnosis.changed_answers)
    assert "harvest" in diagnosis.advice


def test_unfit_inputs_are_decay_but_no_concept_drift(random, watching):
    unfit = random.random(20_000) < 0.15
    monitor = watching(label_rate=0.05).run(
        turned_wrong(classifier(random, 20_000), pl.Series(unfit)).with_columns(fit=~unfit)
    )
    assert steps(monitor) == [("accuracy_decay", "firing")]
    assert "fix the feed" in monitor.alarms[0].message
    report = monitor.tracker.report()
    assert report.diagnosis.unfit_inputs == pytest.approx(0.13, abs=0.03)
    assert {group.name: round(group.metrics["accuracy"].value, 1) for group in report.recent.fitness} == {
        "fit": 0.9,
        "unfit": 0,
    }


def test_the_class_and_segment_that_lost_are_named(random, watching):
    traffic = turned_wrong(classifier(random, 10_000), (pl.col("country") == "FR") & (pl.col("prediction") == "loan"))
    monitor = watching(label_rate=0.2, segments=["country"]).run(traffic)
    diagnosis, alarm = monitor.tracker.report().diagnosis, monitor.alarms[-1]
    assert [(loser.field, loser.name) for loser in diagnosis.classes + diagnosis.segments] == [
        (None, "loan"),
        ("country", "FR"),
    ]
    assert alarm.fields == ["country"]
    assert "predictions of 'loan', country 'FR'" in alarm.message


def test_a_drop_within_the_tolerance_is_no_decay(random, watching):
    monitor = watching(label_rate=0.1, tolerance=0.1).run(classifier(random, 60_000, drop=0.06))
    assert steps(monitor) == [("concept_drift", "firing")]


def test_a_broken_commitment_is_decay_with_no_change(random, watching):
    monitor = watching(label_rate=0.1, commitment=0.95).run(classifier(random, 20_000))
    assert steps(monitor) == [("accuracy_decay", "firing")]
    assert monitor.tracker.report().limits == {"accuracy": 0.95}


def test_a_few_careless_labels_raise_nothing(random, watching):
    monitor = watching(label_rate=0.02).run(classifier(random, 20_000))
    sure = classifier(random, 5_000).with_columns(confidence=0.999)
    careless = monitor.serve(sure).picks()[-6:]
    assert not monitor.label(careless, ["other"] * 6).alarms


def test_correcting_careless_labels_resolves_their_alarm(random, watching):
    monitor = watching(label_rate=0.02).run(classifier(random, 5_000)).serve(classifier(random, 5_000))
    careless = monitor.picks()[-40:]
    assert monitor.label(careless, ["other"] * 40).fired("concept_drift")
    assert monitor.label(careless).tracker.report().health == HEALTHY


@pytest.mark.parametrize("confidence", [0.999, 0.45])
def test_one_much_repeated_query_raises_nothing(random, watching, confidence):
    repeated = pl.Series(random.random(40_000) < 0.3)
    traffic = turned_wrong(classifier(random, 40_000), repeated).with_columns(
        fingerprint=np.where(repeated, 0, np.arange(40_000)),
        confidence=pl.when(repeated).then(confidence).otherwise("confidence"),
    )
    monitor = watching(label_rate=0.05).run(traffic)
    assert not monitor.alarms
    assert monitor.tracker.report().metrics["accuracy"].high < 0.7


def test_a_favourite_query_of_the_reference_does_not_excuse_another(random):
    def with_query(frame, query, share):
        rows = pl.Series(random.random(frame.height) < share)
        return frame.with_columns(fingerprint=np.where(rows, query, random.integers(9, 2**32, frame.height))), rows

    monitor = Monitor(with_query(classifier(random, 5_000), 1, 0.1)[0], label_rate=0.05)
    assert not monitor.run(turned_wrong(*with_query(classifier(random, 10_000), 2, 0.2))).alarms
    only_one, _ = with_query(classifier(random, 30_000), 2, 1)
    assert monitor.run(only_one).tracker.report().health == CANNOT_TELL


def test_a_model_with_few_distinct_inputs_is_still_watched(random):
    def coarse(frame):
        return frame.with_columns(fingerprint=random.integers(12, size=frame.height))

    monitor = Monitor(coarse(classifier(random, 5_000)), label_rate=0.05).run(coarse(classifier(random, 10_000)))
    assert monitor.run(coarse(classifier(random, 5_000, drop=0.15))).fired("concept_drift")


def test_recall_is_watched_where_positives_are_rare(random):
    monitor = Monitor(fraud_model(random, 100_000), window=50_000, per_day=50_000, headline="recall")
    monitor.run(fraud_model(random, 50_000), np.ones(50_000, bool))
    assert not monitor.alarms
    monitor.run(fraud_model(random, 100_000, disguised=0.5), np.ones(100_000, bool))
    report = monitor.tracker.report()
    assert steps(monitor) == [("accuracy_decay", "firing"), ("concept_drift", "firing")]
    assert report.headline == report.diagnosis.metric == "recall"
    assert monitor.closed[-1].metrics["accuracy"].value > 0.997
    assert monitor.closed[-1].metrics["recall"].value == pytest.approx(0.35, abs=0.1)


def test_a_regressors_error_growing_by_a_fifth(random):
    monitor = Monitor(regressor(random, 5_000), "regression", label_rate=0.1).run(regressor(random, 20_000))
    assert not monitor.alarms
    monitor.run(regressor(random, 20_000, growth=1.2))
    assert steps(monitor) == [("accuracy_decay", "firing"), ("concept_drift", "firing")]


def test_a_few_wild_numbers_raise_nothing(random):
    monitor = Monitor(regressor(random, 5_000), "regression").serve(regressor(random, 500))
    assert not monitor.label(range(1, 498)).label([498, 499, 500], ["1e9"] * 3).alarms


@pytest.mark.parametrize("batch", [211, 1_000])
def test_alarms_do_not_depend_on_batches_or_restarts(random, watching, batch):
    traffic = pl.concat([classifier(random, 4_000, drop=drop, harder=drop * 3) for drop in (0, 0.1, 0, 0)])
    traffic = turned_wrong(traffic, (pl.col("country") == "FR") & pl.Series(np.arange(16_000) // 3_000 == 2))
    traffic = traffic.with_columns(version=random.choice(["default", "canary"], 16_000, p=[0.7, 0.3]))
    options = {"label_rate": 0.2, "segments": ["country"]}
    whole, cut = watching(**options).run(traffic, batch=16_000), watching(**options)
    for part in traffic.iter_slices(batch * 7):
        cut.run(part, batch=batch).restart()
    assert {alarm.state for alarm in whole.alarms} == {"firing", "updated", "resolved"}
    assert cut.alarms == whole.alarms
    assert cut.closed == whole.closed


def test_alarms_do_not_depend_on_how_late_labels_are_cut(random, watching):
    traffic = classifier(random, 3_000, drop=0.1)
    sequences = random.integers(1, 3_001, 2_000)
    labels = [label if random.random() < 0.9 else None for label in traffic["label"].gather(sequences - 1)]
    whole, cut = watching().serve(traffic).label(sequences, labels), watching().serve(traffic)
    for start in range(0, 2_000, 37):
        cut.label(sequences[start : start + 37], labels[start : start + 37])
    assert cut.alarms == whole.alarms != []
    assert cut.tracker.report().counts == whole.tracker.report().counts
    assert cut.tracker.window(0) == whole.tracker.window(0)


def test_versions_are_judged_apart(random, watching):
    monitor = watching(label_rate=0.1)
    monitor.baselines = {"old": monitor.baseline, "new": monitor.baseline}
    monitor.restart()
    parts = [
        classifier(random, 8_000, drop=drop).with_columns(version=pl.lit(name))
        for name, drop in (("old", 0), ("new", 0.2), ("unknown", 0.2))
    ]
    report = monitor.run(pl.concat(parts).sample(fraction=1, shuffle=True, seed=0)).tracker.report()
    assert sorted((alarm.version, alarm.kind) for alarm in monitor.alarms) == [
        ("new", "accuracy_decay"),
        ("new", "concept_drift"),
        ("unknown", "accuracy_decay"),
    ]
    found = {group.name: group.metrics["accuracy"].value for group in report.recent.versions}
    assert found == pytest.approx({"old": 0.87, "new": 0.67, "unknown": 0.67}, abs=0.04)
    monitor.tracker.retire("new")
    assert {alarm.version for alarm in monitor.tracker.advance(24_000, 0)} == {"new"}
    assert monitor.tracker.report().health["concept_drift"] != "firing"


def test_a_new_baseline_ends_the_alarms_and_late_labels_still_count(random, watching):
    monitor = (
        watching(label_rate=0.05).run(classifier(random, 5_000, drop=0.2)).serve(classifier(random, 5_000, drop=0.2))
    )
    late = monitor.picks()[monitor.picks() > 5_000]
    monitor.baselines = Monitor(classifier(random, 5_000, drop=0.2)).baselines
    monitor.restart()
    monitor.run(classifier(random, 10_000, drop=0.2)).label(late)
    assert [alarm.state for alarm in monitor.alarms] == ["firing"] * 2 + ["resolved"] * 2
    assert monitor.tracker.report().health == HEALTHY
    assert monitor.tracker.window(1).metrics["accuracy"].value == pytest.approx(0.67, abs=0.07)


def test_settings_and_segments_may_change_between_restarts(random):
    monitor = Monitor(fraud_model(random, 30_000).with_columns(shop=pl.lit("a")), label_rate=0.1)
    for settings, segments in (
        ({}, []),
        ({"headline": "accuracy"}, ["shop"]),
        ({"outcomes": {"silence_means": "legit", "after_days": 1}}, []),
    ):
        monitor.settings, monitor.segments = AccuracySettings(label_rate=0.1, **settings), segments
        monitor.restart()
        traffic = fraud_model(random, 12_000).with_columns(shop=pl.lit("a"))
        report = monitor.run(traffic, np.ones(12_000, bool)).tracker.report()
        assert report.metrics["accuracy"].value > 0.99
        assert [group.name for group in report.recent.segments] == ["a"] * len(segments)
    assert not monitor.alarms
