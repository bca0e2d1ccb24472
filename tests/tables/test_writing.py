import csv

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from filters.errors import InputError
from monitor.sources.tables import read_table, write_batches, write_table

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "\r=1", "\uff1d1"]


def test_no_cell_or_name_runs_as_a_formula(tmp_path):
    frame = pl.DataFrame({"=name": FORMULAS, "number": "-5", "kind": pl.Series(FORMULAS, dtype=pl.Categorical)})
    write_table(frame, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[0] == "'=name"
    assert rows == [["'" + formula, "-5", "'" + formula] for formula in FORMULAS]
    assert read_table(tmp_path / "a.csv").to_dicts() == frame.to_dicts()


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text("'=+-@ \t\n\r\",;aé\xa0", min_size=1), min_size=1), st.sampled_from(["a.csv", "a.tsv"]))
def test_text_comes_back_unchanged(tmp_path, texts, name):
    frame = pl.DataFrame({"id": "x", "text": texts})
    write_table(frame, tmp_path / name)
    assert read_table(tmp_path / name).rows() == frame.rows()


def test_nested_values_become_json_cells(tmp_path):
    write_table(pl.DataFrame({"id": [1], "reasons": [[{"field": "age"}]]}), tmp_path / "a.csv")
    assert read_table(tmp_path / "a.csv").rows() == [("1", '[{"field":"age"}]')]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "json", "parquet"])
def test_batches_make_one_table_though_a_column_starts_empty(tmp_path, kind):
    frames = [pl.DataFrame({"id": ["a"], "note": [None]}), pl.DataFrame({"id": ["b"], "note": ["late"]})]
    assert write_batches(iter([frames[0], frames[0].clear(), frames[1]]), tmp_path / f"a.{kind}") == 2
    assert read_table(tmp_path / f"a.{kind}").rows() == [("a", None), ("b", "late")]


@pytest.mark.parametrize("kind", ["csv", "jsonl.gz", "parquet"])
def test_an_interrupted_export_leaves_the_old_file_alone(tmp_path, kind):
    def interrupted():
        yield pl.DataFrame({"id": ["new"]})
        raise KeyboardInterrupt

    path = tmp_path / f"a.{kind}"
    write_table(pl.DataFrame({"id": ["old"]}), path)
    with pytest.raises(KeyboardInterrupt):
        write_batches(interrupted(), path)
    assert read_table(path).rows() == [("old",)]
    assert list(tmp_path.iterdir()) == [path]


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"must end in one of \.csv"):
        write_table(pl.DataFrame({"id": ["a"]}), tmp_path / "a.xlsx")


def test_a_column_named_with_a_star_is_written_to_parquet(tmp_path):
    frames = [pl.DataFrame({"a": [1], "*": [None]}), pl.DataFrame({"*": ["x"], "a": [1.5]})]
    write_batches(frames, tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").to_dicts() == [{"a": 1, "*": None}, {"a": 1.5, "*": "x"}]
