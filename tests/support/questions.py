"""Made-up questions in made-up words. Each class has words of its own, and all share the rest."""

import numpy as np
import polars as pl

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_WORDS = ["".join(word) for word in np.random.default_rng(0).choice(_SYLLABLES, (1400, 3))]
OWN_WORDS, SHARED_WORDS = 8, 200


def questions(count, seed=0, *, first=0, shares=(0.4, 0.3, 0.2, 0.1), accuracy=None):
    """With `accuracy`, they also have the predictions of a model that is right so often."""
    random = np.random.default_rng([seed, first])
    classes = random.choice(len(shares), count, p=shares)
    own = SHARED_WORDS + OWN_WORDS * classes[:, None] + random.integers(OWN_WORDS, size=(count, 3))
    words = random.permuted(np.hstack([own, random.integers(SHARED_WORDS, size=(count, 4))]), axis=1)
    frame = pl.DataFrame(
        {
            "id": [f"q{first + row}" for row in range(count)],
            "text": [" ".join(_WORDS[word] for word in row) for row in words],
            "label": [f"topic{number}" for number in classes],
        }
    )
    return frame if accuracy is None else predicted(frame, accuracy, seed)


def predicted(frame, accuracy, seed=0):
    is_right = np.random.default_rng(seed).permutation(frame.height) < round(accuracy * frame.height)
    wrong = pl.when(pl.col("label") == "topic0").then(pl.lit("topic1")).otherwise(pl.lit("topic0"))
    return frame.with_columns(prediction=pl.when(pl.Series(is_right)).then("label").otherwise(wrong))
