import numpy as np
import polars as pl
import pytest

from benchmarks.labelling import Monitor, classifier, fraud_model


@pytest.mark.parametrize("rate", [0.005, 0.02, 0.2, 0.6, 1])
def test_the_budget_is_spent_but_never_passed(random, watching, rate):
    traffic = pl.concat([classifier(random, 15_000), classifier(random, 15_000, harder=3, drop=0.1)])
    served = watching(label_rate=rate).run(traffic).served
    asked = served["picked"].cum_sum().to_numpy()
    assert (asked <= rate * served["sequence"].to_numpy() + 50).all()
    assert asked[-1] >= 0.8 * rate * 30_000
    assert served["chance"].min() > 0


def test_chances_are_those_of_being_picked(random, watching):
    served = watching(label_rate=0.1).serve(classifier(random, 100_000)).served
    by_stratum = served.group_by("stratum").agg(pl.col("picked", "chance").sum())
    assert ((by_stratum["picked"] - by_stratum["chance"]).abs() < 4 * by_stratum["chance"].sqrt() + 1).all()


def test_picks_do_not_fall_into_step_with_the_traffic(random, watching):
    monitor = watching(label_rate=0.02, label_reserve=0)
    picks = monitor.serve(classifier(random, 20_000).with_columns(confidence=0.9)).picks()
    assert np.bincount(picks % 5).min() > 55


def test_rare_positives_are_sampled_by_score(random):
    served = Monitor(fraud_model(random, 50_000), label_rate=0.01).serve(fraud_model(random, 50_000)).served
    chances = dict(served.group_by("prediction").agg(pl.col("chance").mean()).iter_rows())
    assert chances["fraud"] > 10 * chances["legit"] > 10 * 0.004


def test_sampling_stays_stratified_once_the_reserve_is_spent(random):
    monitor = Monitor(fraud_model(random, 50_000), label_rate=0.01)
    monitor.run(fraud_model(random, 60_000).with_columns(label=pl.lit("fraud")))
    assert monitor.tracker.report().suspicious
    assert monitor.served[-30_000:].filter(prediction="fraud")["chance"].mean() > 0.1


@pytest.mark.parametrize("per_day", [300, 20_000])
def test_labels_a_day(random, watching, per_day):
    picks = watching(labels_per_day=50, per_day=per_day).serve(classifier(random, 6 * per_day)).picks()
    assert np.bincount((picks - 1) // per_day) == pytest.approx([50] * 6, abs=8)


def test_no_budget_picks_nothing(random, watching):
    assert watching().serve(classifier(random, 1_000)).served["chance"].max() == 0


@pytest.mark.parametrize("budget", [{"label_rate": 0.03}, {"labels_per_day": 100}])
def test_picks_do_not_depend_on_batches_or_restarts(random, watching, budget):
    traffic = pl.concat([classifier(random, 4_000), classifier(random, 4_000, drop=0.1)])
    whole, cut = watching(**budget).run(traffic), watching(**budget)
    for part in traffic.iter_slices(777):
        cut.run(part, batch=200).restart()
    assert cut.served.select("chance", "picked").equals(whole.served.select("chance", "picked"))


def test_labels_that_were_not_asked_for_have_no_effect(random, watching):
    traffic = pl.concat([classifier(random, 10_000), classifier(random, 10_000, drop=0.1)])
    honest = watching(label_rate=0.02).run(traffic)
    hidden = traffic.with_columns(label=pl.when(honest.served["picked"]).then("label").otherwise("prediction"))
    blind = watching(label_rate=0.02).run(hidden)
    assert honest.alarms
    assert (blind.alarms, blind.closed) == (honest.alarms, honest.closed)


def test_the_reserve_is_spent_on_the_trackers_suspicion(random, watching):
    monitor = watching(label_rate=0.02)
    calm = monitor.serve(classifier(random, 60_000)).served["chance"].mean()
    monitor.label(monitor.picks()[-4:], ["nonsense"] * 4).label(monitor.picks()[-12:-4], ["nonsense"] * 8)
    assert monitor.tracker.report().suspicious
    assert calm < 0.018 < 0.07 < monitor.serve(classifier(random, 6_000)).served["chance"][-6_000:].max()
