import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from scipy.stats import binomtest
from sklearn import metrics

from monitor.sources.tables import read_table
from monitor.truth.evaluation.clustering import modularity
from tests.support.loans import loans, with_impossible_ages
from tests.support.questions import predicted, questions

ROW = pl.int_range(pl.len())


def evaluate(folder, frame, *flags, code=0):
    return folder.run("evaluate", folder.save(frame, "predictions.csv"), "--json", *flags, code=code)


def measured(outcome):
    return outcome.of_type("evaluation")[0]["evaluation"]


@pytest.fixture
def sets(empty_folder):
    """Makes a split in the folder, and gives each set with predictions."""

    def split(*flags, count=600):
        empty_folder.run("truth", "split", empty_folder.save(questions(count), "all.csv"), "--out", "sets", *flags)
        return {file.stem: predicted(read_table(file), 0.9) for file in (empty_folder.path / "sets").glob("*.csv")}

    return split


def test_classification_agrees_with_scikit_learn(empty_folder):
    frame = questions(500, accuracy=0.8)
    outcome = evaluate(empty_folder, frame)
    found = measured(outcome)["metrics"]
    assert found["accuracy"]["low"] < found["accuracy"]["value"] == pytest.approx(0.8)
    assert found["macro_f1"]["value"] == pytest.approx(
        metrics.f1_score(frame["label"], frame["prediction"], average="macro")
    )
    assert {each["id"] for each in outcome.of_type("mistake")} == set(
        frame.filter(pl.col("label") != pl.col("prediction"))["id"]
    )


def test_regression_lists_its_largest_errors(empty_folder):
    frame = loans(500).select("id", "age", label="income", prediction=pl.col("income") + ROW)
    outcome = evaluate(empty_folder, frame)
    assert measured(outcome)["metrics"]["mae"]["value"] == pytest.approx(249.5)
    assert [each["row"] for each in outcome.of_type("mistake")] == [499, 498, 497, 496, 495]


def test_labels_join_by_id(empty_folder):
    frame = questions(200, accuracy=0.75)
    labels = empty_folder.save(frame.drop("prediction").reverse(), "labels.parquet")
    outcome = evaluate(empty_folder, frame.select("id", "prediction"), "--labels", labels)
    assert measured(outcome)["metrics"]["accuracy"]["value"] == pytest.approx(0.75)


def test_folds_come_as_a_column_or_as_files(empty_folder):
    folds = [questions(100, first=100 * fold, accuracy=accuracy) for fold, accuracy in enumerate((0.7, 0.8, 0.9))]
    files = [empty_folder.save(fold, f"{number}.csv") for number, fold in enumerate(folds)]
    in_column = evaluate(empty_folder, pl.concat(folds).with_columns(part=ROW // 100), "--fold", "part")
    for outcome in (in_column, empty_folder.run("evaluate", *files, "--json")):
        assert [fold["metrics"]["accuracy"]["value"] for fold in outcome.of_type("fold")] == pytest.approx(
            [0.7, 0.8, 0.9]
        )
        mean = outcome.of_type("across_folds")[0]["mean"]
        assert mean["low"] < measured(outcome)["metrics"]["accuracy"]["low"] < mean["value"] == pytest.approx(0.8)


def test_two_models_are_compared_record_by_record(empty_folder):
    frame = questions(400).with_columns(
        prediction=pl.when(ROW < 100).then(pl.lit("other")).otherwise("label"),
        rival=pl.when(ROW.is_between(2, 115)).then(pl.lit("other")).otherwise("label"),
    )
    file = empty_folder.save(frame.select("id", prediction="rival").reverse(), "rival.jsonl")
    for against in ("rival", file):
        (found,) = evaluate(empty_folder, frame, "--against", against).of_type("comparison")
        assert (found["ours_closer"], found["theirs_closer"], found["better"]) == (16, 2, "ours")
        assert found["p_value"] == pytest.approx(binomtest(16, 18).pvalue)
        assert 0 < found["difference"]["low"] < found["difference"]["value"] == pytest.approx(14 / 400)
        assert found["ours"]["low"] < found["theirs"]["high"]
    assert evaluate(empty_folder, frame, "--against", "prediction").of_type("comparison")[0]["better"] is None


def test_training_examples_that_are_still_wrong_come_first(empty_folder):
    frame = questions(300, accuracy=0.9)
    outcome = evaluate(empty_folder, frame, "--training", empty_folder.save(frame[150:].select("text", "label")))
    mistakes = outcome.of_type("mistake")
    assert all(each["in_training"] == (each["row"] >= 150) for each in mistakes)
    assert (mistakes[0]["in_training"], mistakes[-1]["in_training"]) == (True, False)
    assert "flatter the result: 150 of 300" in outcome.of_type("note")[0]["message"]


def test_a_split_knows_its_training_examples(empty_folder, sets):
    shown = empty_folder.run("evaluate", empty_folder.save(sets()["train"])).stdout
    assert "Training examples that the model still gets wrong" in shown


@pytest.mark.parametrize("columns", [("id",), ("text",), ()])
def test_the_blind_set_is_evaluated_once_in_whatever_file(empty_folder, sets, columns):
    made = sets()
    for _ in range(2):
        evaluate(empty_folder, made["test"])
    first = evaluate(empty_folder, made["blind"])
    assert not first.of_type("mistake")
    assert "evaluated this once" in next((empty_folder.path / "sets").glob("*.html")).read_text()
    again = evaluate(empty_folder, predicted(made["blind"], 0.95).select(*columns, "label", "prediction"), code=2)
    assert f"once, and was: accuracy {measured(first)['metrics']['accuracy']['value']:.1%}" in again.stderr
    assert not again.stdout


def test_only_a_new_split_renews_the_seal(empty_folder, sets):
    evaluate(empty_folder, sets()["blind"])
    evaluate(empty_folder, sets(count=600)["blind"], code=2)
    evaluate(empty_folder, sets("--seed", 1)["blind"])
    evaluate(empty_folder, sets("--seed", 0)["blind"], code=2)


def test_blind_examples_among_others_stay_sealed(empty_folder, sets):
    made = sets()
    assert evaluate(empty_folder, pl.concat([made["test"], made["blind"]])).summary["labels"] == made["test"].height
    evaluate(empty_folder, made["blind"])


def test_a_failed_evaluation_does_not_use_up_the_blind_set(empty_folder, sets):
    blind = sets()["blind"]
    for flags in (("--statement", "a.pdf"), ("--against", "absent.csv"), ("--statement", "all.csv/a.html")):
        evaluate(empty_folder, blind, *flags, code=2)
    evaluate(empty_folder, blind)


def test_true_clusters_score_well_and_random_ones_do_not(empty_folder):
    random = np.random.default_rng(0)
    true = np.arange(300) % 3
    frame = pl.DataFrame(random.normal(size=(300, 3)) + 10 * np.eye(3)[true]).with_columns(label=true)
    good, bad = (
        evaluate(empty_folder, frame.with_columns(group=groups), "--cluster", "group").of_type("clustering")[0]
        for groups in (true, random.permutation(true))
    )
    assert (good["modularity"], good["adjusted_rand"]) == pytest.approx((2 / 3, 1), abs=0.01)
    assert good["silhouette"]["low"] > 0.8
    assert (bad["silhouette"]["value"], bad["modularity"], bad["adjusted_rand"]) == pytest.approx((0, 0, 0), abs=0.05)


def test_modularity_of_two_triangles_and_a_bridge():
    graph = csr_matrix(([1] * 7, ([0, 1, 2, 3, 4, 5, 2], [1, 2, 0, 4, 5, 3, 3])))
    assert modularity(graph, np.array([0, 0, 0, 1, 1, 1])) == pytest.approx(5 / 14)


def test_the_statement_keeps_text_as_text_and_discloses_no_record(empty_folder):
    frame = questions(200, accuracy=0.9).with_columns(email=pl.format("user{}@example.org", ROW % 50))
    frame = frame.with_columns(pl.col("label", "prediction").replace("topic1", "<script>"))
    evaluate(empty_folder, frame, "--statement", "a.html", "--title", "<b>Ours", "--segment", "email")
    page = (empty_folder.path / "a.html").read_text()
    assert all(part in page for part in ("90.0%", "200 labelled records", "&lt;script&gt;", "has not been verified"))
    assert not any(part in page for part in ("<script>", "<b>", "example.org", frame[0, "text"]))


def test_a_reference_is_evaluated_as_init_read_it(empty_folder):
    flat = loans(600)
    chances = {name: (pl.col("prediction") == name) * 0.6 + 0.2 for name in flat["prediction"].unique().sort()}
    nested = flat.select(
        "id", "label", customer=pl.struct("age", "income"), out=pl.struct(chances=pl.struct(**chances))
    )
    empty_folder.run("init", reference := empty_folder.save(nested), "--probabilities", "out.chances")
    found = measured(empty_folder.run("evaluate", reference, "--json"))
    assert found["metrics"]["accuracy"]["value"] == pytest.approx((flat["label"] == flat["prediction"]).mean())
    assert found["fitness"]


def test_the_settings_give_the_rules_and_the_fit_records_accuracy(folder):
    outcome = evaluate(folder, with_impossible_ages(loans(500), 10), "--statement", "a.html")
    assert [group["name"] for group in measured(outcome)["fitness"]] == ["fit", "unfit"]
    assert "Rule that the monitor checks" in (folder.path / "a.html").read_text()
    assert not measured(evaluate(folder, questions(100, accuracy=0.9)))["fitness"]


@pytest.mark.parametrize(
    ("frame", "flags", "message"),
    [
        (questions(50), (), "Name the column of predictions with --prediction"),
        (questions(50).with_columns(prediction=None), ("--prediction", "prediction"), "0 records with both"),
        (loans(50).select(label=pl.format("${}", "income"), prediction="amount"), (), "Remove the unit"),
        (questions(50, accuracy=1), ("--split", "."), "has no split.json"),
        (questions(50).with_columns(group=1), ("--cluster", "group"), "at least two clusters"),
    ],
)
def test_mistakes_are_named(empty_folder, frame, flags, message):
    assert message in evaluate(empty_folder, frame, *flags, code=2).stderr
