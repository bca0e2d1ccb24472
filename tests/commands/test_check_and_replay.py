import json
import subprocess

import polars as pl
import pytest

from tests.support.daemon import DRIFTGATE
from tests.support.loans import loans, traffic, with_impossible_ages

INPUTS = ["age", "income", "amount", "country"]
DRIFTING = pl.concat([loans(2_500, 5), loans(1_500, 5, first=2_500, older_by=12)])


def test_check_needs_only_the_inputs_and_exits_with_1_for_unfit_records(folder):
    good = {"age": 40, "income": 33_000, "amount": 11_000, "country": "de"}
    lines = [
        json.dumps(good),
        json.dumps(good | {"age": "-4", "country": "atlantis"}),
        "{oops",
        json.dumps(good | {"age": "41"}),
    ]
    (folder.path / "few.jsonl").write_text("\n".join(lines))

    *verdicts, summary = folder.run("check", "few.jsonl", "--json", code=1).events

    causes = [{(reason["assumption"], reason["field"]) for reason in verdict["reasons"]} for verdict in verdicts]
    assert causes[0] == causes[3] == set()
    assert causes[1] >= {("range", "age"), ("values", "country")}
    assert causes[2] == {("readable", None)}
    assert [(verdict["row"], verdict["novelty"] is None) for verdict in verdicts] == [
        (0, False),
        (1, False),
        (2, True),
        (3, False),
    ]
    assert summary == {"type": "summary", "records": 4, "fit": 2, "unfit": 2, "labels": 0}
    assert "4 records: 2 fit, 2 unfit" in folder.run("check", "few.jsonl", code=1).stdout


def test_check_reads_standard_input_and_exits_with_0_when_all_are_fit(folder):
    text = "age,income,amount,country\n40,33000,11000,de\n"
    done = subprocess.run(
        [DRIFTGATE, "check", "-"], input=text, text=True, cwd=folder.path, capture_output=True, check=False
    )
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, "1 record: 1 fit, 0 unfit.", "")


def test_a_closed_pipe_is_not_taken_for_unfit_records(folder):
    words = [DRIFTGATE, "check", "reference.parquet", "--json"]
    with subprocess.Popen(words, cwd=folder.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as check:
        check.stdout.close()
        assert (check.stderr.read(), check.wait()) == (b"", 141)


def test_a_record_cannot_send_commands_or_markup_to_the_terminal(folder):
    name = folder.save(traffic(1).with_columns(id=pl.lit("\x1b[2J[/bold]"), age=-1))
    folder.run("replay", name, "--state", "state")
    assert r"\x1b[2J[/bold]" in folder.run("unfit", "--state", "state").stdout


def test_replay_gives_the_same_events_each_time_and_leaves_nothing_behind(folder):
    first = folder.replay(DRIFTING, "--window", "1500")
    before = set(folder.path.rglob("*"))
    assert folder.replay(DRIFTING, "--window", "1500").stdout == first.stdout
    assert set(folder.path.rglob("*")) == before
    assert [window["records"] for window in first.of_type("window")] == [1_500, 1_500, 1_000]
    assert (first.events[-1]["type"], first.summary["labels"]) == ("summary", 4_000)


def test_every_kind_of_file_gives_the_same_alarms_and_windows(folder):
    def story(name):
        events = folder.run("replay", folder.save(DRIFTING, name), "--json").events
        return [event for event in events if event["type"] != "unfit"]

    assert story("a.csv") == story("a.parquet") == story("a.jsonl.gz")


def test_replay_never_reads_ahead(folder):
    alarm = next(event for event in folder.replay(DRIFTING).of_type("alarm") if event["kind"] == "data_drift")
    assert (alarm["state"], alarm["fields"][0]) == ("firing", "age")
    assert 2_500 < alarm["record"] < 2_800
    assert alarm in folder.replay(DRIFTING[: alarm["record"]]).events


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_the_oracle_is_read_only_where_the_sampler_asks(folder, name):
    def replayed(records):
        return folder.run("replay", folder.save(records, name), "--oracle", "label", "--label-rate", "0.05", "--json")

    records = with_impossible_ages(DRIFTING, every=100)
    outcome = replayed(records)
    asked = records["id"].is_in([event["id"] for event in outcome.of_type("label_request")])
    assert outcome.summary["labels"] == asked.sum() == pytest.approx(200, abs=50)
    assert (
        replayed(records.with_columns(label=pl.when(asked).then("label").otherwise(pl.lit("other")))).stdout
        == outcome.stdout
    )


def test_labels_from_a_file_join_as_their_records_come(folder):
    labels = folder.save(DRIFTING.select("id", "label").reverse().gather_every(4), "labels.csv")
    windows = folder.replay(DRIFTING.drop("label"), "--labels", labels, "--window", "2000").of_type("window")
    assert [window["labels"] for window in windows] == [500, 500]


def test_nan_in_a_label_cell_is_no_label(folder):
    records = loans(1_000, 5).with_columns(
        label=pl.when(pl.int_range(pl.len()) % 2 == 0).then("label").otherwise(pl.lit("NaN"))
    )
    outcome = folder.run("replay", folder.save(records, "half.csv"), "--json")
    assert (outcome.summary["labels"], outcome.of_type("alarm")) == (500, [])


def test_an_alarm_says_when_the_labels_use_other_names_than_the_model(folder):
    alarm = folder.replay(loans(1_000, 5).with_columns(label=(pl.col("label") == "late").cast(int))).of_type("alarm")[0]
    assert "no class of the reference (0, 1)" in alarm["message"]


def test_accuracy_is_null_when_nothing_is_known(folder):
    assert folder.replay(traffic(50)).of_type("window")[0]["accuracy"] is None


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--window", "soon"], "window is 'soon'"),
        (["--oracle", "label"], "--label-rate"),
        (["--oracle", "truth", "--label-rate", "0.1"], "no values in such a column"),
        (["--label-rate", "2"], "label_rate is 2.0"),
        (["--labels", "nowhere.csv"], "nowhere.csv"),
        (["--model", "other"], "It has: default"),
        (["--state", "mysql://somewhere/db"], "postgresql://"),
    ],
)
def test_a_mistake_gets_one_clear_message(folder, flags, said):
    outcome = folder.run("replay", folder.save(loans(20)), "--json", *flags, code=2)
    assert (said in outcome.stderr, outcome.stdout) == (True, "")


def test_replay_says_when_a_file_is_sorted_newest_first(folder):
    records = traffic(2_000)
    assert "sort them oldest first" in folder.replay(records.reverse()).stderr
    assert "sort them" not in folder.replay(records).stderr


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-01:00"])
def test_a_time_that_its_zone_carries_out_of_the_calendar_is_unfit(folder, time):
    (entry,) = folder.replay(traffic(1).with_columns(time=pl.lit(time))).of_type("unfit")
    assert [(reason["assumption"], reason["field"]) for reason in entry["reasons"]] == [("type", "time")]
