import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from filters.errors import InputError
from monitor.sources.tables import ReadOptions, read_batches, read_table
from monitor.sources.tabular import opening
from monitor.sources.tabular.originals import read_original

CLEAN = "id,day,amount,country\n007,2024-01-31,1234.5,NA\n1e5,2024-02-01,-0.25,DE\n9223372036854775809,2024-02-02,17,\n"
ROWS = [
    {"id": "007", "day": "2024-01-31", "amount": "1234.5", "country": "NA"},
    {"id": "1e5", "day": "2024-02-01", "amount": "-0.25", "country": "DE"},
    {"id": "9223372036854775809", "day": "2024-02-02", "amount": "17", "country": None},
]
SEMICOLONS = CLEAN.replace(",", ";")
SEEDED = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


def with_days(*days):
    return CLEAN.replace("2024-01-31", days[0]).replace("2024-02-01", days[1]).replace("2024-02-02", days[2])


FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": CLEAN.replace("NA\n", "NA\n\n,,,\n  \n") + "\n\n",
    "rows of separators": CLEAN + ",,,\n,,,\n",
    "a row of spaces": CLEAN.replace("NA\n", "NA\n , , , \n"),
    "joined files": CLEAN.replace("NA\n", "NA\nid,day,amount,country\n"),
    "joined exports": CLEAN.replace("NA\n", 'NA\n\ufeff"id","day","amount","country"\n'),
    "hint of a separator outside ASCII": "sep=§\n" + CLEAN.replace(",", "§"),
    "title": "Orders, January\n\n" + CLEAN,
    "padded title": "Orders,,,\nExported,2024-03-01,,\n,,,\n" + CLEAN,
    "group names": "Order,,Payment,\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "spaces around cells": CLEAN.replace("DE", " DE ").replace("day", "day "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("country,", "country"),
    "whole number with a point": CLEAN.replace(",17,", ",17.0,"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1234.5", '"1234,5"').replace("-0.25", '"-0,25"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "typographic minus": CLEAN.replace("-0.25", "\u22120.25"),
    "day first": with_days("31/01/2024", "01/02/2024", "02/02/2024"),
    "month first": with_days("1/31/24", "2/1/24", "2/2/24"),
    "dotted dates": with_days("31.01.2024", "01.02.2024", "02.02.2024"),
    "year first": with_days("2024/01/31", "2024/02/01", "2024/02/02"),
    "month names": with_days("31 Jan 2024", "01-Feb-24", '"February 2, 2024"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_as_the_clean_file(saved, form):
    path = saved(FORMS[form])
    assert read_table(path).to_dicts() == ROWS
    assert [row for piece in read_batches(path, rows=2) for row in piece.rows.to_dicts()] == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (with_days("03/01/2024", "01/02/2024", "02/02/2024"), "line 2, column 'day': '03/01/2024'.*--dates"),
        (with_days("31/01/2024", "30/01/2024", "02/13/2024"), "line 4, column 'day': '02/13/2024' is not day-first"),
        ("id;amount\na;1,234\nb;17\n", "line 2, column 'amount': '1,234'.*--decimal"),
        ("id;amount\na;17\nb;1.234\n", "line 3, column 'amount': '1.234'.*--decimal"),
        (CLEAN.replace("-0.25", "-0,25"), "line 3: 5 fields, but the header has 4"),
        (CLEAN[:-6], "line 4: 2 fields, but the header has 4"),
        (CLEAN.replace("NA", '"NA'), "line 2: a quote opens a cell and is not closed"),
        (CLEAN + 'x,2024-02-03,1,"F\n', "line 5: a quoted cell does not end"),
        (CLEAN.replace("DE", '"a "b" c"'), "line 3: a quoted cell does not end"),
        (CLEAN + "day,id,amount,country\n", "line 5: the header comes again, with its columns in another order"),
        pytest.param("a,b,\n" + "x,1,\n" * 300 + "x,1,5\n", "line 302: .* a column that has no name", id="stray"),
        (CLEAN.replace("country", "^c$"), r"line 1: .*Rename '\^c\$'"),
        (CLEAN + "Total,,1251.25,\n", "line 5: 'Total' starts a row of totals"),
        (CLEAN.replace("country\n", "country\n,,EUR,\n"), "line 2: this looks like a row of units"),
        (CLEAN.replace("country", "id"), "line 1: 2 columns are named 'id'"),
        (CLEAN.partition("\n")[2], "line 1: '1234.5' looks like a value"),
        (CLEAN.replace("DE", "Curaçao").encode("cp1252"), "line 3: not utf-8 text.*--encoding cp1252"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (CLEAN.encode("utf-16-le"), "--encoding utf-16"),
        (b"PK\x03\x04 a workbook", "Save the sheet as CSV"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content))


@pytest.mark.parametrize(
    ("content", "options", "cell"),
    [
        ("a\n01/02/2024 1:05 PM\n", ReadOptions(dates="day-first"), "2024-02-01T13:05:00"),
        ("a\n01/02/2024 12:05:01 AM\n", ReadOptions(dates="month-first"), "2024-01-02T00:05:01"),
        ("a\n2024-02-01 13:05:00.5 UTC\n", ReadOptions(), "2024-02-01T13:05:00.5"),
        ("a\n31/01/2024 25:05 PM\n", ReadOptions(), "2024-01-31T25:05:00"),
        ("a\n31/01/2024 ٣:05\n", ReadOptions(), "31/01/2024 ٣:05"),
        ("a\na\n", ReadOptions(), "a"),
        ("a;b\n1,234;x\n", ReadOptions(decimal="comma"), "1.234"),
        ("a;b\n1,234;x\n", ReadOptions(decimal="point"), "1234"),
        ("a;b\n1.000;x\n", ReadOptions(decimal="comma"), "1000"),
        ("a;b\n1.234;0,5\n", ReadOptions(), "1234"),
        ('a,b\n"1,234",0.5\n', ReadOptions(), "1234"),
        ("a,b\n612 345 678,x\n", ReadOptions(), "612 345 678"),
        ("a,b\nTRUE,x\n", ReadOptions(), "true"),
        ("a,b\n 1.0,x\n", ReadOptions().expecting(text=["a"]), " 1.0"),
        ("A,b\nx,y\n", ReadOptions().expecting(["a"]), "x"),
        ("Exported by,Ana\na,b\nx,y\n", ReadOptions().expecting(["a", "b"]), "x"),
        ("Exported by,Ana\na,b\nx,y\n", ReadOptions(header_line=2), "x"),
        ("a,b\nx;1;2,y\n", ReadOptions(separator=","), "x;1;2"),
        (",a\n0,x\n", ReadOptions(), "x"),
        ("a,,c\nx,1,2\n", ReadOptions(), "x"),
        ('a,b\n5" disk,1\n6" disk,2\n', ReadOptions(), '5" disk'),
        ("a,b\nCuraçao,1\n".encode("cp1252"), ReadOptions(encoding="cp1252"), "Curaçao"),
        ("a\tb\nCuraçao\t1\n".encode("utf-16"), ReadOptions(encoding="utf-16"), "Curaçao"),
    ],
)
def test_options_and_other_columns_settle_a_cell(saved, content, options, cell):
    assert read_table(saved(content), options)[0, "a"] == cell


@pytest.mark.parametrize("written", ["Set Aside", "set-aside", "SET_ASIDE"])
def test_a_known_name_may_be_retyped_as_words(saved, written):
    table = read_table(saved(f"id,{written},My Note\nx,y,z\n"), ReadOptions().expecting(["id", "set_aside"]))
    assert table.columns == ["id", "set_aside", "My Note"]


def test_rows_of_joined_files_are_written_again_under_one_header(saved):
    original = read_original(saved("a,b\nx,1\n\na,b\ny,2\n"), ReadOptions())
    original.write_rows([0, 1], written := io.BytesIO())
    assert written.getvalue() == b"a,b\nx,1\ny,2\n"


def test_bad_cells_among_numbers_stay_as_they_were(saved):
    cells = ["1.5", "#DIV/0!", "2.5", "12,5", "n/a", "3.5"]
    path = saved("id;amount\n" + "".join(f"x;{cell}\n" for cell in cells))
    assert read_table(path)["amount"].to_list() == cells


def test_bad_cells_among_dates_stay_as_they_were(saved, small_blocks):
    cells = ["31/01/2024 9:05"] * 30 + ["soon", "31/02/2024", "2024-02-01T10:00:00+01:00"] + ["later"] * 60
    path = saved("id,at\n" + "".join(f"x,{cell}\n" for cell in cells))
    assert read_table(path)["at"].to_list() == ["2024-01-31T09:05:00"] * 30 + cells[30:]


def test_spreadsheet_serial_days_are_not_taken_for_epoch_seconds(saved):
    with pytest.raises(InputError, match=r"line 2, column 'at': '45306.5'.*Format the column as dates"):
        read_table(saved("id,at\na,45306.5\n"), ReadOptions().expecting(time="at"))


def test_a_broken_row_keeps_its_place_in_batches(saved):
    pieces = list(read_batches(saved("a,b\n1,2\n\n3,4\n5,6,7\n8,9\n"), rows=2))
    assert [piece.rows.rows() for piece in pieces] == [[("1", "2"), ("3", "4")], [(None, None), ("8", "9")]]
    assert [list(piece.broken) for piece in pieces] == [[], [0]]
    assert "line 5" in pieces[1].broken[0]
    assert "5,6,7" in pieces[1].broken[0]


def test_the_last_row_settles_the_first(saved, small_blocks):
    path = saved("day;amount\n" + "01/02/2024;1,234\n" * 100 + "13/02/2024;0,5\n")
    assert next(read_batches(path)).rows.row(0) == ("2024-02-01", "1.234")


def test_lines_are_counted_across_blocks_and_quoted_line_breaks(saved, small_blocks):
    with pytest.raises(InputError, match="line 302: 3 fields"):
        read_table(saved("a,b\n" + 'x,"one\ntwo"\n' * 100 + "x,y\n" * 100 + "x,y,z\n"))


def test_a_line_past_the_limit_is_refused(saved, small_blocks, monkeypatch):
    monkeypatch.setattr(opening, "LONGEST_ROW", 1000)
    with pytest.raises(InputError, match="has a line of over"):
        read_table(saved("a,b\n" + "x" * 2000))


@SEEDED
@given(
    rows=st.lists(
        st.lists(st.text('ab,;" \n\r\té', min_size=1, max_size=30).map("x{}".format), min_size=3, max_size=3)
    ),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_any_well_formed_cells_come_back_wherever_blocks_end(saved, small_blocks, rows, line_end):
    content = io.StringIO()
    csv.writer(
        content, lineterminator=line_end, quoting=csv.QUOTE_ALL if line_end == "\n" else csv.QUOTE_MINIMAL
    ).writerows([["p", "q", "r"], *rows])
    frame = read_table(saved(content.getvalue()), ReadOptions().expecting(text="pqr"))
    assert list(map(list, frame.rows())) == rows


@SEEDED
@given(st.lists(st.sampled_from([*'a1,;."\n\r {}[]:\0', "01/02/2024", "\ufeff", "é"])).map("".join))
def test_any_text_is_read_or_refused_clearly(saved, content):
    try:
        frame = read_table(saved(content, "table"))
    except InputError as error:
        assert "table" in str(error)  # noqa: PT017
    else:
        assert frame.width
