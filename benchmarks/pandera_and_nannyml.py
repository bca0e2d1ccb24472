# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["nannyml==0.13.1", "pandas<3", "pandera[polars]", "pyarrow", "statsmodels"]
# ///
"""The peers' side of `speed_peers`: check the rules, measure drift and estimate accuracy. Prints the CPU seconds."""

import contextlib
import os
import sys
import time
import warnings

os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"  # it is read on import

import nannyml
import pandera.polars as pandera
import polars as pl

warnings.simplefilter("ignore")
reference, stream, window = pl.read_parquet(sys.argv[1]), sys.argv[2], int(sys.argv[3])
inputs = reference.drop("id", "time", "label", "prediction", "confidence")
words = inputs.select(pl.col(pl.String)).columns
positive = reference["label"].max()


def for_nannyml(records: pl.DataFrame) -> object:
    said_yes = pl.col("prediction") == positive
    score = pl.when(said_yes).then("confidence").otherwise(1 - pl.col("confidence"))
    table = records.select(*inputs.columns, said_yes=said_yes.cast(int), score=score).to_pandas()
    return table.astype(dict.fromkeys(words, "category"))


def rule(column: pl.Series) -> pandera.Check:
    if column.name in words:
        return pandera.Check.isin(column.drop_nulls().unique().to_list())
    return pandera.Check.in_range(column.min(), column.max())


rules = pandera.DataFrameSchema({column.name: pandera.Column(checks=rule(column), nullable=True) for column in inputs})
known = for_nannyml(reference).assign(truth=(reference["label"] == positive).cast(int).to_numpy())
by_field = nannyml.UnivariateDriftCalculator(inputs.columns, treat_as_categorical=words, chunk_size=window).fit(known)
joint = nannyml.DataReconstructionDriftCalculator(inputs.columns, chunk_size=window).fit(known)
outputs = {"y_pred": "said_yes", "y_pred_proba": "score", "y_true": "truth", "problem_type": "classification_binary"}
accuracy = nannyml.CBPE(metrics=["accuracy"], chunk_size=window, **outputs).fit(known)

started = time.process_time()
records = pl.read_ndjson(stream)
for part in records.iter_slices(window):
    with contextlib.suppress(pandera.errors.SchemaErrors):
        rules.validate(part, lazy=True)
table = for_nannyml(records)
for work in (by_field.calculate, joint.calculate, accuracy.estimate):
    work(table)
print(time.process_time() - started)
