"""Labelled queries, and an ordinary classifier of them to watch."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

HELD_OUT_INTENTS = 20
OUT_OF_SCOPE = "oos"


def read_intents(path: Path, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The shuffled training and test rows of a table of `text`, `label` and `split`.

    `new` marks those that the model will not be trained on: the out-of-scope ones, or else some whole intents.
    """
    queries = pl.read_parquet(path).with_row_index("id").sample(fraction=1, shuffle=True, seed=seed)
    intents = queries["label"].unique().sort().to_list()
    drawn = np.random.default_rng(seed).choice(intents, HELD_OUT_INTENTS, replace=False).tolist()
    queries = queries.with_columns(new=pl.col("label").is_in([OUT_OF_SCOPE] if OUT_OF_SCOPE in intents else drawn))
    is_test = pl.col("split").str.ends_with("test")
    return queries.filter(~is_test).drop("split"), queries.filter(is_test).drop("split")


class Classifier:
    def __init__(self, truth: pl.DataFrame) -> None:
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
        self._model = make_pipeline(words, LogisticRegression(C=20, max_iter=300))
        self._model.fit(truth["text"].to_list(), truth["label"].to_numpy())

    def serve(self, queries: pl.DataFrame) -> pl.DataFrame:
        chances = self._model.predict_proba(queries["text"].to_list())
        predictions = self._model.classes_[chances.argmax(axis=1)].tolist()
        return queries.with_columns(prediction=pl.Series(predictions), confidence=chances.max(axis=1))
