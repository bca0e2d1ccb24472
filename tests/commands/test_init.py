import polars as pl
import pytest

from monitor.config import Project
from tests.support.loans import loans, traffic


def settings_of(folder, name="default"):
    return Project.load(folder.config).settings.models[name]


def test_it_says_which_roles_it_inferred(empty_folder):
    outcome = empty_folder.run(
        "init", empty_folder.save(loans(500).rename({"label": "outcome"}), "test.csv"), "--label", "outcome"
    )
    assert "--id id, --time time, --prediction prediction, --confidence confidence" in outcome.stdout
    assert settings_of(empty_folder).columns.label == "outcome"
    assert list(settings_of(empty_folder).assumptions.fields) == ["age", "income", "amount", "country"]


def test_every_role_is_optional(empty_folder):
    name = empty_folder.save(loans(500).select("age", "country"))
    assert "With no --id" in empty_folder.run("init", name).stdout
    summary = empty_folder.run("replay", name, "--json").summary
    assert (summary["records"], summary["accuracy"]) == (500, None)


def test_live_records_may_have_ids_and_labels_that_the_reference_lacks(empty_folder):
    empty_folder.run("init", empty_folder.save(loans(500).drop("id", "label")))
    labels = empty_folder.save(loans(50).select("id", "label"), "labels.csv")
    records = pl.concat([loans(50).drop("label"), loans(20, first=50)], how="diagonal")
    outcome = empty_folder.replay(records, "--labels", labels)
    assert (outcome.summary["labels"], outcome.stderr) == (70, "")


def test_a_positive_class_chance_in_another_role_is_noticed(empty_folder):
    chance = pl.when(prediction="repaid").then("confidence").otherwise(1 - pl.col("confidence"))
    as_prediction = empty_folder.save(loans(500).with_columns(prediction=chance).drop("confidence"))
    assert "give --score prediction" in empty_folder.run("init", as_prediction, code=2).stderr
    assert (
        "give it as --score"
        in empty_folder.run("init", empty_folder.save(loans(500).with_columns(confidence=chance))).stdout
    )


def test_many_distinct_numbers_mean_regression(empty_folder):
    name = empty_folder.save(
        loans(600).with_columns(prediction=pl.col("income") * 0.35, label="amount").drop("amount", "confidence")
    )
    empty_folder.run("init", name)
    window = empty_folder.run("replay", name, "--json", "--window", "600").of_type("window")[0]
    assert window["mae"]["value"] == pytest.approx(
        (loans(600)["income"] * 0.35 - loans(600)["amount"]).abs().mean(), rel=1e-4
    )
    assert {"rmse", "bias"} <= window.keys()


def test_edits_are_never_overwritten_unasked(folder):
    edited = folder.config.read_text().replace(
        "false_alarms_per_year: 1", "false_alarms_per_year: 4  # we can bear more"
    )
    folder.config.write_text(edited)
    assert "--force" in folder.run("init", "reference.parquet", code=2).stderr
    assert folder.config.read_text() == edited

    folder.run("init", folder.save(loans(300)), "--model", "second")
    assert folder.config.read_text().startswith(edited)
    assert "default, second" in folder.run("check", folder.save(traffic(5)), code=2).stderr

    folder.run("init", folder.save(loans(300)), "--force")
    assert (settings_of(folder).false_alarms_per_year, "second" in folder.config.read_text()) == (1, True)


def test_names_and_values_that_yaml_would_misread_come_back_as_they_were(empty_folder):
    values = ["no", "null", "007", "a: b", "#", "1e3", "two\nlines", "{x}", "2026-01-05"]
    name = empty_folder.save(
        pl.DataFrame({"a: b #c": values * 60, "2026": [*values[1:], "~"] * 60, "null": ["x", "y"] * 270})
    )
    empty_folder.run("init", name, "--model", "2026")
    assert set(settings_of(empty_folder, "2026").assumptions.fields["a: b #c"].values) == set(values)
    empty_folder.run("check", name)
    empty_folder.run("baseline", "add", name)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--label", "lable"], "no column 'lable'. Did you mean 'label'?"),
        (["--confidence", "age"], "not a chance from 0 to 1"),
        (["--time", "country"], "not a time"),
        (["--confidence", "confidence", "--score", "confidence"], "not both"),
        (["--label", "label", "--prediction", "label"], "more than one role"),
        (["--segment", "income"], "no input of type category"),
        (["--weight", "country"], "A weight is a number above 0"),
        (["--model", "../up"], "A name has up to 64"),
    ],
)
def test_a_mistake_gets_one_clear_message_and_writes_nothing(empty_folder, flags, said):
    assert said in empty_folder.run("init", empty_folder.save(loans(100)), *flags, code=2).stderr
    assert not empty_folder.config.exists()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            "false_alarms_per_year: 1",
            "false_alarms_per_year: -1",
            "models.default.false_alarms_per_year is -1: Input should be greater than 0",
        ),
        (
            "task: classification",
            "task: ranking",
            "task is 'ranking': Input should be 'classification', 'regression' or 'extraction'",
        ),
        ("segments:", "segmnets:", "unknown key 'segmnets'. Did you mean 'segments'?"),
        ("listen: 127.0.0.1:9464", "listen: 9464", "listen is 9464: give HOST:PORT"),
        ("# topic: predictions", "window: soon", "window is 'soon': give a number of records"),
        ("messages: {}", "messages: {paths: {agee: a.b}}", "messages names 'agee', which is no column. Allowed: age"),
        ("task: classification", "task: regression", "but the baseline is for classification"),
        ("models:", "models: [", "not valid YAML"),
        ("baselines/default", "baselines/gone", "cannot be read"),
    ],
)
def test_a_mistake_in_the_settings_gets_its_key_its_value_and_what_is_allowed(folder, old, new, said):
    folder.config.write_text(folder.config.read_text().replace(old, new))
    assert said in folder.run("check", "reference.parquet", code=2).stderr


def test_settings_may_lie_elsewhere(folder, tmp_path):
    elsewhere = type(folder)(tmp_path)
    assert "driftgate init" in elsewhere.run("status", code=2).stderr
    assert (
        elsewhere.run("--config", folder.config, "replay", elsewhere.save(traffic(9)), "--json").summary["records"] == 9
    )


def test_an_exports_provenance_is_not_asked_of_live_records(empty_folder):
    exported = loans(600).with_columns(truth_version=1, truth_source=pl.lit("sample"))
    empty_folder.run("init", empty_folder.save(exported, "reference.csv"))
    assert "truth_" not in empty_folder.config.read_text()
