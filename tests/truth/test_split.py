import gzip
from decimal import Decimal

import polars as pl
import pytest

from monitor.sources.tables import read_table
from monitor.truth import split as split_module
from tests.support.loans import loans
from tests.support.questions import questions

SETS = ("train", "test", "blind")


def split(folder, frame, *flags, out="sets", code=0):
    file = folder.save(frame, "all.csv")
    return folder.run("truth", "split", file, "--label", "label", "--out", out, "--json", *flags, code=code)


def sets_in(folder, out="sets"):
    files = sorted((folder.path / out).glob("*.csv"))
    return pl.concat(read_table(file).with_columns(set=pl.lit(file.stem)) for file in files)


def homes(folder, out="sets"):
    return dict(sets_in(folder, out).select("id", "set").rows())


def files_in(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


@pytest.mark.parametrize(
    ("flags", "shares"),
    [
        ((), {"train": 0.7, "test": 0.2, "blind": 0.1}),
        (("--shares", "0.5,0.5"), {"train": 0.5, "test": 0.5}),
        (("--shares", "train=60,dev=25,blind=15"), {"train": 0.6, "dev": 0.25, "blind": 0.15}),
        (("--folds", "4"), {f"fold-{fold}": 0.25 for fold in (1, 2, 3, 4)}),
        (("--folds", "2", "--shares", "train=80,blind=20"), {"fold-1": 0.4, "fold-2": 0.4, "blind": 0.2}),
    ],
)
def test_every_class_is_divided_in_the_given_shares(empty_folder, flags, shares):
    frame = questions(1000, shares=(0.6, 0.3, 0.08, 0.02)).sort("label")
    written = split(empty_folder, frame, "--text", "text", *flags).of_type("set")
    rows = sets_in(empty_folder)
    assert rows.drop("set").sort("id").equals(frame.sort("id"))
    assert {each["name"]: each["examples"] for each in written} == dict(rows["set"].value_counts().rows())
    for label, size in frame["label"].value_counts().rows():
        for name, share in shares.items():
            assert abs(rows.filter(label=label, set=name).height - share * size) < 2


def test_numeric_labels_are_spread_evenly(empty_folder):
    split(empty_folder, loans(2000).select("id", "age", "amount", label="income"))
    means = sets_in(empty_folder).group_by("set").agg(pl.col("label").cast(float).mean())["label"]
    assert means.max() / means.min() < 1.01


def test_labels_that_never_repeat_still_give_the_shares(empty_folder):
    written = split(empty_folder, questions(200).with_columns(label="id")).of_type("set")
    assert [each["examples"] for each in written] == pytest.approx([140, 40, 20], abs=1)


def test_the_seed_decides(empty_folder):
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        split(empty_folder, questions(500), "--seed", seed, out=out)
    assert files_in(empty_folder.path / "a") == files_in(empty_folder.path / "b")
    blind = [set(sets_in(empty_folder, out).filter(set="blind")["id"]) for out in "ac"]
    assert len(blind[0] & blind[1]) < len(blind[0]) / 3


def test_near_duplicates_stay_together_whatever_their_label(empty_folder):
    frame = questions(400).with_columns(family="id")
    changes = pl.col("text").str.to_uppercase() + "?", pl.col("text") + " please", pl.col("text").str.slice(1)
    copies = [frame.head(100).with_columns(text=change, label=pl.lit("topic0")) for change in changes]
    summary = split(empty_folder, pl.concat([frame, *copies]), "--text", "text").summary
    assert sets_in(empty_folder).group_by("family").agg(pl.col("set").n_unique())["set"].max() == 1
    assert (summary["groups"], summary["largest_group"]) == (400, 4)


@pytest.mark.parametrize("seed", range(8))
def test_a_much_repeated_input_does_not_swamp_a_small_set(empty_folder, seed):
    repeated = pl.when((pl.int_range(600) % 3 == 2) & (pl.int_range(600) > 10)).then(pl.lit("hello"))
    frame = questions(600, shares=(1,)).with_columns(text=repeated.otherwise("text"))
    written = split(empty_folder, frame, "--text", "text", "--seed", seed).of_type("set")
    assert [each["share"] for each in written] == pytest.approx([0.7, 0.2, 0.1], abs=0.02)


def test_a_named_group_stays_together(empty_folder):
    split(empty_folder, questions(600).with_columns(customer=pl.int_range(600) % 100), "--group", "customer")
    assert sets_in(empty_folder).select("customer", "set").n_unique() == 100


def test_appended_examples_move_no_others_even_in_a_new_folder(empty_folder):
    split(empty_folder, questions(500), out="before")
    split(empty_folder, pl.concat([questions(500), questions(300, first=500)]), out="after")
    assert homes(empty_folder, "before").items() <= homes(empty_folder, "after").items()


def test_in_the_same_folder_examples_stay_though_shuffled_relabelled_or_absent_for_a_while(empty_folder):
    old = questions(500)
    split(empty_folder, old, "--seed", 7, "--shares", "60/20/20")
    before = homes(empty_folder)
    split(empty_folder, old.head(300))
    grown = pl.concat([old.with_columns(label=pl.col("label").reverse()), questions(500, first=500)])
    assert split(empty_folder, grown.sample(fraction=1, shuffle=True, seed=0)).summary["added"] == 500
    assert before.items() <= homes(empty_folder).items()
    assert sets_in(empty_folder).filter(set="blind").height == pytest.approx(200, abs=6)


def test_a_new_example_that_bridges_two_sets_is_held_back(empty_folder):
    old = questions(200)
    ends = old.with_columns(id=pl.col("id") + "b", text=pl.col("text").str.head(-6) + "xxxxxx")
    bridges = old.with_columns(id=pl.col("id") + "a", text=pl.col("text").str.head(-3) + "xxx")
    split(empty_folder, pl.concat([old, ends]))
    before = homes(empty_folder)
    split(empty_folder, pl.concat([old, ends, bridges]))
    after = homes(empty_folder)
    assert before.items() <= after.items()
    assert "held_back" in after.values()
    for name in old["id"]:
        assert after[name + "a"] == (before[name] if before[name] == before[name + "b"] else "held_back")


@pytest.mark.parametrize("name", ["all.csv", "all.jsonl", "all.tsv.gz"])
def test_rows_are_written_byte_for_byte(empty_folder, name):
    form = {"all.csv": '{0:03};"=é\n{1}";1.234,50;31/01/2024;{2}\r\n', "all.tsv.gz": "{0:03}\t{1}\t1.0\tNA\t{2}\n"}.get(
        name, '{{"id": {0}, "text": "\\u00e9 {1}", "n": [1.50], "label": "{2}"}}\n'
    )
    header = {"all.csv": "\ufeffid;text;n;day;label\r\n", "all.tsv.gz": "id\ttext\tn\tday\tlabel\n"}.get(name, "")
    rows = [form.format(row, text, label) for row, (_, text, label) in enumerate(questions(60).rows())]
    pack, unpack = (gzip.compress, gzip.decompress) if name.endswith(".gz") else (bytes, bytes)
    (empty_folder.path / name).write_bytes(pack((header + "\n".join(rows).rstrip("\r\n")).encode()))
    empty_folder.run("truth", "split", name, "--text", "text", "--out", "sets")
    written = [unpack((empty_folder.path / "sets" / name.replace("all", each)).read_bytes()).decode() for each in SETS]
    assert written == [header + "".join(row for row in rows if row in content) for content in written]
    assert all(sum(row in content for content in written) == 1 for row in rows)


def test_parquet_keeps_its_types(empty_folder):
    frame = questions(100).with_columns(pl.col("label").cast(pl.Categorical), price=Decimal("1.50"), tags=[1, 2])
    empty_folder.run("truth", "split", empty_folder.save(frame, "all.parquet"), "--text", "text", "--out", "sets")
    written = pl.concat(pl.read_parquet(empty_folder.path / "sets" / f"{name}.parquet") for name in SETS)
    assert written.schema == frame.schema
    assert written.sort("id").equals(frame.sort("id"))


def test_an_interrupted_split_changes_nothing(empty_folder, monkeypatch):
    split(empty_folder, questions(200))
    before, replacing = files_in(empty_folder.path / "sets"), split_module.replacing

    def interrupted(path):
        if path.stem == "blind":
            raise KeyboardInterrupt
        return replacing(path)

    monkeypatch.setattr(split_module, "replacing", interrupted)
    assert split(empty_folder, questions(200), "--seed", 1, code=None).code
    assert files_in(empty_folder.path / "sets") == before


def test_a_new_split_removes_the_old_ones_files_and_no_others(empty_folder):
    split(empty_folder, questions(200))
    (empty_folder.path / "sets" / "notes.txt").touch()
    split(empty_folder, questions(200), "--folds", 2)
    assert set(files_in(empty_folder.path / "sets")) == {"fold-1.csv", "fold-2.csv", "split.json", "notes.txt"}


def test_a_users_own_file_is_never_overwritten(empty_folder):
    (empty_folder.path / "train.csv").write_text("mine")
    assert "would overwrite train.csv" in split(empty_folder, questions(200), out=".", code=2).stderr
    assert (empty_folder.path / "train.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("frame", "flags", "message"),
    [
        (questions(100), ("--shares", "70/20/20"), "adds up to 110"),
        (questions(100), ("--shares", "a.b=50,c=50"), "its own name"),
        (questions(100), ("--text", "txt"), "Did you mean 'text'"),
        (questions(2), (), "would be empty"),
        (questions(100).clear(), (), "has no rows"),
        (questions(100).with_columns(label=None), (), "no labelled example"),
        (questions(100).drop("text"), (), "no input"),
    ],
)
def test_mistakes_are_named(empty_folder, frame, flags, message):
    assert message in split(empty_folder, frame, *flags, code=2).stderr
    assert not (empty_folder.path / "sets").exists()


def nested_twice():
    """Each question under two ids, which lie in the same object as its text."""
    frame = questions(300)
    both = pl.concat([frame, frame.with_columns(id="again" + pl.col("id"))])
    return both.select("label", request=pl.struct("id", "text"))


@pytest.mark.parametrize("flags", [(), ("--text", "request.text", "--id", "request.id")])
def test_nested_copies_stay_together_and_are_written_as_they_came(empty_folder, flags):
    file = empty_folder.save(nested_twice())
    outcome = empty_folder.run("truth", "split", file, "--out", "sets", "--json", *flags)
    assert outcome.summary["inputs"] == ["request.text"]
    parts = [empty_folder.path / "sets" / f"{name}.jsonl" for name in SETS]
    texts = [set(pl.read_ndjson(part)["request"].struct["text"]) for part in parts]
    assert sum(map(len, texts)) == len(set().union(*texts))
    written = [line for part in parts for line in part.read_text().splitlines()]
    assert sorted(written) == sorted((empty_folder.path / file).read_text().splitlines())
    assert empty_folder.run("truth", "split", file, "--out", "sets", "--json").summary["added"] == 0


@pytest.mark.parametrize(("splitting", "later"), [((), ()), ((), ("--input", "request")), (("--input", "request"), ())])
def test_a_nested_split_is_known_however_its_inputs_are_named(empty_folder, splitting, later):
    empty_folder.run("truth", "split", empty_folder.save(nested_twice()), "--out", "sets", *splitting)
    assert empty_folder.run("truth", "audit", "sets", "--json", *later).of_type("leak") == []
    blind = pl.read_ndjson(empty_folder.path / "sets" / "blind.jsonl").reverse().with_columns(prediction="label")
    scores = empty_folder.run("evaluate", empty_folder.save(blind, "answers.jsonl"), "--json", *later)
    assert scores.of_type("evaluation")[0]["sets"] == {"blind": blind.height}


def test_evaluation_finds_nested_records_in_training_under_other_ids(empty_folder):
    records = nested_twice()
    answers = empty_folder.save(records[300:].with_columns(prediction="label"), "answers.jsonl")
    outcome = empty_folder.run("evaluate", answers, "--training", empty_folder.save(records[:300]), "--json")
    assert any("flatter the result: 300 of 300" in note["message"] for note in outcome.of_type("note"))
