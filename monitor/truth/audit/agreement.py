"""How far labellers agree on the inputs that they share."""

import polars as pl

from monitor.truth.events import Agreement, Labeller


def agreement(answers: pl.DataFrame, *, numeric: bool) -> tuple[Agreement, list[Labeller]]:
    """`answers` has the columns input, labeller, label and suspect. Each labeller's last word on an input counts.

    Alpha is Krippendorff's (Content Analysis, 1980), which allows for any number of labellers and for gaps.
    """
    label, labellers = pl.col("label"), pl.len().over("input").cast(pl.Float64)
    shared = answers.unique(["input", "labeller"], keep="last", maintain_order=True).filter(labellers > 1)
    shared = shared.with_columns(agreeing=(pl.len().over("input", "label") - 1) / (labellers - 1))
    if numeric:
        observed, expected = label.var().over("input").mean(), label.var()
    else:
        observed, expected = 1 - pl.col("agreeing").mean(), (pl.len() - pl.len().over("label")).mean() / (pl.len() - 1)
    alpha = shared.select((1 - observed / expected).fill_nan(None)).item() if shared.height else None
    overlap = shared.group_by("labeller").agg(shared=pl.len(), agreement=None if numeric else pl.col("agreeing").mean())
    people = answers.group_by("labeller").agg(labels=pl.len(), suspects=pl.col("suspect").sum())
    people = people.join(overlap, on="labeller", how="left").with_columns(pl.col("shared").fill_null(0))
    return (
        Agreement(shared["input"].n_unique(), alpha),
        [Labeller(**person) for person in people.rename({"labeller": "name"}).sort("name").iter_rows(named=True)],
    )
