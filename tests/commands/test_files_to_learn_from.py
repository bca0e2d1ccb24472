"""A file that a command learns from gives what its clean twin does, or a message that names the cause."""

import unicodedata

import polars as pl
import pytest

from monitor import baseline
from monitor.config import Project
from tests.support.loans import loans

REFERENCE = loans(300, 3)
FIRST = pl.int_range(pl.len()) == 0
COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "Curaçao") for form in ("NFC", "NFD"))
COMMANDS = [
    ["baseline", "add"],
    ["baseline", "add", "clean.csv", "--ground-truth"],
    ["init", "clean.csv", "--force", "--ground-truth"],
    ["classifier", "train", "--unfit", "late"],
    ["labels", "known"],
]


@pytest.fixture
def used(folder):
    folder.save(REFERENCE, "clean.csv")
    folder.replay(REFERENCE[:5], "--state", "driftgate-state")
    return folder


def in_dollars(records, name):
    return records.with_columns(pl.format("${}", name).alias(name))


def said_by(folder, *words, code=0):
    outcome = folder.run(*words, code=code)
    return " ".join((outcome.stderr if code else outcome.stdout).split())


def newest(folder):
    settings = Project.load(folder.config).settings.models["default"]
    return settings.baselines[settings.newest_version]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_unreadable_numbers_and_a_header_alone_are_refused(used, command):
    before = used.config.read_text()
    said = said_by(used, *command, used.save(in_dollars(REFERENCE, "amount"), "units.csv"), code=2)
    assert f"column 'amount': 300 of 300 values are not numbers, such as '${REFERENCE[0, 'amount']}'" in said
    assert "header.csv has no rows" in said_by(used, *command, used.save(REFERENCE.clear(), "header.csv"), code=2)
    assert used.config.read_text() == before


def test_unreadable_numbers_are_not_merged(used):
    used.replay(loans(20, 4, first=100, older_by=40), "--state", "driftgate-state")
    candidate = used.run("harvest", "--json").of_type("candidate")[0]
    used.run("harvest", "label", "--id", candidate["id"], "--as", "late")
    own = used.save(in_dollars(REFERENCE, "amount"), "own.csv")
    assert "own.csv, column 'amount'" in said_by(used, "truth", "export", "out.csv", "--merge", own, code=2)


def test_the_models_own_numbers_must_be_readable_too(folder):
    file = folder.save(in_dollars(REFERENCE, "confidence"))
    assert "column 'confidence'" in said_by(folder, "baseline", "add", file, code=2)
    prices = in_dollars(REFERENCE.with_columns(prediction="income", label="amount").drop("confidence"), "label")
    assert "column 'label'" in said_by(folder, "init", folder.save(prices), "--force", code=2)


def test_an_unreadable_sensitive_value_is_not_shown(folder):
    folder.edit(lambda model: model["assumptions"]["fields"]["amount"].update(sensitive=True))
    said = said_by(folder, "baseline", "add", folder.save(in_dollars(REFERENCE, "amount")), code=2)
    assert ("column 'amount'" in said, "$" in said) == (True, False)


def test_a_bad_cell_among_many_marks_of_a_missing_value_is_not_refused(folder):
    folder.edit(lambda model: model["assumptions"]["fields"]["amount"].update(missing=["N/A"]))
    amounts = pl.Series(["$5", *["N/A"] * 199, *map(str, REFERENCE["amount"][200:])])
    assert "Added" in said_by(folder, "baseline", "add", folder.save(REFERENCE.with_columns(amount=amounts)))


@pytest.mark.parametrize("column", ["prediction", "label"])
@pytest.mark.parametrize("spelling", [COMPOSED.upper(), DECOMPOSED])
def test_another_spelling_of_a_class_gives_the_same_baseline(folder, column, spelling):
    clean = REFERENCE.with_columns(pl.col("prediction", "label").replace("late", COMPOSED))
    folder.run("baseline", "add", folder.save(clean))
    expected = newest(folder)
    respelt = clean[column].clone().scatter((clean[column] == COMPOSED).arg_true()[-1], spelling)
    folder.run("baseline", "add", folder.save(clean.with_columns(respelt)))
    assert newest(folder) == expected  # files are named by their content


def test_accents_never_make_two_classes_and_letter_case_does_so_aloud(folder):
    odd = pl.int_range(pl.len()) % 2 == 1
    for other, count in (DECOMPOSED, 2), (COMPOSED.upper(), 3):
        classes = pl.col("prediction", "label")
        mixed = pl.when(odd).then(classes.replace("late", other)).otherwise(classes.replace("late", COMPOSED))
        said = said_by(folder, "baseline", "add", folder.save(REFERENCE.with_columns(mixed)))
        assert len(baseline.load(folder.path / newest(folder)).accuracy.classes.names) == count
        assert ("count as separate classes" in said) == (count == 3)


def test_predictions_in_another_spelling_are_no_drift(folder):
    assert folder.replay(loans(1_500, 1).with_columns(pl.col("prediction").str.to_uppercase())).of_type("alarm") == []


def test_an_input_that_differs_only_in_its_accents_is_named_as_such(empty_folder):
    def spelt(word):
        return empty_folder.save(REFERENCE.with_columns(pl.col("country").replace("es", word)))

    assert "NFD" not in said_by(empty_folder, "init", spelt(COMPOSED))
    verdicts = empty_folder.run("check", spelt(DECOMPOSED), "--json", code=1).of_type("verdict")
    assert "decomposed (NFD)" in verdicts[REFERENCE["country"].index_of("es")]["reasons"][0]["message"]
    assert "decomposed (NFD): country." in said_by(empty_folder, "baseline", "add", spelt(DECOMPOSED))
    mixed = REFERENCE.with_columns(pl.col("country").replace({"es": COMPOSED, "fr": DECOMPOSED}))
    assert "decomposed (NFD): country." in said_by(empty_folder, "init", empty_folder.save(mixed), "--force")


def test_a_bound_that_infinity_removes_is_explained(folder):
    endless = REFERENCE.with_columns(income=pl.when(FIRST).then(float("inf")).otherwise("income"))
    assert "to refuse infinity): income." in said_by(folder, "baseline", "add", folder.save(endless, "endless.csv"))


def test_known_answers_say_what_is_new_and_what_is_blank(used):
    known = REFERENCE[:5].with_columns(label=pl.Series(["late.", None, " ", "N/A", "LATE"]))
    said = said_by(used, "labels", "known", used.save(known))
    assert "known answer: 2. Passed over 3 rows" in said
    assert "lacks: 'late.'." in said
    assert said_by(used, "labels", "known", used.save(REFERENCE[:1])) == "Records with a known answer: 2."
    assert "has a label" in said_by(used, "labels", "known", used.save(known[1:4]), code=2)
