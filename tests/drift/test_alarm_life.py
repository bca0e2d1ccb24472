"""One change is one alarm: it begins, is told, stays up, and ends."""

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from scipy.spatial.distance import jensenshannon

from benchmarks.drift_traffic import Traffic, Watcher
from filters.verdicts import Finding, Verdicts
from monitor.drift.settings import DriftSettings


def steps(alarms, kind="data_drift"):
    return [alarm.state for alarm in alarms if alarm.kind == kind]


def without(frame, field, share, random):
    return frame.with_columns(pl.when(pl.Series(random.random(frame.height) >= share)).then(field))


@pytest.mark.parametrize(("size", "found_within", "resolved_within"), [(0.3, 1_500, 3_000), (1, 80, 700), (3, 30, 700)])
def test_a_lasting_change_is_one_alarm_that_resolves_when_it_ends(
    traffic, watcher, size, found_within, resolved_within
):
    first, *later = watcher.feed(traffic.draw(10_000, {"height": size}))
    assert (first.state, first.fields[0]) == ("firing", "height")
    assert 2_000 < first.record < 2_000 + found_within
    assert abs(first.began_record - 2_000) < found_within / 2 + 10
    assert steps(later) in ([], ["updated"])
    assert watcher.watch.report().health["data_drift"] == "firing"

    (last,) = watcher.feed(traffic.draw(8_000))
    assert (last.state, last.began_record) == ("resolved", first.began_record)
    assert last.record < 12_000 + resolved_within
    report = watcher.watch.report()
    assert report.health["data_drift"] == "ok"
    assert not any(field.drifting for field in report.fields)


def test_a_brief_fault_resolves(traffic, watcher):
    alarms = watcher.feed(without(traffic.draw(20), "height", 1, traffic.random)) + watcher.feed(traffic.draw(500))
    assert steps(alarms) == ["firing", "resolved"]


def test_a_second_change_is_told_and_so_is_its_end(traffic, watcher):
    watcher.feed(traffic.draw(3_000, {"height": 1}))
    (second,) = watcher.feed(without(traffic.draw(3_000, {"height": 1}), "visits", 0.1, traffic.random))
    assert (second.state, second.fields[:2]) == ("updated", ["visits", "height"])
    assert second.message.startswith("A further change. visits: missing rose from 0%")
    assert second.record < 5_200

    (eased,) = watcher.feed(traffic.draw(3_000, {"height": 1}))
    assert (eased.state, eased.fields[0]) == ("updated", "height")
    assert eased.message.startswith("Back to normal: visits (missing values). Still changed: height")


def test_a_second_change_in_the_same_field_is_told(traffic, watcher):
    watcher.feed(traffic.draw(3_000, {"height": 0.5}))
    assert "updated" in steps(watcher.feed(traffic.draw(300, {"height": 2})))
    (alarm,) = watcher.feed(without(traffic.draw(300, {"height": 2}), "height", 0.3, traffic.random))
    assert "height: missing rose" in alarm.message


def test_the_standing_message_follows_a_surge_that_gives_way_to_the_earlier_change(traffic, watcher):
    leans = (-0.5, 3, -0.5)
    alarms = [alarm for size in leans for alarm in watcher.feed(traffic.draw(4_000, {"height": size}))]
    assert alarms[-1].record > 8_000
    assert (alarms[-1].state, alarms[-1].fields[0]) == ("updated", "height")
    assert "Still changed: height" in alarms[-1].message


def test_a_change_that_shrinks_or_turns_round_stays_up(traffic, watcher):
    leans = (2, 0.5, -1)
    alarms = [alarm for size in leans for alarm in watcher.feed(traffic.draw(4_000, {"height": size}))]
    assert [state for state in steps(alarms) if state != "updated"] == ["firing"]


def test_one_stray_gap_is_no_alarm_and_a_few_close_together_are(traffic, watcher):
    def with_gaps(rows):
        frame = traffic.draw(3_000).with_row_index()
        return frame.with_columns(pl.when(~pl.col("index").is_in(rows)).then("height")).drop("index")

    assert watcher.feed(with_gaps([10, 11])) == []
    fresh = Watcher(watcher.baseline)
    assert fresh.feed(with_gaps([1_000, 1_020]))[0].record == 1_021


@pytest.mark.parametrize(
    ("loss", "words"), [(0.3, "is expected to suffer"), (0.1, "not expected to suffer"), (np.nan, "unknown")]
)
def test_it_says_whether_accuracy_should_suffer(traffic, baseline, loss, words):
    alarms = Watcher(replace(baseline, loss=0.1)).feed(traffic.draw(300, {"height": 1}).with_columns(loss=loss))
    assert words in alarms[0].message


def test_a_small_lean_is_no_news_however_large_the_reference():
    traffic = Traffic(fields=1, per_day=1e6)
    watcher = Watcher(traffic.learn(traffic.draw(1_000_000)))
    assert watcher.feed(traffic.draw(1_000_000, {"height": 0.02})) == []
    assert steps(watcher.feed(traffic.draw(20_000, {"height": 0.2}))) == ["firing"]


def test_the_minimum_effect_is_the_users_to_set(traffic, baseline):
    frame = traffic.draw(10_000, {"height": 0.3})
    assert Watcher(baseline, DriftSettings(min_effect=0.5)).feed(frame) == []
    assert Watcher(baseline).feed(frame) != []


def test_an_ignored_field_is_measured_and_raises_no_alarm(traffic, baseline):
    watcher = Watcher(baseline, DriftSettings(ignore=["height"]))
    assert watcher.feed(traffic.draw(3_000).with_columns(pl.col("height") + 10)) == []
    top = watcher.watch.report().fields[0]
    assert (top.field, top.drifting, top.effect) == ("height", False, pytest.approx(1, abs=0.15))


def test_a_rise_in_unfit_records_names_the_fields_and_resolves(traffic, watcher):
    def feed(share):
        rows = np.flatnonzero(traffic.random.random(3_000) < share)
        findings = [Finding("range", "visits", rows, str), Finding("type", "income", rows[::2], str)]
        warning = Finding("range", "height", np.arange(3_000), str, refuses=False)
        return watcher.feed(traffic.draw(3_000), Verdicts(3_000, [*findings, warning], np.zeros(3_000)))

    assert feed(0) == feed(0.004) == []
    (alarm,) = feed(0.1)
    assert (alarm.kind, alarm.state, alarm.fields) == ("unfit_rate", "firing", ["visits", "income"])
    assert alarm.record < 8_300
    assert steps(feed(0.004), "unfit_rate") == ["resolved"]


def test_unreadable_messages_are_unfit_and_are_no_drift(traffic, watcher):
    frame = traffic.draw(1_000)
    rows = np.arange(0, 1_000, 3)
    blank = frame.with_columns(pl.when(pl.int_range(pl.len()) % 3 > 0).then(name) for name in traffic.names)
    (alarm,) = watcher.feed(blank, Verdicts(1_000, [Finding("readable", None, rows, str)], np.zeros(1_000)))
    assert (alarm.kind, alarm.fields) == ("unfit_rate", [])
    assert "unreadable messages" in alarm.message


def test_psi_and_the_jensen_shannon_distance_are_the_textbook_ones(traffic, watcher):
    watcher.feed(traffic.draw(4_000, {"channel": 0.5}))
    field = next(field for field in watcher.watch.report().fields if field.field == "channel")
    observed, expected = np.array(field.observed), np.array(field.expected)
    assert sorted(field.bins) == ["app", "partner", "phone", "shop", "web"]
    assert field.psi == pytest.approx((observed - expected) @ np.log(observed / expected))
    assert field.js_distance == pytest.approx(jensenshannon(observed, expected, base=2))
    cohens_h = 2 * np.abs(np.arcsin(np.sqrt(observed)) - np.arcsin(np.sqrt(expected))).max()
    assert field.effect == pytest.approx(cohens_h, abs=0.02)
