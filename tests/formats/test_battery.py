"""Every format gives the results that flat JSON does."""

import random

import pytest

from monitor.formats.decoded import Messages
from monitor.store import kept
from tests.formats.dialects import INPUTS
from tests.support.loans import loans, with_impossible_ages
from tests.support.service import Bench

ROWS_A_REQUEST = 3


@pytest.fixture(scope="module")
def records():
    table = with_impossible_ages(loans(30, seed=4, seconds_apart=0), every=7)
    return [
        row | {"id": f"q{place // ROWS_A_REQUEST}-{place % ROWS_A_REQUEST}"}
        for place, row in enumerate(table.to_dicts())
    ]


def encoded(dialect, records):
    return dialect.messages(records, ROWS_A_REQUEST)


def send(bench, messages):
    return bench.send([value for value, _ in messages], [headers for _, headers in messages])


def stored(bench):
    with bench.store.reading("default") as scope:
        samples = kept.sampled(scope)
    found = bench.watched.model.reread([sample.content for sample in samples]).records
    return {sample.id: found.row(row) for row, sample in enumerate(samples)}


def assert_all_arrived(bench, records):
    arrived = stored(bench)
    assert arrived.keys() == {record["id"] for record in records}
    for record in records:
        assert [arrived[record["id"]][name] for name in [*INPUTS, "prediction"]] == [
            record[name] for name in [*INPUTS, "prediction"]
        ]
        assert arrived[record["id"]]["confidence"] == pytest.approx(record["confidence"])


def test_records_verdicts_and_labels_are_those_of_the_plain_records(folder, dialect, records):
    with Bench(folder) as bench:
        send(bench, encoded(dialect, records))
        bench.label([{"id": record["id"], "label": record["label"]} for record in records])
        overview = bench.overview()

        assert_all_arrived(bench, records)
        out_of_range = {
            entry.id
            for entry in bench.unfit()
            if ("range", "age") in {(why.assumption, why.field) for why in entry.reasons}
        }
    assert out_of_range == {record["id"] for record in records if record["age"] < 0}
    assert (overview.totals["records"], overview.report.labels, overview.totals.notes) == (30, 30, [])
    right = sum(record["label"] == record["prediction"] for record in records)
    assert overview.report.accuracy.metrics["accuracy"].value == pytest.approx(right / 30)


def test_messages_may_come_one_by_one_in_any_order(folder, dialect, records, state):
    messages = encoded(dialect, records)
    random.Random(0).shuffle(messages)
    with Bench(folder, state) as bench:
        for message in messages:
            send(bench, [message])
        assert_all_arrived(bench, records)
        assert bench.overview().totals["records"] == 30


def test_bad_messages_are_accounted_for_and_spare_their_neighbours(folder, dialect, records):
    bad = [b"", b'{"id": ', b'{"country": "\xff"}', b"17", b"[" * 100_000, b'{"id": "a"}{"id": "b"}', b"\0\0\0\0\x63x"]
    messages = encoded(dialect, records)
    for place, value in enumerate([*bad, None]):
        messages.insert(2 * place, (value, []))
    with Bench(folder) as bench:
        send(bench, messages)

        assert_all_arrived(bench, records)
        unreadable = [entry for entry in bench.unfit() if entry.id is None]
        totals = bench.overview().totals
    assert [(entry.content, entry.position) for entry in unreadable] == [
        (value, f"http@{2 * place}") for place, value in enumerate(bad)
    ]
    assert {tuple(reason.assumption for reason in entry.reasons) for entry in unreadable} == {("readable",)}
    assert (totals["records"], totals["unreadable"], totals["tombstones"]) == (30 + len(bad), len(bad), 1)


def test_damaged_messages_never_break_the_decoder(folder, dialect, records):
    luck, messages = random.Random(1), encoded(dialect, records)
    pieces = [b"", b"[", b"]", b"{}", b"[]", b"null", b"-1", b"1e999", b'"', b"\\ud800", b"true", b"\xff", b"9" * 30]
    damaged = []
    for value, headers in messages * 30:
        start = luck.randrange(len(value))
        damaged.append((value[:start] + luck.choice(pieces) + value[start + luck.choice([0, 1, 2, 7]) :], headers))
    with Bench(folder) as bench:
        decoded = bench.watched.model.decoder.decode(Messages(*map(list, zip(*damaged, strict=True))))
        taken = send(bench, damaged)
        report = bench.overview().report
    assert set(decoded.message) == set(range(len(damaged)))
    assert not [why for why in taken.decoded.faults.values() if "could not be checked" in why]
    assert (report.records, report.failures) == (taken.verdicts.size, {})
