"""Real tables, served by an ordinary model that was trained on part of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

MOST_IN_REFERENCE = 10_000


class Served(NamedTuple):
    name: str
    inputs: list[str]
    reference: pl.DataFrame  # inputs, `label`, `prediction`, and for a classifier `confidence`
    pool: pl.DataFrame  # other rows of the same kind, to draw traffic from

    def draw(self, count: int, random: np.random.Generator, weights: np.ndarray | None = None) -> pl.DataFrame:
        return self.pool[random.choice(self.pool.height, count, p=None if weights is None else weights / weights.sum())]


def served_tables(folder: Path, seed: int = 0) -> Iterator[Served]:
    """Each Parquet file in FOLDER/tables. Its column `label` holds classes, or floats for a regression."""
    for file in sorted(folder.glob("tables/*.parquet")):
        table = pl.read_parquet(file).sample(fraction=1, shuffle=True, seed=seed)
        inputs, training = table.drop("label"), table.height // 4
        features = inputs.with_columns(pl.col(pl.String).rank("dense")).cast(pl.Float64).to_numpy()
        is_regression = table["label"].dtype.is_float()
        model = (HistGradientBoostingRegressor if is_regression else HistGradientBoostingClassifier)(
            max_iter=40, l2_regularization=1, random_state=seed
        ).fit(features[:training], table["label"][:training].to_list())
        rest = table[training:].with_columns(prediction=pl.Series(model.predict(features[training:]).tolist()))
        if not is_regression:
            rest = rest.with_columns(confidence=model.predict_proba(features[training:]).max(1))
        size = min(rest.height // 4, MOST_IN_REFERENCE)
        yield Served(file.stem, inputs.columns, rest[:size], rest[size:])


def stamped(records: pl.DataFrame, per_day: float, first_day: float = 0) -> pl.DataFrame:
    """With random ids, and evenly spaced times in ISO 8601."""
    random = np.random.default_rng(round(first_day))
    milliseconds = (20_458 + first_day + np.arange(records.height) / per_day) * 86_400_000  # from Monday 2026-01-05
    times = pl.from_epoch(pl.Series(milliseconds).cast(pl.Int64), "ms").dt.to_string("%FT%T%.3fZ")
    ids = pl.Series(np.frombuffer(random.bytes(16 * records.height).hex().encode(), "S32")).cast(pl.String)
    return records.with_columns(id=ids, time=times)
