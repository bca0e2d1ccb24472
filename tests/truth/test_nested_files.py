import polars as pl
import pytest

from tests.support.loans import loans, traffic


def nested(frame):
    customer = pl.struct("age", "income", home=pl.struct("country"), tags=pl.concat_list("country"))
    return frame.select("id", "prediction", pl.col("^label$"), customer=customer)


@pytest.fixture
def harvested(empty_folder):
    """With two labelled records, and the customers that they are."""
    empty_folder.run("init", empty_folder.save(nested(loans(500)), "reference.jsonl"))
    odd = nested(traffic(2, 5, first=900).with_columns(age=pl.lit(140, pl.Int64)))
    empty_folder.replay(odd, "--state", "driftgate-state")
    empty_folder.run("harvest", "label", "--id", odd["id"][0], "--id", odd["id"][1], "--as", "late")
    return empty_folder, odd["customer"].to_list()


@pytest.mark.parametrize(("name", "read"), [("own.jsonl", pl.read_ndjson), ("own.parquet", pl.read_parquet)])
def test_a_merge_keeps_the_shape_of_a_nested_file(harvested, name, read):
    folder, customers = harvested
    own = nested(loans(20))
    own[-1, "label"] = "late"
    own = own.with_columns(customer=pl.Series([*own["customer"][:-1], customers[0]], dtype=own.schema["customer"]))
    folder.save(own, name)
    for _ in range(2):
        assert "Wrote 1 example" in folder.run("truth", "export", name, "--merge", name).stdout
        merged = read(folder.path / name).select(own.columns).to_dicts()
        assert merged == [*own.to_dicts(), {"id": None, "prediction": None, "label": "late", "customer": customers[1]}]


def test_a_merge_names_the_nested_field_that_is_missing(harvested):
    folder, _ = harvested
    own = folder.save(loans(5).select("label", customer=pl.struct("age", "income")), "own.jsonl")
    assert "lacks customer.home.country." in folder.run("truth", "export", "out.jsonl", "--merge", own, code=2).stderr


def test_known_answers_and_a_classifiers_examples_may_be_nested(harvested):
    folder, _ = harvested
    assert "known answer: 7." in folder.run("labels", "known", folder.save(nested(loans(7)))).stdout
    marked = loans(200).with_columns(label=pl.when(pl.col("age") > 45).then(pl.lit("unfit")).otherwise(pl.lit("fit")))
    said = folder.run("classifier", "train", folder.save(nested(marked)), "--name", "older", "--label", "label").stdout
    assert f"{marked.filter(label='unfit').height} unfit" in said
