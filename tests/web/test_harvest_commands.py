import csv
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pytest
from PIL import Image

from monitor.durations import DAY
from monitor.sources.tables import read_table
from tests.support.loans import traffic
from tests.support.site import fill_in
from tests.web.models import DRONES, HOSTILE, VOUCHERS, invoices, prices, unseen


def pool_of(site):
    return {event["record"]["text"]: event for event in site.run("harvest", "--json", "--limit", 500).events}


def test_groups_are_listed_with_words_and_examples_and_labelled_whole(new_topics, state):
    site = new_topics(state)
    listing = site.run("harvest").stdout
    assert "drone" in listing.splitlines()[0]
    assert sum(text in listing for text in DRONES) >= 3

    said = site.run("harvest", "label", "--group", 1, "--as", "drones", "--by", "first").stdout
    assert "New: drones" in said
    truth = site.truth()
    assert {row["text"] for row in truth} == set(DRONES)
    assert {(row["label"], row["truth_labeller"], row["truth_method"]) for row in truth} == {
        ("drones", "first", "group")
    }
    assert all(DRONES[int(row["truth_record"][1:])] == row["text"] for row in truth)
    counts = site.judge().report.accuracy.counts
    assert (counts.harvested, counts.used) == (len(DRONES), 0)


def test_a_decided_record_stays_out_of_the_pool_however_it_comes_again(new_topics, state):
    site = new_topics(state)
    site.run("harvest", "label", "--id", "n0", "--set-aside", "out-of-scope")
    site.watched.judge.tidy()
    site.send(unseen([DRONES[0], DRONES[0].upper() + "?"], "later"))
    assert not any("night" in text.lower() for text in pool_of(site))
    assert site.truth() == []
    assert [(row["label"], row["truth_outcome"]) for row in site.truth("--set-aside")] == [(None, "out_of_scope")]

    site.watched.judge.tidy()
    site.run("harvest", "withdraw", "--id", "n0")
    assert any("night" in text.lower() for text in pool_of(site))


def test_a_sheet_keeps_text_as_text_and_never_takes_the_prediction(new_topics, state):
    site = new_topics(state)
    site.send(unseen([HOSTILE], "hostile"))
    site.run("harvest", "--out", "sheet.csv")
    answers = {
        "hostile0": {"label": "'=odd", "text": "mangled"},
        "n0": {"label": " TOPIC3 ", "labeller": "second"},
        "n1": {"set_aside": "Ambiguous"},
    }
    rows = fill_in(site.folder.path / "sheet.csv", lambda row: answers.get(row["id"]))
    assert next(row["text"] for row in rows if row["id"] == "hostile0") == "'" + HOSTILE
    assert {row["label"] for row in rows} == {""}

    site.ahead = 60 * DAY  # the pool's own retention is over
    site.watched.judge.tidy()
    site.run("harvest", "import", "sheet.csv", "--by", "first")
    site.run("truth", "export", "out.csv")
    exported = read_table(site.folder.path / "out.csv")
    assert set(exported.select("text", "label", "truth_labeller").rows()) == {
        (HOSTILE, "=odd", "first"),
        (DRONES[0], "topic3", "second"),
    }
    assert "prediction" not in exported.columns
    assert "had this answer already" in site.run("harvest", "import", "sheet.csv").stdout
    assert len(site.run("truth", "versions", "--json").events) == 1


@pytest.mark.parametrize(
    ("last_row", "complaint"),
    [
        ({"set_aside": "dunno"}, "'ambiguous' or 'out of scope'"),
        ({"label": "x", "set_aside": "ambiguous"}, "Clear one"),
        ({"label": "x", "key": "1.2E+18"}, "Leave that column"),
        ({"label": "x" * 201}, "200 characters"),
        ({"label": "x", "id": "nobody"}, "'nobody'"),
        ({"label": "other", "id": "n0"}, "another answer"),
    ],
)
def test_one_wrong_row_imports_nothing(new_topics, last_row, complaint):
    site = new_topics()
    sheet = site.folder.save(pl.DataFrame([{"id": "n0", "label": "drones"}, {"id": "n1"} | last_row]), "sheet.csv")
    refusal = site.run("harvest", "import", sheet, code=2).stderr
    assert "record 2" in refusal
    assert complaint in refusal
    assert site.run("truth", "versions", "--json").events == []


def test_an_interrupted_import_or_export_leaves_everything_whole(new_topics, state):
    site = new_topics(state)
    sheet = site.folder.save(pl.DataFrame({"id": ["n0", "n1"], "label": "drones"}), "sheet.csv")
    with patch("monitor.store.examples.close_version", side_effect=OSError("power cut")):
        site.run("harvest", "import", sheet, code=3)
    assert site.run("truth", "versions", "--json").events == []
    assert site.judge().report.labels == 0

    site.run("harvest", "import", sheet)
    own = site.folder.path / "train.csv"
    before = own.read_bytes()
    with patch("os.fsync", side_effect=OSError("disk full")):
        site.run("truth", "export", own, "--merge", own, code=2)
    assert own.read_bytes() == before


def test_a_closed_version_never_changes(new_topics, state):
    site = new_topics(state)
    site.run("harvest", "label", "--id", "n0", "--id", "n1", "--as", "drones")
    first = site.truth()
    site.run("harvest", "label", "--id", "n0", "--as", "flying")
    site.run("harvest", "withdraw", "--id", "n1")
    site.run("harvest", "label", "--id", "n6", "--as", "vouchers")
    listed = site.run("truth", "versions", "--json").events
    assert [(one["examples"], one["added"], one["removed"], bool(one["closed_at"])) for one in listed] == [
        (2, 2, 0, True),
        (2, 2, 2, False),
    ]
    site.ahead = 1_000 * DAY
    site.watched.judge.tidy()
    assert [row["label"] for row in site.truth()] == ["flying", "vouchers"]
    assert site.truth("--version", 1) == first
    assert "1 to 2" in site.run("truth", "export", "out.csv", "--version", 3, code=2).stderr


def test_merging_keeps_the_users_rows_and_can_be_repeated(new_topics):
    site = new_topics()
    own = pl.DataFrame(
        {
            "note": ["TRUE", "01/02/2024"],
            "text": ["17.0", DRONES[1].title()],
            "label": ["01", "weather"],
            "added": ["03/04/2024", "05/06/2024"],
        }
    )
    site.folder.save(own, "own.csv")
    site.run("harvest", "label", "--id", "n0", "--id", "n1", "--as", "drones")
    assert (
        "1 more is in own.csv with another label" in site.run("truth", "export", "own.csv", "--merge", "own.csv").stdout
    )
    site.run("harvest", "label", "--id", "n0", "--as", "flying")
    site.run("truth", "export", "own.csv", "--merge", "own.csv")
    with (site.folder.path / "own.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["note"], row["text"], row["label"], row["added"]) for row in csv.DictReader(file)]
    assert rows == [*own.rows(), ("", DRONES[0], "flying", "")]


@pytest.mark.parametrize("name", ["own.csv", "own.jsonl", "own.parquet"])
def test_the_users_rows_can_come_through_a_pipe(new_topics, name):
    site = new_topics()
    site.folder.save(pl.DataFrame({"text": ["17.0"], "label": ["01"], "note": ["TRUE"]}), name)
    site.run("harvest", "label", "--id", "n0", "--as", "drones")
    with (site.folder.path / name).open("rb") as piped, patch("sys.stdin", piped):
        site.run("truth", "export", "out.parquet", "--merge", "-")
    merged = read_table(site.folder.path / "out.parquet").select("text", "label", "note")
    assert merged.rows() == [("17.0", "01", "TRUE"), (DRONES[0], "drones", None)]


def test_rules_label_only_what_they_match_and_are_marked(new_topics):
    site = new_topics()
    assert VOUCHERS[0] in site.run("harvest", "label", "--pattern", "VOUCHER (is|exp)", "--as", "x", "--dry-run").stdout
    site.run("harvest", "label", "--pattern", "VOUCHER (is|exp)", "--as", "vouchers")
    terms = pl.DataFrame({"term": ["in rain", "Snow", "fly in snow", "door"], "label": ["wet", "cold", "wet", "doors"]})
    said = site.run("harvest", "label", "--dictionary", site.folder.save(terms, "terms.csv"), "--json")
    assert "several labels" in said.stderr
    assert [(event["labelled"], event["new_classes"]) for event in said.events] == [(1, ["wet"])]
    assert {(row["text"], row["label"], row["truth_method"]) for row in site.truth()} == {
        *((text, "vouchers", "pattern") for text in VOUCHERS if "was" not in text),
        (DRONES[1], "wet", "dictionary"),
    }


def test_rules_cannot_backtrack_or_read_the_prediction(new_topics):
    site = new_topics()
    site.send(unseen(["a" * 500 + "!"], "long"))
    assert "Nothing was changed" in site.run("harvest", "label", "--pattern", "^(a+)+$", "--as", "x").stdout
    assert "linear time" in site.run("harvest", "label", "--pattern", r"(a)\1", "--as", "x", code=2).stderr
    site.run("harvest", "label", "--pattern", "topic7", "--field", "prediction", "--as", "topic7", code=2)


def test_options_count_before_the_subcommand_too(new_topics, tmp_path):
    site = new_topics(str(tmp_path / "elsewhere"))
    site.folder.run("harvest", "--state", tmp_path / "elsewhere", "label", "--id", "n0", "--as", "drones")
    assert len(site.truth()) == 1


def test_an_empty_pool_gives_an_empty_list_and_an_empty_sheet(open_site):
    site = open_site()
    assert "nothing to harvest" in site.run("harvest").stdout
    assert site.run("harvest", "--json", "--out", "sheet.csv").events == []
    assert "Nothing was changed" in site.run("harvest", "import", "sheet.csv").stdout
    assert "listed no group 1" in site.run("harvest", "label", "--group", 1, "--as", "x", code=2).stderr


def test_a_table_keeps_its_types_and_its_secrets(open_site):
    secret = {"email": {"type": "identifier", "sensitive": True}}
    site = open_site("loans", change=lambda model: model["assumptions"]["fields"].update(secret))
    site.send(traffic(5).with_columns(age=pl.lit(140), email=pl.lit("someone@example.org")))
    site.run("harvest", "--out", "sheet.csv")
    assert "example.org" not in (site.folder.path / "sheet.csv").read_text()
    fill_in(site.folder.path / "sheet.csv", lambda _: {"label": "LATE"})
    site.run("harvest", "import", "sheet.csv")
    assert "lack email" in site.run("truth", "export", "new.parquet", "--merge", "reference.parquet").stdout
    merged, own = (pl.read_parquet(site.folder.path / name) for name in ("new.parquet", "reference.parquet"))
    assert merged.select(own.columns).head(own.height).equals(own)
    assert merged.tail(-own.height).select("age", "label", "prediction").rows() == [(140, "late", None)] * 5


def test_a_regression_takes_only_numbers(open_site):
    site = open_site("prices")
    site.send(prices(1).drop("label").with_columns(age=pl.lit(140)))
    assert "must be a number" in site.run("harvest", "label", "--id", "r0", "--as", "high", code=2).stderr
    site.run("harvest", "import", site.folder.save(pl.DataFrame({"id": "r0", "label": 12.5}), "sheet.csv"))
    assert site.truth()[0]["label"] == 12.5


def test_images_are_written_beside_the_sheet(open_site):
    site = open_site("invoices")
    site.send(sent := [invoices(1)[0] | {"scan": "not an image"}, *invoices(3, 5, stamp="red")])
    site.run("harvest", "--out", "out/sheet.csv")
    rows = fill_in(site.folder.path / "out/sheet.csv", lambda _: {"label": '{"total": "1"}'})
    files = [Path(site.folder.path, "out", row["scan"]) for row in rows if row["scan"]]
    assert files
    assert all(Image.open(file).size == (300, 424) for file in files)
    site.run("harvest", "import", "out/sheet.csv")
    assert {row["scan"] for row in site.truth()} == {
        one["scan"] for one in sent if one["id"] in {row["id"] for row in rows}
    }
