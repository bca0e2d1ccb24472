"""Examples as rows of a matrix, for the quick models and distances that audits and cluster scores need."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from filters.arrays import Floats, Integers
from monitor.accuracy.scoring import usable_numbers
from monitor.truth.examples import Examples

MOST_WORDS = 50_000
MOST_CATEGORIES = 30
FURTHEST_DEVIATIONS = 10
# Chinese, Japanese and Thai put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+"


class Features(NamedTuple):
    matrix: Any  # sparse, one row an example
    words: list[str]  # what the first columns stand for


def features(examples: Examples) -> Features:
    """TF-IDF for texts, standard scores for numbers, and one column for each common category."""
    parts, words = [sparse.csr_matrix((len(examples), 0))], []
    if examples.inputs.text and (examples.texts != "").any():
        vectorizer = TfidfVectorizer(token_pattern=WORD, sublinear_tf=True, max_features=MOST_WORDS, dtype=np.float32)
        parts.append(vectorizer.fit_transform(examples.texts))
        words = vectorizer.get_feature_names_out().tolist()
    parts += [_standard(examples.plain.numbers(name).values) for name in examples.inputs.numeric]
    parts += [_one_hot(examples.plain.words(name).series()) for name in examples.inputs.categorical]
    return Features(sparse.hstack(parts, format="csr", dtype=np.float32), words)


def sample_rows(size: int, most: int) -> Integers:
    """All rows, or the same random ones each time."""
    return np.sort(np.random.default_rng(0).permutation(size)[:most])


def _standard(values: Floats) -> Any:
    values = usable_numbers(values)
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    scores = np.nan_to_num((values - finite.mean()) / (finite.std() or 1))
    return sparse.csr_matrix(scores.clip(-FURTHEST_DEVIATIONS, FURTHEST_DEVIATIONS)[:, None])


def common_words(words: pl.Series, most: int) -> pl.Series:
    counts = words.drop_nulls().alias("word").value_counts().sort("count", "word", descending=[True, False])
    return counts["word"].head(most)


def _one_hot(words: pl.Series) -> Any:
    common = common_words(words, MOST_CATEGORIES)
    places = words.cast(pl.Enum(common), strict=False).to_physical().fill_null(len(common)).to_numpy()
    return sparse.csr_matrix((np.ones(len(words)), (np.arange(len(words)), places)), (len(words), len(common) + 1))
