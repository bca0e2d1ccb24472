"""Each record as a few readable terms, by which a group of records can be described."""

import numpy as np

from filters.arrays import Floats, Mask
from filters.gate import Gate
from filters.privacy import quote
from filters.records import Records
from filters.text.words import opening, split_words

OUTER_SHARE = 0.25  # a number among this share of the lowest or highest is worth a mention


def terms_of(records: Records, gate: Gate) -> list[list[str]]:
    """A text's words, a category's value, a number that is low or high, and the assumptions that an image breaks."""
    assumptions = gate.assumptions
    terms: list[list[str]] = [[] for _ in range(len(records))]
    for name in assumptions.of_type("text"):
        for found, text in zip(terms, records.texts(name), strict=True):
            found += split_words(opening(text or ""))
    for name in assumptions.categorical:
        for found, value in zip(terms, records.texts(name), strict=True):
            found.append(f"{name} is missing" if value is None else f"{name} = {quote(value, sensitive=False)}")
    for name in assumptions.numeric:
        for term, rows in _number_terms(name, records.numbers(name).values).items():
            for row in np.flatnonzero(rows):
                terms[row].append(term)
    if images := assumptions.of_type("image"):
        for finding in gate.judge(records).findings:
            for row in finding.rows if finding.field in images else ():
                terms[row].append(f"{finding.field}: {finding.assumption}")
    return [list(dict.fromkeys(found)) for found in terms]


def _number_terms(name: str, values: Floats) -> dict[str, Mask]:
    terms = {f"{name} is missing": np.isnan(values)}
    if len(finite := values[np.isfinite(values)]):
        low, high = np.quantile(finite, [OUTER_SHARE, 1 - OUTER_SHARE], method="nearest")
        if low < high:
            return terms | {f"{name} <= {low:g}": values <= low, f"{name} >= {high:g}": values >= high}
        # Most records share one value, so only those beyond it stand out.
        return terms | {f"{name} < {low:g}": values < low, f"{name} > {high:g}": values > high}
    return terms
