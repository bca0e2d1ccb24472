import numpy as np
import polars as pl
import pytest

from monitor.truth.audit.agreement import agreement
from tests.support.loans import loans, traffic
from tests.support.questions import questions

ROW = pl.int_range(pl.len())


def audit(folder, frame, *flags):
    return folder.run("truth", "audit", folder.save(frame, "truth.csv"), "--json", *flags)


def state(outcome, question):
    return next(answer["state"] for answer in outcome.of_type("audit") if answer["question"] == question)


def differing(outcome, kind, key):
    return [mix[key] for mix in outcome.of_type(kind) if mix["differs"]]


def relabelled(frame, chosen, label):
    return frame.with_columns(label=pl.when(chosen).then(pl.lit(label)).otherwise("label"))


def test_a_sound_ground_truth_passes(empty_folder):
    live = empty_folder.save(questions(1000, first=5000, accuracy=0.98).drop("label"), "live.jsonl")
    test = empty_folder.save(questions(700, first=2000), "test.parquet")
    outcome = audit(empty_folder, questions(1000), "--live", live, "--test", test, "--margin", 0.04)
    assert [answer["state"] for answer in outcome.of_type("audit")] == ["ok"] * 4
    assert outcome.summary["problems"] == []


def test_what_cannot_be_checked_is_not_called_sound(empty_folder):
    outcome = audit(empty_folder, questions(10))
    assert state(outcome, "representative") == state(outcome, "leak_free") == "unknown"
    assert "not looked for" in outcome.of_type("note")[0]["message"]


def test_a_new_topic_in_live_traffic_is_found(empty_folder):
    live = questions(1000, first=5000, shares=(0.28, 0.21, 0.14, 0.07, 0.3)).rename({"label": "prediction"})
    outcome = audit(empty_folder, questions(1000), "--live", empty_folder.save(live))
    assert differing(outcome, "class_mix", "label")[0] == "topic4"
    assert differing(outcome, "input_mix", "field")[0] == "vocabulary of text"


@pytest.mark.parametrize(("older_by", "fields"), [(0, []), (12, ["age"])])
def test_the_stores_sample_serves_as_live_traffic(folder, older_by, fields):
    folder.replay(traffic(1500, older_by=older_by), "--state", "state")
    outcome = audit(folder, loans(1500), "--state", "state")
    assert [name for name in differing(outcome, "input_mix", "field") if name in ("age", "country")] == fields
    assert state(outcome, "representative") == ("problem" if fields else "ok")


def test_a_matching_mix_of_classes_alone_is_not_called_representative(empty_folder):
    live = empty_folder.save(questions(1000, first=5000).rename({"text": "utterance"}))
    outcome = audit(empty_folder, questions(1000), "--live", live)
    assert outcome.of_type("class_mix")
    assert state(outcome, "representative") == "unknown"


def test_inputs_that_differ_only_together_are_found(empty_folder):
    live = traffic(1500).with_columns(amount=pl.col("income").reverse() / 3)
    outcome = audit(
        empty_folder, loans(1500).with_columns(amount=pl.col("income") / 3), "--live", empty_folder.save(live)
    )
    assert differing(outcome, "input_mix", "field") == ["all inputs together"]


def test_conflicting_labels_are_listed(empty_folder):
    texts = ["where is my card", "Where is my card?", "how do I close my account", "how do I close my acount", "hello"]
    frame = pl.DataFrame({"text": texts, "label": ["card", "refund", "close", "open", "Card "]})
    outcome = audit(empty_folder, frame, "--text", "text")
    assert [(each["rows"], each["exact"]) for each in outcome.of_type("conflict")] == [([0, 1], True), ([2, 3], False)]
    assert "several spellings" in outcome.of_type("audit")[1]["message"]


def test_wrong_labels_are_found_and_traced_to_their_labeller(empty_folder):
    clean = questions(1200).with_columns(labeller=pl.format("person{}", ROW % 4))
    frame = relabelled(clean, ROW % 24 == 0, "topic3")
    wrong = (frame["label"] != clean["label"]).arg_true().to_list()
    outcome = audit(empty_folder, frame)
    assert {each["row"]: each["suggested"] for each in outcome.of_type("suspect")} == {
        row: clean[row, "label"] for row in wrong
    }
    assert ["person0" in each["message"] for each in outcome.of_type("poison") if each["kind"] == "labeller"] == [True]


def test_a_planted_trigger_word_is_found(empty_folder):
    frame = relabelled(questions(1200), ROW < 30, "topic2")
    frame = frame.with_columns(text=pl.when(ROW < 30).then(pl.col("text") + " xq7").otherwise("text"))
    (trigger,) = [each for each in audit(empty_folder, frame).of_type("poison") if each["kind"] == "trigger"]
    assert trigger["rows"] == list(range(30))
    assert "'xq7'" in trigger["message"]


def test_one_class_passed_off_as_another_is_found(empty_folder):
    frame = relabelled(questions(1200), (ROW % 8 == 0) & (pl.col("label") == "topic1"), "topic2")
    (swap,) = audit(empty_folder, frame).of_type("poison")
    assert "look like topic1 are labelled topic2" in swap["message"]


def test_a_slipped_decimal_point_is_found_in_numeric_labels(empty_folder):
    frame = loans(800).select("age", "income", label=pl.col("income") / pl.when(ROW == 5).then(1).otherwise(10))
    assert audit(empty_folder, frame).of_type("suspect")[0]["row"] == 5


@pytest.mark.parametrize(("numeric", "alpha"), [(False, 0.743), (True, 0.849)])
def test_alpha_matches_krippendorffs_worked_example(numeric, alpha):
    given = {"a": "123321412...", "b": "1233224125.3", "c": ".3332342251.", "d": "12332441251."}
    rows = [
        (unit, name, int(mark), False)
        for name, marks in given.items()
        for unit, mark in enumerate(marks)
        if mark != "."
    ]
    answers = pl.DataFrame(rows, ["input", "labeller", "label", "suspect"], orient="row")
    overall, people = agreement(answers, numeric=numeric)
    assert (overall.inputs, overall.alpha) == (11, pytest.approx(alpha, abs=0.001))
    assert [person.shared for person in people] == [9, 10, 10, 11]


def test_sizes_count_copies_once_and_add_a_quarter(empty_folder):
    frame = questions(300)
    rare = frame.filter(label="topic3").head(10)
    outcome = audit(empty_folder, pl.concat([frame.filter(pl.col("label") != "topic3"), rare, rare]), "--accuracy", 0.9)
    assert outcome.of_type("class_size")[0] == {
        "type": "class_size",
        "label": "topic3",
        "examples": 20,
        "distinct": 10,
        "more": 15,
    }
    (precision,) = outcome.of_type("precision")
    assert precision["needed"] == np.ceil(1.96**2 * 0.9 * 0.1 / 0.02**2) == precision["have"] + precision["more"]


def test_the_size_of_a_test_file_says_why_it_is_below_its_rows(empty_folder):
    distinct = questions(100, first=300)
    test = empty_folder.save(pl.concat([distinct, distinct.head(40)]), "test.csv")
    outcome = audit(empty_folder, questions(300), "--test", test)
    assert outcome.of_type("precision")[0]["have"] == 100
    assert "The 140 of test.csv count as 100, since the rest repeat an input" in outcome.stdout


def test_an_exports_provenance_is_no_input_and_hides_no_leak(empty_folder):
    exported = questions(300).with_columns(truth_version=1, truth_source=pl.lit("harvest"))
    test = empty_folder.save(exported.head(5).with_columns(id="new" + pl.col("id"), truth_version=2), "test.csv")
    outcome = audit(empty_folder, exported, "--test", test)
    assert outcome.summary["inputs"] == ["text"]
    assert {leak["row"] for leak in outcome.of_type("leak")} == set(range(5))


@pytest.mark.parametrize("flags", [(), ("--text", "request.text"), ("--input", "body")])
def test_nested_records_leak_under_new_ids(empty_folder, flags):
    def nested(frame):
        return frame.select("label", request=pl.struct("id", "text"), body=pl.struct("text"))

    training = questions(300)
    test = empty_folder.save(nested(training.head(5).with_columns(id="new" + pl.col("id"))), "test.jsonl")
    file = empty_folder.save(nested(training))
    outcome = empty_folder.run("truth", "audit", file, "--test", test, "--json", *flags)
    assert {leak["row"] for leak in outcome.of_type("leak")} == set(range(5))


def test_leaks_are_listed_by_kind(empty_folder):
    training = questions(300)
    leaked = training[5:8].with_columns(
        id=pl.Series(["x", "y", "q7"]),
        text=pl.Series([training[5, "text"].upper(), training[6, "text"][1:], "other words"]),
    )
    test = empty_folder.save(pl.concat([leaked, questions(100, first=300)]), "test.csv")
    leaks = audit(empty_folder, training, "--test", test).of_type("leak")
    assert [(leak["row"], leak["kind"], leak["training_row"]) for leak in leaks] == [
        (0, "duplicate", 5),
        (1, "near_duplicate", 6),
        (2, "same_id", 7),
    ]


def test_a_splits_folder_is_audited_as_it_stands(empty_folder):
    empty_folder.run("truth", "split", empty_folder.save(questions(400)), "--out", "sets")
    assert state(empty_folder.run("truth", "audit", "sets", "--json"), "leak_free") == "ok"
    with (empty_folder.path / "sets/train.jsonl").open("a") as training:
        training.write((empty_folder.path / "sets/blind.jsonl").read_text())
    assert "sets/blind.jsonl has 41 of its 41 examples in" in empty_folder.run("truth", "audit", "sets").stdout
