"""Retention, and erasing a record."""

from functools import partial

import polars as pl
import pytest
import sqlalchemy as sql

from filters.archive import unpack
from monitor.durations import DAY
from monitor.store import frames, schema
from monitor.store.blocks import Codes
from tests.support.loans import loans, traffic, with_impossible_ages
from tests.support.service import Bench

ERASED, SPARED = "Erased-Person", "Spared-Person"


def counts(bench):
    with bench.store.reading("default") as scope:
        return {name: scope.count(table) for name, table in schema.metadata.tables.items()}


def tables_that_tell_of(name, bench):
    def opened(table, row):
        if table is schema.blocks:
            return frames.from_bytes(unpack(row.data, tuple[bytes, Codes])[0]).rows()
        return frames.from_bytes(row.data).rows() if table in (schema.ledger, schema.label_inbox) else row[:]

    with bench.store.snapshot() as connection:
        return {
            table.name
            for table in schema.metadata.tables.values()
            if any(name in repr(opened(table, row)) for row in connection.execute(sql.select(table)))
        }


def test_each_kind_of_data_expires_in_its_own_time_but_labels_and_ground_truth_never(folder, state):
    folder.edit(lambda model: model.update(accuracy={"label_rate": 0.2}))
    now = [1_800_000_000.0]
    with Bench(folder, state, clock=lambda: now[0]) as bench:
        bench.send(with_impossible_ages(traffic(1_000), every=50))
        bench.label([*loans(200, seed=1).select("id", "label").to_dicts(), {"id": "nobody", "label": "late"}])
        bench.judge()
        folder.run("harvest", "label", "--id", "r0", "--as", "late", "--state", state)
        first, gone = counts(bench), {}
        for days in (29, 31, 89, 91, 119, 121, 241, 399, 401):
            now[0] = 1_800_000_000.0 + days * DAY
            bench.watched.judge.tidy()
            gone |= {
                name: days for name, count in counts(bench).items() if first[name] and not count and name not in gone
            }
        last = counts(bench)
    assert gone == {
        **dict.fromkeys(["novel", "traces", "unmatched_labels"], 31),
        **dict.fromkeys(["unfit", "unfit_reasons"], 91),
        "ledger": 121,
        "ledger_index": 241,
        **dict.fromkeys(["windows", "tallies", "alarms", "samples"], 401),  # the samples behind an alarm stay with it
    }
    assert (last["labels"], last["examples"]) == (first["labels"] + first["unmatched_labels"], first["examples"])
    assert 0 < last["requests"] < first["requests"]
    assert first["examples"]


def test_the_unfit_log_keeps_its_newest_entries(folder, state):
    folder.edit(lambda file: file.update(retention={"most_unfit": 30}), model=None)
    with Bench(folder, state) as bench:
        bench.send(with_impossible_ages(traffic(100), every=1))
        bench.watched.judge.tidy()
        assert [entry.id for entry in bench.unfit()] == [f"r{number}" for number in range(70, 100)]


@pytest.mark.parametrize("task", ["classification", "extraction"])
def test_an_erased_record_is_in_no_table_and_no_file(folder, state, task):
    if task == "extraction":  # where the prediction and the label are the person's own words
        folder.run("init", folder.save(loans(2_000), "reference.parquet"), "--task", task, "--force")
    folder.edit(lambda model: model.update(accuracy={"label_rate": 1.0}))
    names = pl.Series([ERASED, SPARED])
    people = traffic(2, first=500).with_columns(id=names, age=-5, note=names + " lives here")
    people = people.with_columns(prediction=names + " owes") if task == "extraction" else people
    answers = people.select("id", label="prediction", labeller=pl.lit("ana"))
    with Bench(folder, state) as bench:
        bench.label(answers[:1])
        bench.send(pl.concat([traffic(500), people], how="diagonal_relaxed"))
        bench.label(answers)
        bench.judge()
        for name in names:
            folder.run("harvest", "label", "--id", name, "--as", "late", "--state", state)
        bench.send(people)  # again, and not judged yet
        bench.label(answers)
        before = tables_that_tell_of(ERASED, bench)
        assert before >= {"unfit", "samples", "requests", "examples", "labels", "label_inbox"}

        assert "Erased" in folder.run("store", "erase", ERASED, "--state", state).stdout
        assert tables_that_tell_of(ERASED, bench) == set()
        assert tables_that_tell_of(SPARED, bench) == before
        if bench.store.folder:
            on_disk = b"".join(file.read_bytes() for file in bench.store.folder.iterdir())
            assert SPARED.encode() in on_disk
            assert ERASED.encode() not in on_disk

        bench.send(traffic(10, first=600))
        bench.label(answers)
        report = bench.overview().report
        assert (report.records, report.labels_waiting, report.failures) == (514, 1, {})
        assert "Erased" in folder.run("store", "erase", ERASED, "--state", state).stdout
        assert bench.overview().report.labels_waiting == 0
        assert "nothing stored" in folder.run("store", "erase", ERASED, "--state", state).stdout


def test_an_erased_label_does_not_linger_in_the_buffers_of_those_posted_with_it(folder, monkeypatch):
    monkeypatch.setattr(frames, "to_bytes", partial(frames.to_bytes, compression="uncompressed"))
    with Bench(folder) as bench:
        bench.label([{"id": name, "label": "late"} for name in [ERASED, *[SPARED] * 50]])
        bench.watched.judge.erase([ERASED])
        with bench.store.reading("default") as scope:
            data = scope.value(scope.select(schema.label_inbox, "data"))
    assert (ERASED.encode() in data, SPARED.encode() in data) == (False, True)
