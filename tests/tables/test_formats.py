import json
import os
import subprocess
import sys
import tarfile
import tracemalloc
from pathlib import Path

import polars as pl
import pytest
import typer
import zstandard
from typer.testing import CliRunner

from filters.errors import InputError
from monitor.cli.reading import reads_tables
from monitor.sources.tables import ReadOptions, read_batches, read_table, write_table
from monitor.sources.tabular import opening

FRAME = pl.DataFrame({"id": [f"{number:03}" for number in range(300)], "word": ["é", "b, c", None] * 100})
FORMATS = ["csv", "tsv", "jsonl", "json", "parquet"]


def rows_of(piece):
    return list(map(json.loads, piece.rows)) if isinstance(piece.rows, list) else piece.rows.to_dicts()


@pytest.mark.parametrize("compression", ["", ".gz", ".bz2", ".xz", ".zst"])
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_is_known_by_its_content(tmp_path, small_blocks, kind, compression):
    named = tmp_path / f"table.{kind}{compression}"
    write_table(FRAME, named)
    path = named.rename(tmp_path / "no [suffix]")
    pieces = list(read_batches(path, rows=7))
    assert read_table(path).equals(FRAME)
    assert [row for piece in pieces for row in rows_of(piece)] == FRAME.to_dicts()
    assert all(0 < len(piece.rows) <= 7 for piece in pieces)
    assert [piece.done for piece in pieces] == sorted(piece.done for piece in pieces)
    assert pieces[-1].done == pytest.approx(1)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl.gz", "a.parquet"])
def test_a_table_comes_through_a_pipe(tmp_path, name):
    write_table(FRAME, tmp_path / name)
    program = "import pathlib, monitor.sources.tables as t; print(t.read_table(pathlib.Path('-')).write_json())"
    done = subprocess.run([sys.executable, "-c", program], input=(tmp_path / name).read_bytes(), capture_output=True)
    assert json.loads(done.stdout) == FRAME.to_dicts()


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.csv.zst", "a.parquet", "a.json"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    write_table(FRAME, path)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(InputError, match=name):
        list(read_batches(path))


@pytest.mark.parametrize("compression", ["gz", "zst"])
def test_compressed_files_joined_end_to_end_are_read_whole(tmp_path, compression):
    path = tmp_path / f"a.jsonl.{compression}"
    write_table(FRAME, path)
    path.write_bytes(path.read_bytes() * 2)
    assert read_table(path).height == 2 * FRAME.height


def test_a_tar_archive_is_not_taken_for_the_table_inside(saved, tmp_path):
    with tarfile.open(tmp_path / "table.tar.gz", "w:gz") as archive:
        archive.add(saved("id,word\n1,a\n"), "table.csv")
    with pytest.raises(InputError, match="is a tar archive"):
        read_table(tmp_path / "table.tar.gz")


def test_zstandard_may_start_with_a_skippable_frame(saved):
    packed = b"\x50\x2a\x4d\x18\4\0\0\0size" + zstandard.compress(b"id,word\n1,a\n")
    assert read_table(saved(packed, "table.csv.zst")).rows() == [("1", "a")]


def test_json_is_known_though_a_pipe_first_shows_only_a_byte_order_mark(monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, "\ufeff".encode())
    look = opening._format

    def look_and_send_the_rest(*given):
        monkeypatch.setattr(opening, "_format", look)
        os.write(writing, b'{"id":"a","age":1}\n{"id":"b","age":2}\n')
        os.close(writing)
        return look(*given)

    monkeypatch.setattr(opening, "_format", look_and_send_the_rest)
    with open(reading) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        assert read_table(Path("-")).rows() == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(("kind", "infinity"), [(pl.Date, 2**31 - 1), (pl.Datetime("us"), 2**63 - 1)])
def test_an_infinite_date_in_parquet_is_named(tmp_path, kind, infinity):
    pl.DataFrame({"until": pl.Series([0, None, infinity]).cast(kind)}).write_parquet(tmp_path / "table.parquet")
    with pytest.raises(InputError, match="record 3, column 'until': the date is not in the years"):
        read_table(tmp_path / "table.parquet")


@pytest.mark.parametrize("name", ["table.jsonl", "table.parquet"])
def test_a_name_that_polars_takes_for_a_pattern_is_refused(tmp_path, name):
    frame = pl.DataFrame({"^a$": [1, 2]})
    (frame.write_parquet if name.endswith("parquet") else frame.write_ndjson)(tmp_path / name)
    with pytest.raises(InputError, match="may not start with"):
        read_table(tmp_path / name)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        read_table(Path("absent.csv"))
    with pytest.raises(InputError, match="directory"):
        read_table(tmp_path)


def test_json_lines_come_raw_with_bad_ones_in_place(saved):
    path = saved(b'\xef\xbb\xbf{"a":1}\r\n\r\n{broken\n{"a":"\xff"}\n{"a":2}', "a.jsonl")
    assert next(read_batches(path)).rows == [b'{"a":1}', b"{broken", b'{"a":"\xff"}', b'{"a":2}']
    with pytest.raises(InputError, match="line 3: not valid JSON"):
        read_table(path)


@pytest.mark.parametrize(
    "dump", [lambda rows: json.dumps(rows, indent=2), lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows)]
)
def test_indented_json_is_read(saved, small_blocks, dump):
    assert read_table(saved(dump(FRAME.to_dicts()), "a.json")).equals(FRAME)


def test_records_wrapped_in_an_object_are_not_taken_for_one_record(saved):
    with pytest.raises(InputError, match="Save it as an array of records"):
        read_table(saved(json.dumps({"data": FRAME.to_dicts()}), "a.json"))


def test_json_values_keep_their_meaning(saved):
    lines = '{"id":9007199254740993,"n":1,"mixed":1,"object":{"b":1}}\n{"id":0.5,"n":NaN,"mixed":"n/a","late":true}\n'
    frame = read_table(saved(lines, "a.jsonl")).fill_nan(None)
    assert frame.rows() == [("9007199254740993", 1.0, "1", '{"b":1}', None), ("0.5", None, "n/a", None, True)]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "json"])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(opening, "BLOCK_CHARACTERS", 6_000)
    peaks = []
    for copies in (20, 200):
        write_table(pl.concat([FRAME] * copies), tmp_path / f"a.{kind}")
        tracemalloc.start()
        assert sum(len(piece.rows) for piece in read_batches(tmp_path / f"a.{kind}")) == FRAME.height * copies
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_a_command_gets_the_reading_options():
    app, received = typer.Typer(), []

    @app.command()
    @reads_tables
    def command(file: Path, *, reading: ReadOptions):
        received.append((file, reading))

    CliRunner().invoke(app, ["a.csv", "--separator", "tab", "--dates", "day-first"], catch_exceptions=False)
    assert received == [(Path("a.csv"), ReadOptions(separator="\t", dates="day-first"))]
