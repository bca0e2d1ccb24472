"""What `init` tells the user about the rules and the table filter."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from filters.assumptions import Assumptions, FieldRules
from filters.records import Records
from filters.rules.checks import ACCENT_FORMS
from filters.rules.inference import count_words, holds_quantities
from filters.rules.learning import ROUNDING_ROOM, SMALL_SAMPLE
from filters.table.learning import FEWEST_ROWS, LearnedTable
from filters.values import composed
from filters.wording import counted, listed

FIELDS_PRAISED = 3


def rule_notes(fields: dict[str, FieldRules], sample: Records) -> Iterator[str]:
    remarks = {
        "Wholly missing from the reference, so not monitored": [
            name for name, rules in fields.items() if rules.type == "any"
        ],
        "Dates, counters or ids, which get no range and are not watched for drift (if one is not, change its type)": [
            name
            for name, rules in fields.items()
            if rules.type in ("date", "counter", "identifier") and not rules.sensitive
        ],
        "Lists or objects, which are checked only for presence and size": [
            name for name, rules in fields.items() if rules.type == "nested"
        ],
        "Marked sensitive, so that their values are neither learned nor stored": [
            name for name, rules in fields.items() if rules.sensitive
        ],
        "Constant in the reference, so any other value is refused": [
            name for name, rules in fields.items() if _is_constant(rules)
        ],
        "Likely to show new values, which will only warn": [
            name for name, rules in fields.items() if "values" in rules.warn
        ],
        "Numbers with a unit or a currency sign, which are read as words (send plain numbers to get a range)": [
            name
            for name, rules in fields.items()
            if rules.type in ("category", "identifier") and holds_quantities(sample, name)
        ],
    }
    yield from _with_names(remarks)
    if fields and len(sample) < SMALL_SAMPLE:
        yield f"Rules from only {len(sample)} records are rough guesses. Read them before you rely on them."


def value_notes(assumptions: Assumptions, reference: Records) -> Iterator[str]:
    """On values that are easily overlooked, in old fields as in new ones."""
    unbounded = [name for name in assumptions.numeric if _allows_infinity(assumptions.fields[name], reference, name)]
    remarks = {
        "Infinite somewhere in the reference, so with no bound on that side (write one to refuse infinity)": unbounded
    }
    yield from _with_names(remarks)
    yield from accent_notes({name: count_words(reference.words(name)) for name in assumptions.categorical})


def accent_notes(values: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """The model may well take the two forms for two values, so they are not made one."""
    spellings = {name: set(words) for name, words in values.items()}
    mixed = [name for name, words in spellings.items() if len(set(map(composed, words))) < len(words)]
    return _with_names({f"A value counts as two, which look alike and differ in {ACCENT_FORMS}": mixed})


def _with_names(remarks: dict[str, list[str]]) -> Iterator[str]:
    for remark, names in remarks.items():
        if names:
            yield f"{remark}: {listed(names)}."


def _allows_infinity(rules: FieldRules, reference: Records, name: str) -> bool:
    open_ends = [end for end, bound in ((-math.inf, rules.min), (math.inf, rules.max)) if bound is None]
    return bool(np.isin(reference.numbers(name).values, open_ends).any())


def _is_constant(rules: FieldRules) -> bool:
    if rules.min is None or rules.max is None:
        return len(rules.values or ()) == 1
    return math.isclose(rules.min, rules.max, rel_tol=10 * ROUNDING_ROOM)


def table_note(table: LearnedTable, rows: int, share: float) -> str:
    if rows < FEWEST_ROWS:
        return f"Learning which values go together takes {FEWEST_ROWS} records, so the fields are checked one by one."
    if not table.caught:
        return "No field says much about another, so the fields are checked one by one."
    if share * (rows + 1) < 1:
        return f"Refusing odd combinations takes {math.ceil(1 / share):,} records. Here they only raise the novelty."
    best = sorted(table.caught.items(), key=lambda pair: -pair[1])[:FIELDS_PRAISED]
    shares = ", ".join(f"{share:.0%} for {name}" for name, share in best)
    checked = counted(sum(len(group.judged) for group in table.model.groups), "field is", "fields are")
    return f"{checked} checked against the others. Of values swapped in from another record, that catches {shares}."
