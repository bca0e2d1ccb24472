"""What `init` tells the user about the rules and the table filter."""

import math
from collections.abc import Iterator

from filters.assumptions import FieldRules
from filters.records import Records
from filters.rules.inference import holds_quantities
from filters.rules.learning import ROUNDING_ROOM, SMALL_SAMPLE
from filters.table.learning import FEWEST_ROWS, LearnedTable
from filters.wording import counted

NAMES_LISTED = 8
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
    for remark, names in remarks.items():
        if names:
            rest = f" and {len(names) - NAMES_LISTED} more" * (len(names) > NAMES_LISTED)
            yield f"{remark}: {', '.join(names[:NAMES_LISTED])}{rest}."
    if fields and len(sample) < SMALL_SAMPLE:
        yield f"Rules from only {len(sample)} records are rough guesses. Read them before you rely on them."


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
