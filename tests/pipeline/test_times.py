import time
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filters.records import Records
from monitor.pipeline.clock import Clock
from tests.support.loans import START, traffic
from tests.support.service import Bench

WEEK = 7 * 86_400


@pytest.fixture(params=["UTC", "Asia/Tokyo"])
def host_zone(request, monkeypatch):
    monkeypatch.setenv("TZ", request.param)
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-01-05T00:00:00Z",
        "2026-01-05T01:00:00+01:00",
        "2026-01-05 00:00:00",
        "2026-01-05T00:00:00",
        "2026-01-05",
        20260105,
        "20260105000000",
        START,
        str(START),
        START * 1_000,
        START * 1e6,
    ],
)
def test_every_spelling_is_the_same_instant_on_any_host(spelling, host_zone):
    assert Records.from_rows([{"time": spelling}]).instants("time").values.tolist() == [START]


def window_sizes(outcome):
    return [window["records"] for window in outcome.of_type("window")]


@pytest.mark.parametrize("row", [0, 500])
def test_one_record_dated_next_week_does_not_make_the_others_late(folder, row):
    records = traffic(1_440).with_columns(time=pl.Series(START + 10 * np.arange(1_440)).scatter(row, START + WEEK))
    outcome = folder.replay(records, "--window", "1h")
    assert window_sizes(outcome) == ([360] * 4 if row else [1, 359, 360, 360, 360])
    assert [(warning["assumption"], warning["records"]) for warning in outcome.summary["warnings"]] == [
        ("future_time", 1)
    ] * bool(row)


def test_the_daemon_does_not_believe_times_beyond_its_own_clock(folder):
    with Bench(folder, clock=lambda: START + 1_000) as bench:
        bench.send(traffic(50))
        bench.send(traffic(10, first=WEEK // 10))
        bench.send(traffic(50, first=50))
        overview = bench.overview()
    assert (overview.totals.warnings, overview.report.clock) == ({("future_time", "time"): 10}, START + 990)


def test_the_clock_follows_a_real_gap(folder):
    records = pl.concat([traffic(360), traffic(360, first=WEEK // 10)])
    sizes = window_sizes(folder.replay(records, "--window", "1h"))
    assert len(sizes) == 2
    assert sizes[1] >= 355


def test_a_time_that_is_no_time_makes_the_record_unfit(folder):
    records = traffic(5).with_columns(time=pl.Series(["soon", *traffic(5)["time"][1:]]))
    (unfit,) = folder.replay(records).of_type("unfit")
    assert (unfit["id"], unfit["reasons"][0]["field"]) == ("r0", "time")


def test_slow_traffic_gets_longer_windows_by_default(folder):
    assert window_sizes(folder.replay(traffic(72, seconds_apart=3_600))) == [24, 24, 24]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([np.nan, 0, 10, 20, 5_000, WEEK, 2 * WEEK]), min_size=2, max_size=20), st.data())
def test_the_clock_does_not_depend_on_batches(times, data):
    times, cut = np.array(times, float), data.draw(st.integers(1, len(times) - 1))
    whole, in_parts = Clock().advance(times, np.zeros(len(times))), Clock()
    parts = [
        in_parts.advance(times[start:stop], np.zeros(stop - start)) for start, stop in pairwise([0, cut, len(times)])
    ]
    for together, first, second in zip(whole, *parts, strict=True):
        assert together.tolist() == [*first, *second]
