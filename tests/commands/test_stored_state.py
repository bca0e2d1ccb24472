"""`status`, `unfit` and `labels`, on the state that a replay left."""

import json

import polars as pl
import pytest

from monitor.sources.tables import read_table
from tests.support.loans import loans, with_impossible_ages

RECORDS = with_impossible_ages(loans(1_000, 6), every=100).with_columns(
    country=pl.when(pl.col("id").is_in(["r0", "r7"])).then(pl.lit("=1+1")).otherwise("country")
)


@pytest.fixture
def run(folder, state):
    folder.edit(lambda model: model["assumptions"].update(combinations={"action": "off"}))
    folder.replay(RECORDS.drop("label"), "--state", state, "--label-rate", "0.1")
    return lambda *words, **expected: folder.run(*words, "--state", state, **expected)


def ids(outcome):
    return [event["id"] for event in outcome.of_type("unfit")]


def test_status_ends_with_the_summary(run):
    summary = run("status", "--json").events[-1]
    assert [summary[key] for key in ("type", "records", "fit", "unfit", "labels")] == ["summary", 1_000, 989, 11, 0]
    assert "1,000 records, 989 fit, 11 unfit" in run("status").stdout


def test_status_says_when_there_is_no_state(folder):
    assert "no state" in folder.run("status", code=2).stderr


def test_the_unfit_log_has_each_record_whole_with_its_position_and_all_its_reasons(run):
    first = run("unfit", "--json").events[0]
    assert (first["id"], first["position"], first["record"]) == (
        "r0",
        "file@0",
        RECORDS.drop("label").row(0, named=True),
    )
    assert {reason["field"] for reason in first["reasons"]} == {"age", "country"}


def test_the_unfit_log_can_be_searched_and_counted(run):
    assert ids(run("unfit", "--json", "--field", "country")) == ["r0", "r7"]
    assert ids(run("unfit", "--json", "--assumption", "range", "--until", RECORDS["time"][201])) == [
        "r0",
        "r100",
        "r200",
    ]
    assert (
        ids(run("unfit", "--json", "--since", RECORDS["time"][801]))
        == ids(run("unfit", "--json", "--limit", "1"))
        == ["r900"]
    )
    assert ids(run("unfit", "--json", "--id", "r7")) == ["r7"]
    assert {event["field"]: event["records"] for event in run("unfit", "--count", "--json").events} == {
        "age": 10,
        "country": 2,
    }
    assert "no field 'agee'. It has: age, country" in run("unfit", "--field", "agee").stderr
    assert "--since is 'lately'" in run("unfit", "--since", "lately", code=2).stderr


def test_the_unfit_log_can_be_exported_and_checked_again(run, folder):
    run("unfit", "--out", "log.csv")
    assert json.loads(read_table(folder.path / "log.csv")["record"][1])["country"] == "=1+1"

    folder.edit(lambda model: model["assumptions"]["fields"]["age"].update(min=-10))
    again = run("unfit", "--recheck", "--json")
    assert [event["id"] for event in again.events if not event["fit"]] == ["r0", "r7"]
    assert "Of 11 unfit records, 9 are fit" in again.stderr


def test_importing_labels_twice_counts_them_once_and_lists_the_unmatched(run, folder):
    name = folder.save(
        pl.concat([RECORDS.select("id", "label")[:300], pl.DataFrame({"id": "typo", "label": "late"})]), "labels.csv"
    )
    assert "1 label matches no record" in run("labels", "import", name).stdout
    run("labels", "import", name)
    assert run("status", "--json").summary["labels"] == 300
    assert {event["id"] for event in run("labels", "unmatched", "--json").events} == {"typo"}


def test_a_file_with_no_labels_is_refused(run, folder):
    assert (
        "this file has id, age"
        in run("labels", "import", folder.save(RECORDS.select("id", "age"), "wrong.csv"), code=2).stderr
    )


def test_the_queue_goes_out_as_a_sheet_and_comes_back_partly_filled(run, folder):
    run("labels", "export", "queue.csv")
    sheet = read_table(folder.path / "queue.csv")
    assert sheet.columns == ["id", "age", "income", "amount", "country", "label", "labeller", "skipped"]

    filled = sheet.with_columns(label=pl.when(pl.int_range(pl.len()) < 30).then(pl.lit("late")))
    assert run("labels", "import", folder.save(filled, "queue.csv"), "--json").summary["labels"] == 30
    run("labels", "export", "rest.csv")
    assert read_table(folder.path / "rest.csv")["id"].to_list() == sheet["id"][30:].to_list()


def test_the_queue_goes_to_label_studio_and_back(run, folder):
    run("labels", "export", "tasks.json", "--label-studio", "--limit", "5")
    tasks = json.loads((folder.path / "tasks.json").read_text())
    assert tasks[0]["data"].keys() == {"driftgate_id", "age", "income", "amount", "country"}

    answer = {"completed_by": 1, "result": [{"from_name": "label", "value": {"choices": ["late"]}}]}
    export = [task | {"id": number, "annotations": [answer] * (number > 0)} for number, task in enumerate(tasks)]
    (folder.path / "export.json").write_text(json.dumps(export, indent=2))
    assert run("labels", "import", "export.json", "--json").summary["labels"] == 4
