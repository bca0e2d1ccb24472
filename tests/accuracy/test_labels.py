import numpy as np
import polars as pl
import pytest

from benchmarks.labelling import Monitor, classifier, regressor
from filters.archive import pack
from monitor.accuracy.report import LabelCounts


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def accuracy_of(frame):
    return (frame["label"] == frame["prediction"]).mean()


@pytest.fixture
def one(watching):
    """A window of one record, which was predicted to be a refund."""
    return watching(window=1).serve(classifier(np.random.default_rng(0), 1).with_columns(prediction=pl.lit("refund")))


def verdict(monitor):
    window = monitor.tracker.window(0)
    return window.labels, window.metrics["accuracy"].value if window.metrics else None


def test_a_repeated_label_counts_once_and_the_last_from_a_labeller_stands(one):
    assert verdict(one.label([1, 1], ["loan", "loan"]).label([1], ["loan"])) == (1, 0)
    assert verdict(one.label([1], ["Refund "])) == (1, 1)
    assert one.tracker.report().counts == LabelCounts(labelled=1, used=1, corrected=1)
    assert [(cell.label, cell.labels) for cell in one.tracker.report().recent.confusion] == [("refund", 1)]


def test_a_label_can_be_taken_back(one):
    assert verdict(one.label([1], ["loan"]).label([1], [None])) == (0, None)
    assert one.tracker.report().counts == LabelCounts(skipped=1)
    assert one.tracker.report().recent.labels == 0


def test_the_majority_stands_until_a_ruling(one):
    one.label([1], ["refund"], labeller="first").label([1], ["loan"], labeller="second")
    assert (verdict(one), one.tracker.report().counts.disputed) == ((1, 0), 1)
    assert verdict(one.label([1], ["REFUND"], labeller="third").label([1], [" "], labeller="fourth")) == (1, 1)
    assert verdict(one.label([1], ["card"], origin="ruling").label([1], ["refund"], labeller="fifth")) == (1, 0)
    assert one.tracker.report().counts.disputed == 0


def test_the_median_of_numbers_stands(random):
    monitor = Monitor(regressor(random, 500), "regression", window=1)
    monitor.serve(regressor(random, 1).with_columns(prediction=10.0))
    for labeller, label in enumerate(["12", "11", "1100", "n/a"]):
        monitor.label([1], [label], labeller=str(labeller))
    assert monitor.tracker.window(0).metrics["bias"].value == -2


def test_a_new_class_is_reported_as_new(one):
    report = one.label([1], ["Crypto "]).tracker.report()
    assert (verdict(one), report.recent.new_classes) == ((1, 0), ["Crypto"])
    assert any("new classes" in note and "Crypto" in note for note in report.notes)


@pytest.mark.parametrize("right", [True, False])
def test_500_labels_all_right_or_all_wrong(random, watching, right):
    monitor = watching().serve(classifier(random, 5_000))
    sequences = np.arange(1, 5_000, 10)
    labels = monitor.served["prediction"].gather(sequences - 1).to_list()
    found = monitor.label(sequences, labels if right else [f"not {label}" for label in labels]).tracker.window(0)
    assert found.metrics["accuracy"].value == pytest.approx(float(right), abs=0.02)
    assert 0.001 < found.metrics["accuracy"].high - found.metrics["accuracy"].low < 0.05


def test_a_window_with_one_class(random, watching):
    traffic = classifier(random, 400).with_columns(label=pl.lit("loan"), prediction=pl.lit("loan"))
    monitor = watching(window=400).run(traffic, np.ones(400, bool))
    assert monitor.closed[0].metrics["accuracy"].value == 1
    assert [group.name for group in monitor.tracker.report().recent.classes] == ["loan"]


def test_a_late_label_improves_the_window_of_its_record(random, watching):
    days = [classifier(random, 5_000, drop=0.3 * (day == 2)) for day in range(6)]
    monitor = watching(label_rate=0.04).serve(pl.concat(days))
    picks = monitor.picks()
    late = (picks - 1) // 5_000 == 2
    before = monitor.label(picks[~late]).tracker.window(2)
    after = monitor.label(picks[late]).tracker.window(2)
    assert (before.provisional, after.provisional, after.basis) == (True, False, "sample")
    assert before.metrics["accuracy"].value > 0.8
    assert after.metrics["accuracy"].high < 0.72
    assert all(holds(monitor.tracker.window(day).metrics["accuracy"], accuracy_of(days[day])) for day in (1, 2, 3))


def test_a_teams_own_late_sample_needs_no_set_up(random, watching):
    monitor, days, held = watching(), [classifier(random, 5_000, drop=0.08 * (day >= 15)) for day in range(30)], []
    for day, traffic in enumerate(days):
        monitor.serve(traffic)
        if day >= 5:
            monitor.label((day - 5) * 5_000 + 1 + np.flatnonzero(random.random(5_000) < 0.01))
            held.append(holds(monitor.tracker.window(day - 5).metrics["accuracy"], accuracy_of(days[day - 5])))
    report = monitor.tracker.report()
    assert np.mean(held) >= 0.85
    assert holds(report.metrics["accuracy"], accuracy_of(days[-1]))
    assert (report.basis, report.provisional, monitor.tracker.window(10).provisional) == ("own_labels", True, False)


@pytest.mark.parametrize("origin", ["complaint", "harvest", "given"])
def test_volunteered_labels_never_pull_down_a_sampled_estimate(random, watching, origin):
    monitor = watching(label_rate=0.02).run(classifier(random, 20_000))
    before = monitor.tracker.report()
    errors = monitor.served.filter(pl.col("truth") != pl.col("prediction"), ~pl.col("picked"))["sequence"]
    after = monitor.label(errors, origin=origin).tracker.report()
    assert (after.metrics, after.recent, monitor.alarms) == (before.metrics, before.recent, [])
    assert monitor.tracker.window(3).metrics == monitor.closed[3].metrics
    assert after.counts.labelled == before.counts.labelled + len(errors)
    assert any(f"{len(errors):,}" in note and "kept out" in note for note in after.notes)


def test_complete_outcomes_count_even_with_a_budget(random, watching):
    traffic = classifier(random, 5_000, drop=0.03)
    window = watching(label_rate=0.02).run(traffic).label(range(1, 5_001)).tracker.window(0)
    assert (window.metrics["accuracy"].value, window.basis) == (pytest.approx(accuracy_of(traffic)), "all_outcomes")


def test_labelling_only_unsure_records_misleads_nobody(random, watching):
    traffic = classifier(random, 30_000)
    monitor = watching().run(traffic, random.random(30_000) < np.where(traffic["confidence"] < 0.8, 0.3, 0.01))
    report = monitor.tracker.report()
    assert holds(report.metrics["accuracy"], accuracy_of(traffic))
    assert holds(report.recent.metrics["accuracy"], accuracy_of(traffic))
    assert not monitor.alarms
    assert any("favour hard or easy" in note for note in report.notes)


def test_skips_widen_the_interval_and_are_pointed_out(random, watching):
    traffic = classifier(random, 40_000)
    monitor = watching(label_rate=0.2, window=40_000).serve(traffic)
    picks = monitor.served.filter("picked")
    skipped = random.random(picks.height) < np.where(picks["truth"] == picks["prediction"], 0.3, 0.45)
    monitor.label(picks["sequence"], picks["truth"].set(pl.Series(skipped), None).to_list())
    window = monitor.tracker.window(0)
    assert window.metrics["accuracy"].value > accuracy_of(traffic) + 0.01
    assert holds(window.metrics["accuracy"], accuracy_of(traffic))
    assert not window.provisional
    assert any("skipped" in note for note in monitor.tracker.report().notes)


def test_a_surprise_is_put_up_for_a_second_opinion(random, watching):
    monitor = watching().serve(classifier(random, 2).with_columns(confidence=pl.Series([0.999, 0.5])))
    assert monitor.label([1, 2], ["other", "other"]).tracker.report().second_opinions == [1]
    assert monitor.label([1], ["other"], labeller="second").tracker.report().second_opinions == []


@pytest.mark.parametrize(("window", "per_day", "count"), [(10, 240, 1_100), (10**9, 1e12, 40_000)])
def test_the_current_estimate_does_not_depend_on_the_windows(random, watching, window, per_day, count):
    after = classifier(random, count, drop=0.2)
    monitor = watching(label_rate=300 / count, window=window, per_day=per_day).run(classifier(random, count)).run(after)
    found = monitor.tracker.report().metrics["accuracy"]
    assert holds(found, accuracy_of(after))
    assert found.high - found.low < 0.17


def test_extraction_is_tracked(random):
    def documents(count, error_rate):
        totals = random.integers(100, 999, count)
        found = totals + (random.random(count) < error_rate)
        spelt = {
            name: [f'{{"total": {total}}}' for total in column]
            for name, column in (("label", totals), ("prediction", found))
        }
        return pl.DataFrame(spelt)

    monitor = Monitor(documents(1_000, 0.1), "extraction", label_rate=0.1).run(documents(5_000, 0.4))
    monitor.restart()
    report = monitor.tracker.report()
    assert holds(report.metrics["accuracy"], 0.6)
    assert holds(report.recent.metrics["character_accuracy"], 0.85)
    assert [group.name for group in report.recent.fields] == monitor.baseline.fields == ["total"]
    assert monitor.fired("accuracy_decay")


def test_state_is_bounded_whatever_records_bring(random, watching):
    monitor = watching(segments=["country"])
    for batch in range(5):
        names = [f"{batch}-{row}-" + "x" * 200 * (row < 20) for row in range(6_000)]
        monitor.run(
            classifier(random, 6_000).with_columns(country=pl.Series(names), label=pl.Series(names)),
            np.ones(6_000, bool),
        )
    report = monitor.tracker.report()
    assert len(pack(monitor.tracker.state)) < 700_000
    assert (len(report.recent.segments), len(report.recent.new_classes)) == (50, 20)
