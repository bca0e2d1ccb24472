"""Labels from a user's pattern or dictionary. Both match in linear time, and only ever against inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from filters.assumptions import LONGEST_PATTERN
from filters.errors import InputError
from monitor.store.kept import Novel
from monitor.truth.labelling.answers import Answers
from monitor.truth.labelling.bench import Bench

MOST_TERMS = 100_000


class LookedUp(NamedTuple):
    labels: dict[int, str]  # by the records' keys
    torn: int  # records with terms of several labels, which are left for a person


def matching(bench: Bench, pool: Sequence[Novel], pattern: str, field: str | None) -> list[Novel]:
    """The records in whose field the pattern is found, in any letter case."""
    if not 0 < len(pattern) <= LONGEST_PATTERN:
        raise InputError(f"A pattern has 1 to {LONGEST_PATTERN:,} characters, and this one has {len(pattern):,}.")
    try:
        # The empty text makes sure that a wrong pattern is refused while the pool is empty too.
        found = _texts(bench, pool, field).append(pl.Series([""])).str.contains(f"(?i){pattern}")
    except pl.exceptions.ComputeError as error:
        lines = str(error).splitlines()
        cause = next((line.removeprefix("error: ") for line in lines if line.startswith("error: ")), lines[0])
        raise InputError(f"{pattern!r} is not a pattern that can be matched in linear time: {cause}") from None
    return [record for record, is_found in zip(pool, found, strict=False) if is_found]


def look_up(
    bench: Bench, answers: Answers, pool: Sequence[Novel], dictionary: pl.DataFrame, field: str | None
) -> LookedUp:
    """A term matches as whole words, whatever the letter case and the punctuation between them."""
    if not {"term", "label"} <= {*dictionary.columns}:
        raise InputError(f"A dictionary has the columns term and label, and this has {', '.join(dictionary.columns)}.")
    if dictionary.height > MOST_TERMS:
        raise InputError(f"A dictionary may have {MOST_TERMS:,} terms, and this one has {dictionary.height:,}.")
    entries = dictionary.select(pl.col("term", "label").cast(pl.String)).drop_nulls()
    meanings: dict[str, set[str]] = {}
    for term, label in zip(_words(entries["term"]), entries["label"], strict=True):
        if term.strip():
            meanings.setdefault(term, set()).add(answers.spelt(label))
    if not meanings:
        raise InputError("The dictionary has no row with both a term and a label.")
    texts = _words(_texts(bench, pool, field).fill_null(""))
    found = pl.select(pl.lit(texts).str.extract_many(list(meanings), overlapping=True)).to_series().to_list()
    labels = [{label for term in terms for label in meanings[term]} for terms in found]
    sure = {record.key: min(its) for record, its in zip(pool, labels, strict=True) if len(its) == 1}
    return LookedUp(sure, sum(len(its) > 1 for its in labels))


def searchable(bench: Bench) -> list[str]:
    """The inputs that a rule can read, texts first."""
    assumptions = bench.model.settings.assumptions
    others = [name for name in bench.inputs if name not in assumptions.of_type("image")]
    return list(dict.fromkeys([*assumptions.of_type("text"), *assumptions.categorical, *others]))


def _texts(bench: Bench, pool: Sequence[Novel], field: str | None) -> pl.Series:
    allowed, texts = searchable(bench), bench.model.settings.assumptions.of_type("text")
    field = field or (texts[0] if len(texts) == 1 else None)
    if field is None or field not in allowed:
        raise InputError(f"Name the input to match with --field: one of {', '.join(allowed) or 'none'}.")
    return pl.Series(bench.records(pool).texts(field), dtype=pl.String)


def _words(texts: pl.Series) -> pl.Series:
    """With one space around each word."""
    plain = texts.str.normalize("NFKC").str.to_lowercase()
    return " " + plain.str.replace_all(r"\W+", " ").str.strip_chars() + " "
