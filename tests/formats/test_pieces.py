"""However small the messages, only so many rows are in memory at once."""

import asyncio
import json
import tracemalloc
from unittest.mock import Mock

import pytest

from filters.settings import Columns
from monitor.formats import documents, pieces
from monitor.formats.decoded import Messages
from monitor.formats.documents import Documents
from monitor.formats.layout import Layout
from monitor.formats.many_rows import ManyRows
from monitor.formats.pieces import TooLargeError, in_pieces
from monitor.sources.files import decoded_batches
from monitor.sources.kafka.fetched import Fetched
from monitor.sources.kafka.forwarding import Forwarder
from monitor.sources.kafka.partition import Partition
from monitor.sources.tables import ReadOptions
from monitor.store import streams
from monitor.web.gathering import Gathering
from tests.support.loans import traffic
from tests.support.service import Bench

RECORD = traffic(1).row(0, named=True)


def holding(rows, **changes):
    return json.dumps({"rows": [RECORD | changes] * rows}).encode()


@pytest.fixture
def bench(folder):
    folder.edit(lambda model: model.update(messages={"rows": "rows"}))
    with Bench(folder) as bench:
        yield bench


def test_a_piece_ends_with_the_message_that_fills_it(bench, monkeypatch):
    monkeypatch.setattr(pieces, "ROWS_A_PIECE", 10)
    values = [holding(1), None, holding(12), None, b"broken", holding(9), holding(2), None]
    found = in_pieces(bench.watched.model.decoder, Messages(values))
    assert [(count, piece.message.tolist(), piece.tombstones, list(piece.faults)) for piece, count in found] == [
        (3, [0] + [2] * 12, 1, []),
        (3, [1] + [2] * 9, 1, [0]),
        (2, [0, 0], 1, []),
    ]


def test_batches_of_a_file_are_sized_by_their_rows_and_not_by_their_messages(bench, folder, monkeypatch):
    monkeypatch.setattr(pieces, "ROWS_A_PIECE", 100)
    (folder.path / "many.jsonl").write_bytes((holding(25) + b"\n") * 11)
    batches = decoded_batches(folder.path / "many.jsonl", ReadOptions(), bench.watched.model.decoder, Mock())
    assert [(len(decoded.records), messages) for decoded, messages in batches] == [(100, 4), (100, 4), (75, 3)]


@pytest.mark.parametrize("name", ["small.jsonl", "small.csv", "small.parquet"])
def test_the_more_columns_a_model_reads_the_fewer_rows_a_piece_has(folder, monkeypatch, name):
    folder.save(traffic(250).select("id", "age"), name)
    with Bench(folder) as bench:
        decoder = bench.watched.model.decoder
        monkeypatch.setattr(pieces, "VALUES_A_PIECE", 100 * len(bench.watched.model.column_names))
        sizes = [len(piece.records) for piece, _ in decoded_batches(folder.path / name, ReadOptions(), decoder, Mock())]
    assert max(sizes) <= 100
    assert sum(sizes) == 250


def test_a_partition_keeps_the_pieces_before_a_failure_and_each_record_keeps_its_offset(bench, monkeypatch):
    monkeypatch.setattr(pieces, "ROWS_A_PIECE", 4)
    values = [holding(3), holding(2, age=-1), None, holding(1, age=-1), holding(3), holding(1, age=-1)]
    partition = Partition("topic/0", "", 0, False, Fetched([0, 2, 3, 7, 8, 9], [0] * 6, values=values))
    with pytest.raises(OSError, match="away"):
        partition.store(bench.watched, Mock(forward=Mock(side_effect=[0, OSError("away")])))
    with bench.store.reading("default") as scope:
        assert [(stream.position, stream.totals["records"]) for stream in streams.everything(scope)] == [(3, 5)]

    partition.store(bench.watched, Forwarder("default", bench.watched.model.settings, sender=None))
    totals = bench.overview().totals
    assert (partition.position, totals["records"], totals["tombstones"]) == (10, 10, 1)
    assert [entry.position for entry in bench.unfit()] == ["topic/0@2", "topic/0@2#1", "topic/0@7", "topic/0@9"]


def test_a_message_with_too_many_values_is_logged_whole(bench, monkeypatch):
    monkeypatch.setattr(documents, "MOST_VALUES", 10 * bench.watched.model.decoder.width)
    assert bench.send([holding(10), holding(11)]).decoded.faults == {10: "the message has 11 rows, and the limit is 10"}
    assert bench.unfit()[-1].content == holding(11)


def test_too_many_rows_are_refused_before_each_is_given_what_they_share():
    shared = {f"field_{number}": 1 for number in range(300)}
    layout, message = Layout(shared, {}), json.dumps(shared | {"rows": [{}] * 20_000}).encode()
    tracemalloc.start()
    try:
        decoded = Documents(layout, ManyRows(("rows",), layout, [], Columns(), [])).decode(Messages([message]))
        _, most_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert decoded.faults == {0: "the message has 20,000 rows, and the limit is 16,666"}
    assert most_bytes < 20 * 2**20


def test_a_body_with_too_many_rows_is_refused_and_those_gathered_with_it_are_not(bench, monkeypatch):
    monkeypatch.setattr(pieces, "MOST_ROWS_TOGETHER", 10)
    bodies = [[holding(6)], [holding(10), holding(1)], [holding(5), holding(5), None], [holding(11)]]

    async def post_together():
        gathering = Gathering(bench.watched.take_posted)
        return await asyncio.gather(*(gathering.take(Messages(body)) for body in bodies), return_exceptions=True)

    answers = asyncio.run(post_together())
    assert [None if isinstance(answer, TooLargeError) else len(answer) for answer in answers] == [6, None, 10, None]
    assert bench.overview().totals["records"] == 16
