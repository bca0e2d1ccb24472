"""Refuses examples whose numbers cannot be read, before anything is learned from the few that can."""

from collections.abc import Mapping

import numpy as np

from filters.assumptions import FieldRules
from filters.errors import InputError
from filters.privacy import quote
from filters.records import Records
from filters.rules.checks import FieldCheck
from filters.values import as_word

MOST_UNREADABLE = 0.5  # of a field's values. Fewer are bad cells, as live records have too.


def require_numbers(records: Records, fields: Mapping[str, FieldRules], source: object) -> None:
    for name, rules in fields.items():
        if not rules.is_number or "type" in rules.skip or not records.numbers(name).unreadable.any():
            continue
        values, unreadable = FieldCheck(name, rules).numbers(records)
        rows = np.flatnonzero(unreadable)
        present = len(rows) + np.count_nonzero(~np.isnan(values))
        if len(rows) > MOST_UNREADABLE * present:
            shown = quote(as_word(records.column(name)[int(rows[0])]), rules.sensitive)
            raise InputError(
                f"{source}, column '{name}': {len(rows):,} of {present:,} values are not numbers, such as {shown} in "
                f"record {rows[0] + 1}. Save plain numbers, with no unit or currency, and leave missing ones empty."
            )
