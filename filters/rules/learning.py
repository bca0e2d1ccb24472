"""Rules from a sample. They leave room, because the next clean record is often beyond all that were seen."""

import math
import re
from collections import Counter
from itertools import groupby
from typing import Any

import numpy as np

from filters.arrays import Floats
from filters.assumptions import NUMERIC_TYPES, Comparison, FieldRules, matcher
from filters.privacy import holds_card
from filters.records import Records
from filters.rules.checks import FieldCheck
from filters.rules.inference import FEW_VALUES, Inferred, count_words
from filters.verdicts import Finding

SMALL_SAMPLE = 200  # below this, the extremes say little, so the room grows as the sample shrinks
MOST_CAUTION = 10
LARGEST_BOUND = 1e300
ROUNDING_ROOM = 1e-6  # for a constant that travels as a 32-bit float in one place and as text in another
SPAN_ROOM = 0.5  # beyond each extreme, as a share of the span
TAIL_ROOM = 3  # or, where it is more, as a multiple of the stretch that the outer hundredth covers
FEWEST_FOR_WHOLE = 30  # whole numbers, to expect that the next is one too
MOST_MARKS, LONGEST_MARK = 3, 12
MOST_VALUES = 60
SHORT_LIST = 12
# The share of values seen only once estimates how often the next will be new (Good and Turing).
NEW_VALUE_CHANCE = 0.0005
NEW_VALUE_CHANCE_IN_SHORT_LIST = 0.005
SETTLED_COUNT = 5  # in a handful of rows, that estimate is trusted only if every value was seen so often
LONGEST_LISTED_VALUE = 80
LENGTH_ROOM = 4
FEWEST_FOR_PATTERN = 500  # rows
MOST_PATTERN_PARTS = 9
FEWEST_FOR_COMPARISON = 500  # rows
SCREENED_ROWS = 64
CROSSING_SHARE = 0.1  # of shuffled pairs, which must break a comparison for it to say more than the ranges do
MOST_COMPARISONS = 10

_CHARACTER_CLASSES = (("[0-9]", str.isdigit), ("[a-z]", str.islower), ("[A-Z]", str.isupper))


def learn_field(records: Records, name: str, inferred: Inferred) -> FieldRules:
    rules: dict[str, Any] = inferred._asdict()
    if inferred.type in ("number", "counter"):
        values, unreadable = records.numbers(name)
        present = values[~np.isnan(values)]
        rules["required"] = len(present) + np.count_nonzero(unreadable) == len(records)
        if not inferred.sensitive:
            rules |= _missing_marks(records.take(np.flatnonzero(unreadable)), name) if unreadable.any() else {}
        if inferred.type == "number" and not inferred.sensitive:
            whole = len(present) >= FEWEST_FOR_WHOLE and bool((present == np.floor(present)).all())
            rules |= _range(present, whole) | {"type": "integer" if whole else "number"}
        return FieldRules(**rules)
    counts = count_words(records.words(name))
    rules["required"] = counts.total() == len(records)
    if counts and not inferred.sensitive and inferred.type in ("category", "identifier"):
        rules |= (inferred.type == "category" and _values(counts)) or _pattern(counts) or _length(counts)
    return FieldRules(**rules)


def unforeseen(records: Records, name: str, rules: FieldRules) -> list[Finding]:
    """The rows that would break the field's rules, had these been learned without them, as fresh records may."""
    if rules.values is not None:
        counts = count_words(records.words(name))
        if counts.keys() != set(rules.values):  # the list is the user's
            return []
        without = FieldRules(type="category", values=[word for word, count in counts.items() if count > 1])
    elif rules.min is not None or rules.max is not None:
        values = records.numbers(name).values
        without = FieldRules(type="number", **_range(np.sort(values[np.isfinite(values)])[1:-1], whole=False))
        without = without.model_copy(update={side: None for side in ("min", "max") if getattr(rules, side) is None})
    else:
        return []
    return [finding for finding in FieldCheck(name, without).findings(records) if finding.assumption != "type"]


def learn_comparisons(records: Records, fields: dict[str, FieldRules]) -> list[Comparison]:
    """Orders that held in every row, though the two fields' values overlap. Flags and codes are not compared."""
    comparisons = []
    for types in (NUMERIC_TYPES, ("date",)):
        names = [name for name, rules in fields.items() if rules.type in types and not rules.sensitive]
        columns = [FieldCheck(name, fields[name]).comparable(records, ordered=True)[0] for name in names]
        comparisons += [
            Comparison.model_validate({"left": names[left], "is": "<=", "right": names[right]})
            for left, right in _ordered_pairs(columns)
        ]
    return comparisons[:MOST_COMPARISONS]


def _ordered_pairs(columns: list[Floats]) -> list[tuple[int, int]]:
    if len(columns) < 2:
        return []
    random = np.random.default_rng(0)
    screened = np.array([column[:: max(1, len(column) // SCREENED_ROWS)] for column in columns])
    shuffled = random.permuted(screened, axis=1)
    pairs = []
    for left, values in enumerate(screened):
        likely = ~(values > screened).any(axis=1) & ((values > shuffled).mean(axis=1) >= CROSSING_SHARE)
        for right in np.flatnonzero(likely).tolist():
            first, second = columns[left], columns[right]
            holds = not (first > second).any() and np.count_nonzero(first <= second) >= FEWEST_FOR_COMPARISON
            if holds and (first < second).any() and min(len(np.unique(first)), len(np.unique(second))) > FEW_VALUES:
                pairs.append((left, right))
            if len(pairs) == MOST_COMPARISONS:
                return pairs
    return pairs


def _range(values: Floats, whole: bool) -> dict[str, Any]:
    finite = values[np.isfinite(values)]
    if not len(finite):
        return {}
    low, lower_tail, upper_tail, high = np.quantile(finite, [0, 0.01, 0.99, 1], method="nearest").tolist()
    caution = min(max(1, SMALL_SAMPLE / len(finite)), MOST_CAUTION)
    least = max(SPAN_ROOM * (high - low), 0 if low.is_integer() else ROUNDING_ROOM * abs(low))
    below, above = (caution * max(least, TAIL_ROOM * tail) for tail in (lower_tail - low, high - upper_tail))
    if not max(high + above, below - low) < LARGEST_BOUND:
        return {}
    bounds = {"min": -_round_up(below - low, below, whole), "max": _round_up(high + above, above, whole)}
    if low >= 0:  # amounts and counts
        bounds["min"] = max(bounds["min"], 0)
    if low >= 0 and high <= 1 and (whole or caution == 1):  # shares and flags
        bounds["max"] = min(bounds["max"], 1)
    # Where the reference has an infinity, the model was tested on it.
    unbounded = {"min": values.min() == -math.inf, "max": values.max() == math.inf}
    return {side: bound for side, bound in bounds.items() if not unbounded[side]}


def _round_up(bound: float, room: float, whole: bool) -> float:
    """To the first digit of the room, which keeps it short."""
    if room < 1 / LARGEST_BOUND:
        return bound
    digits = -math.floor(math.log10(room))
    step = 10.0**-digits
    rounded = round(math.ceil(bound / step) * step, digits)
    return math.floor(rounded) if whole else rounded


def _missing_marks(unreadable: Records, name: str) -> dict[str, Any]:
    """Words that recur among the numbers, such as N/A. One that does not is a bad cell."""
    marks = [word for word, count in count_words(unreadable.words(name)).most_common(MOST_MARKS) if count > 1]
    marks = [word for word in marks if len(word) <= LONGEST_MARK]
    return {"missing": sorted(marks), "required": False} if marks else {}


def _values(counts: Counter[str]) -> dict[str, Any]:
    if len(counts) > MOST_VALUES or any(len(word) > LONGEST_LISTED_VALUE or holds_card(word) for word in counts):
        return {}
    new_chance = sum(count == 1 for count in counts.values()) / counts.total()
    closed = new_chance <= (NEW_VALUE_CHANCE_IN_SHORT_LIST if len(counts) <= SHORT_LIST else NEW_VALUE_CHANCE)
    closed &= counts.total() >= SMALL_SAMPLE / 2 or min(counts.values()) >= SETTLED_COUNT
    return {"values": sorted(counts), "warn": [] if closed else ["values"]}


def _pattern(counts: Counter[str]) -> dict[str, Any]:
    """The one shape that all the values have, such as [A-Z]+-[0-9]+. It fixes no lengths, since ids grow."""
    if counts.total() < FEWEST_FOR_PATTERN or max(map(len, counts)) > LONGEST_LISTED_VALUE:
        return {}
    parts = [part for part, _ in groupby(map(_character_class, next(iter(counts))))]
    pattern = "".join(f"{part}+" if part.startswith("[") else part for part in parts)
    if len(parts) > MOST_PATTERN_PARTS or not pattern.isascii() or not all(map(matcher(pattern), counts)):
        return {}
    return {"pattern": pattern}


def _character_class(character: str) -> str:
    return next((name for name, test in _CHARACTER_CLASSES if test(character)), re.escape(character))


def _length(counts: Counter[str]) -> dict[str, Any]:
    longest = LENGTH_ROOM * max(map(len, counts))
    return {"max_length": int(_round_up(longest, longest, whole=True))}
