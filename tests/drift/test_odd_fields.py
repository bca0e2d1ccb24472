"""Ordinary inputs that break monitors: each has one right result."""

import math

import numpy as np
import polars as pl
import pytest

from benchmarks.drift_traffic import MONDAY, Traffic, Watcher, verdicts_of
from filters.archive import pack
from filters.records import Records
from monitor.drift.learning import learn_drift


def timed(values, start=0):
    frame = pl.DataFrame(values, strict=False)
    return frame.with_columns(time=MONDAY + 10.0 * (start + np.arange(frame.height)))


def watch(reference, live):
    """The alarms, the report by field and the notes, where both are dicts of columns."""
    known = timed(reference)
    words = [name for name in reference if known[name].dtype == pl.String]
    numbers = [name for name in reference if name not in words]
    baseline, notes = learn_drift(Records.from_frame(known), numbers, words, verdicts_of(known), None)
    watcher = Watcher(baseline)
    alarms = watcher.feed(timed(live, known.height))
    fields = {field.field: field for field in watcher.watch.report().fields}
    assert all(
        math.isfinite(figure) for each in fields.values() for figure in (each.effect, each.psi, each.js_distance)
    )
    return alarms, fields, notes


def share(field, label):
    return dict(zip(field.bins, field.observed, strict=True)).get(label, 0)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("value", ["only", 7.0, 0.0])
def test_a_field_with_one_value_does_not_drift(value):
    alarms, fields, _ = watch({"kind": [value] * 1_000}, {"kind": [value] * 5_000})
    assert alarms == []
    assert (fields["kind"].effect, fields["kind"].psi, fields["kind"].js_distance) == pytest.approx((0, 0, 0), abs=1e-6)


@pytest.mark.parametrize("dtype", [pl.Float64, pl.String])
def test_a_field_that_the_reference_lacks_is_noted_and_the_others_are_watched(random, dtype):
    def columns(count, centre):
        return {"empty": pl.Series([None] * count, dtype=dtype), "size": random.normal(centre, 1, count)}

    alarms, _, notes = watch(columns(2_000, 0), columns(500, 1))
    assert "Always missing in the reference: empty" in notes[0]
    assert [alarm.fields for alarm in alarms] == [["size"]]


def test_a_field_that_is_missing_in_a_whole_window(random):
    alarms, fields, _ = watch({"size": random.normal(size=2_000)}, {"size": [math.nan] * 500})
    assert "size: missing rose from 0% to 100%" in alarms[0].message
    assert alarms[0].record <= 5
    assert share(fields["size"], "missing") == 1


def test_forty_percent_go_missing(traffic, watcher):
    gaps = pl.Series(traffic.random.random(300) < 0.4)
    (alarm,) = watcher.feed(traffic.draw(300).with_columns(income=pl.when(~gaps).then("income")))
    assert (alarm.state, alarm.fields) == ("firing", ["income"])
    assert "income: missing rose from 2" in alarm.message
    assert alarm.record < 2_060


def test_infinity_and_nan_are_counted_apart(random):
    def values(count):
        return np.select(
            [(draws := random.random(count)) < 0.1, draws < 0.15, draws < 0.2], [np.nan, np.inf, -np.inf], draws
        )

    alarms, fields, _ = watch({"size": values(4_000)}, {"size": values(4_000)})
    assert alarms == []
    assert share(fields["size"], "missing") == pytest.approx(0.1, abs=0.02)
    assert share(fields["size"], "not a finite number") == pytest.approx(0.1, abs=0.02)
    assert len(fields["size"].bins) >= 12


def test_text_among_numbers_is_not_missing(random):
    alarms, fields, _ = watch({"size": random.normal(size=1_000)}, {"size": ["n/a"] * 200})
    assert "no finite number" in alarms[0].message
    assert share(fields["size"], "missing") == 0


def test_a_new_category_is_unseen_and_is_drift(random):
    alarms, fields, _ = watch(
        {"city": random.choice(["Oslo", "Rome"], 2_000)}, {"city": random.choice(["Oslo", "Rome", "Lima"], 900)}
    )
    assert "city: unseen values rose from 0%" in alarms[0].message
    assert share(fields["city"], "unseen values") == pytest.approx(1 / 3, abs=0.05)


@pytest.mark.parametrize(("distinct", "rows"), [(200, 4_000), (1_000, 4_000), (1_000, 30_000), (1_000_000, 30_000)])
def test_many_values_are_pooled_and_quiet(random, distinct, rows):
    reference = {"sku": random.integers(distinct, size=rows).astype(str)}
    alarms, fields, _ = watch(reference, {"sku": random.integers(distinct, size=30_000).astype(str)})
    assert [alarm.message for alarm in alarms] == []
    assert len(fields["sku"].bins) <= 26
    known = timed(reference)
    baseline, _ = learn_drift(Records.from_frame(known), [], ["sku"], verdicts_of(known), None)
    assert len(pack(baseline.encoder)) < 60_000


def test_rare_values_that_come_in_runs_are_quiet(random):
    def visitors(count):
        return {"sku": np.repeat(random.zipf(1.3, count // 5), 5).astype(str)}

    assert watch(visitors(10_000), visitors(100_000))[0] == []


def test_a_surge_of_one_pooled_value_is_found(random):
    live = np.where(random.random(2_000) < 0.15, 7, random.integers(1_000, size=2_000))
    alarms, _, _ = watch({"sku": random.integers(1_000, size=4_000).astype(str)}, {"sku": live.astype(str)})
    assert alarms[0].fields == ["sku"]


def test_many_values_that_each_move_a_little(random):
    shares = np.tile([1.5, 0.5], 50) / 100
    live = {"intent": random.choice(100, 6_000, p=shares).astype(str)}
    alarms, _, _ = watch({"intent": random.integers(100, size=10_000).astype(str)}, live)
    assert [alarm.state for alarm in alarms] == ["firing"]
    assert "the mix changed" in alarms[0].message


def test_the_same_shares_at_a_third_of_the_volume(traffic, watcher):
    traffic.per_day /= 3
    assert watcher.feed(traffic.draw(10_000)) == []


@pytest.mark.parametrize(("offset", "side"), [(-50, "below"), (50, "above")])
def test_values_beyond_the_reference_have_bins_of_their_own(random, offset, side):
    alarms, fields, _ = watch({"size": random.normal(size=2_000)}, {"size": random.normal(offset, 1, 200)})
    assert f"size: values {side}" in alarms[0].message
    assert [label.split()[0] for label in fields["size"].bins if share(fields["size"], label)] == [side]


def test_a_change_in_the_tail_of_a_field_that_is_mostly_zero(random):
    def refunds(count, scale):
        return {"refund": (random.random(count) < 0.1) * random.lognormal(np.log(scale), 1, count)}

    assert watch(refunds(10_000, 50), refunds(10_000, 50))[0] == []
    alarms, _, _ = watch(refunds(10_000, 50), refunds(3_000, 150))
    assert alarms[0].fields == ["refund"]


def test_numbers_that_lost_precision_are_the_same(random):
    prices = np.array([0.1, 0.24, 9.99, 1234.56])
    reference = {"price": random.choice(prices, 2_000).astype(np.float32)}
    assert watch(reference, {"price": random.choice(prices, 2_000)})[0] == []


def test_huge_and_tiny_numbers(random):
    def values(count):
        return {"size": random.choice([-1.7e308, -1.0, 5e-324, 1e18, 1e18 + 128, 1.7e308], count)}

    assert watch(values(1_000), values(1_000))[0] == []


@pytest.mark.parametrize("count", [0, 1, 10])
def test_a_few_records_are_not_enough_data(traffic, baseline, count):
    watcher = Watcher(baseline)
    assert watcher.feed(traffic.draw(10)[:count]) == []
    report = watcher.watch.report()
    assert (set(report.health.values()), report.fields) == ({"short_of_data"}, [])


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_a_tiny_reference_is_quiet(rows):
    traffic = Traffic(seed=rows)
    watcher = Watcher(traffic.learn(traffic.draw(rows)))
    assert watcher.feed(traffic.draw(3_000)) == []
    assert len(watcher.watch.report().fields) == traffic.fields


def test_a_model_with_nothing_to_watch_still_counts_unfit_records():
    known = timed({"note": ["a"] * 500})
    watcher = Watcher(learn_drift(Records.from_frame(known), [], [], verdicts_of(known), None)[0])
    assert [alarm.kind for alarm in watcher.feed(known.with_columns(unfit=True))] == ["unfit_rate"]
    assert watcher.watch.report().health["data_drift"] == "short_of_data"
