import math

import numpy as np
import polars as pl
import pytest

from filters.gate import Gate
from monitor.drift.watch import DriftWatch
from monitor.events import RaisedAlarm, Window
from monitor.formats.decoded import Messages
from monitor.pipeline.delivery import Delivery, Span, StaleError
from monitor.store import streams
from tests.support.loans import START, as_messages, loans, traffic
from tests.support.service import Bench

STORY = pl.concat([loans(2_000, 3), loans(2_000, 3, first=2_000, older_by=12), loans(4_000, 3, first=4_000)])


def told(events):
    alarms = [
        (event.alarm.kind, event.alarm.state, event.alarm.record) for event in events if isinstance(event, RaisedAlarm)
    ]
    return alarms, [(event.first_record, event.records, event.unfit) for event in events if isinstance(event, Window)]


def from_partition(bench, name, records, start=0):
    span = Span("", start, start + records.height, start + np.arange(records.height))
    delivery = Delivery(name, records.height, np.full(records.height, bench.store.clock()), span)
    return bench.watched.take(bench.watched.screen(Messages(as_messages(records))), delivery)


def register(bench, name, **state):
    with bench.store.writing("default") as scope:
        streams.lock(scope, name)
        streams.save(scope, name, ordered=True, **state)


def test_alarms_and_windows_do_not_depend_on_batches_or_restarts(folder, state, tmp_path):
    with Bench(folder, tmp_path / "at once") as bench:
        bench.send(STORY)
        expected = told(bench.judge())
    events = []
    for part in STORY.iter_slices(1_037):
        with Bench(folder, state) as bench:
            bench.send(part[:5])
            bench.send(part[5:])
            events += bench.judge()
    assert told(events) == expected
    assert [step for kind, step, _ in expected[0] if kind == "data_drift" and step != "updated"] == [
        "firing",
        "resolved",
    ]


def test_a_batch_that_was_already_stored_is_refused(folder):
    with Bench(folder) as bench:
        from_partition(bench, "t/0", traffic(10))
        with pytest.raises(StaleError):
            from_partition(bench, "t/0", traffic(10))
        assert bench.overview().totals["records"] == 10


def test_partitions_are_judged_in_order_of_time(folder):
    records = traffic(4_000)
    young, old = records.filter(pl.col("age") < 42), records.filter(pl.col("age") >= 42)
    with Bench(folder) as bench:
        register(bench, "t/0")
        register(bench, "t/1")
        from_partition(bench, "t/0", young)
        assert bench.overview().report.records == 0

        from_partition(bench, "t/1", old[:1_000])
        assert bench.overview().report.records == records.filter(pl.col("time") <= old["time"][999]).height

        from_partition(bench, "t/1", old[1_000:], 1_000)
        register(bench, "t/0", idle=True)
        register(bench, "t/1", idle=True)
        events, report = bench.judge(), bench.overview().report
    assert (report.records, report.alarms, told(events)[0]) == (4_000, [], [])


def test_a_backlog_wakes_nobody_and_spends_no_labels_until_it_is_read(folder):
    folder.edit(lambda model: model.update(accuracy={"label_rate": 0.1}))
    drifted = traffic(1_500, older_by=15)
    with Bench(folder, clock=lambda: START + 30 * 86_400) as bench:
        register(bench, "t/0", backlog_end=1_000)
        from_partition(bench, "t/0", drifted[:999])
        during = bench.overview()
        from_partition(bench, "t/0", drifted[999:], 999)
        after = bench.overview()
    assert (bool(during.report.alarms), during.report.firing, during.open_requests) == (True, [], 0)
    assert after.report.health("data_drift") == "firing"
    assert after.open_requests == pytest.approx(50, abs=15)


def test_a_failing_check_shows_as_failed_and_spares_the_others(folder, monkeypatch):
    monkeypatch.setattr(DriftWatch, "update", lambda *_: math.sqrt(-1))
    with Bench(folder) as bench:
        bench.send(loans(500))
        report = bench.overview().report
    assert (report.health("data_drift"), report.records, report.labels) == ("failed", 500, 500)


def test_a_record_that_breaks_the_filter_is_unfit_alone(folder, monkeypatch):
    judge = Gate.judge
    monkeypatch.setattr(
        Gate, "judge", lambda gate, records: math.sqrt(-1) if "r7" in records.column("id") else judge(gate, records)
    )
    with Bench(folder) as bench:
        taken = bench.send(traffic(20))
        entry = next(entry for entry in bench.unfit() if entry.id is None)
    assert list(taken.decoded.faults) == [7]
    assert (b'"r7"' in entry.content, "ValueError" in entry.reasons[0].message) == (True, True)


def test_mismatched_columns_are_said_once(folder, caplog):
    with Bench(folder) as bench:
        for first in (0, 10):
            bench.send(traffic(10, first=first).rename({"income": "salary"}))
        notes = bench.overview().totals.notes
    assert notes == [
        "Records lack columns that the reference has: 'income'.",
        "Records have columns that the reference lacks, which are ignored: 'salary'.",
    ]
    assert caplog.messages == [f"default: {note}" for note in notes]
