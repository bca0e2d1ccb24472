"""Applies the rules in the settings to a batch."""

import math
import operator
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from filters.arrays import Integers, Mask
from filters.assumptions import ORDERED_TYPES, Assumptions, Comparison, FieldRules, matcher
from filters.columns import Numbers
from filters.privacy import quote
from filters.records import Records
from filters.values import as_instant, as_word, composed
from filters.verdicts import Finding
from filters.wording import counted

LONGEST_VALUE = 100_000  # characters, where a field states no max_length. Text and image filters have their own limits.
VALUES_LISTED = 8
ACCENT_FORMS = "how Unicode writes its accents, composed (NFC) or decomposed (NFD)"
LOCAL_DATE = re.compile(
    r"(\d\d?[/.-](\d\d?|[A-Za-z]{3})[/.-]\d{2,4}|\d{4}[/.]\d\d?[/.]\d\d?|\d{4}-\d\d)([ T]\d\d?:\d\d.{0,20})?"
)
RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}

Fault = tuple[str, str]  # a rule, and what it says of a value


def is_date(word: str) -> bool:
    try:
        return bool(datetime.fromisoformat(word))
    except ValueError:
        return bool(LOCAL_DATE.fullmatch(word)) or as_instant(word) is not None


class Rules:
    def __init__(self, assumptions: Assumptions) -> None:
        self._fields = {name: FieldCheck(name, rules) for name, rules in assumptions.fields.items()}
        self._comparisons = [comparison for comparison in assumptions.comparisons if comparison.action != "off"]

    def findings(self, records: Records) -> list[Finding]:
        found = [finding for check in self._fields.values() for finding in check.findings(records)]
        found += [self._compare(comparison, records) for comparison in self._comparisons]
        return [finding for finding in found if len(finding.rows)]

    def _compare(self, comparison: Comparison, records: Records) -> Finding:
        left, right = self._fields[comparison.left], self._fields[comparison.right]
        ordered = left.rules.type in ORDERED_TYPES and right.rules.type in ORDERED_TYPES
        (first, has_first), (second, has_second) = (side.comparable(records, ordered) for side in (left, right))
        broken = has_first & has_second & ~RELATIONS[comparison.relation](first, second)

        def explain(row: int) -> str:
            rule = f"{left.name} {comparison.relation} {right.name}"
            return f"{rule} does not hold of {left.show(records, row)} and {right.show(records, row)}"

        return Finding("comparison", left.name, np.flatnonzero(broken), explain, comparison.action == "refuse")


class FieldCheck:
    """One field's rules. Numbers are tested as arrays, and words once for each distinct value."""

    def __init__(self, name: str, rules: FieldRules) -> None:
        self.name, self.rules = name, rules
        self._low = -math.inf if rules.min is None else rules.min
        self._high = math.inf if rules.max is None else rules.max
        self._allowed = None if rules.values is None else frozenset(rules.values)
        self._look_alikes = frozenset(map(composed, rules.values or ()))
        self._matches = None if rules.pattern is None else matcher(rules.pattern)
        usual_limit = (
            math.inf if rules.type == "image" or (rules.type == "text" and not rules.sensitive) else LONGEST_VALUE
        )
        self._longest = usual_limit if rules.max_length is None else rules.max_length
        self._is_number, self._reads_words = rules.is_number, rules.reads_words
        self._sound = {word for word in rules.values or () if not any(self._word_faults(word))}

    def findings(self, records: Records) -> Iterator[Finding]:
        if self._is_number:
            for fault, broken in self._number_faults(records):
                yield self._finding(records, fault, np.flatnonzero(broken))
        if self._reads_words:
            words = records.words(self.name)
            faulty: dict[Fault, list[int]] = {}
            for code, word in enumerate(words.distinct):
                for fault in () if word in self._sound else self._word_faults(word):
                    faulty.setdefault(fault, []).append(code)
            for fault, codes in faulty.items():
                marked = np.zeros(len(words.distinct), bool)
                marked[codes] = True
                yield self._finding(records, fault, np.flatnonzero(marked[words.codes]))

    def show(self, records: Records, row: int) -> str:
        return quote(as_word(records.column(self.name)[row]), self.rules.sensitive)

    def comparable(self, records: Records, ordered: bool) -> tuple[NDArray[Any], Mask]:
        """The values, and which of them are present."""
        if ordered:
            values = (records.instants if self.rules.type == "date" else records.numbers)(self.name).values
            return values, ~np.isnan(values)
        words = records.words(self.name)
        return words.each(str, object), ~words.each(self._is_missing, bool)

    def numbers(self, records: Records) -> Numbers:
        """A value that the rules list as missing is neither a number nor unreadable."""
        numbers = records.numbers(self.name)
        if not self.rules.missing:
            return numbers
        marked = records.words(self.name).each(self._is_missing, bool)
        return Numbers(np.where(marked, np.nan, numbers.values), numbers.unreadable & ~marked)

    def _finding(self, records: Records, fault: Fault, rows: Integers) -> Finding:
        rule, complaint = fault
        if rule == "required":
            return Finding(rule, self.name, rows, lambda _: f"{self.name} is missing")
        return Finding(rule, self.name, rows, lambda row: f"{self.name}: {self.show(records, row)} {complaint}")

    def _is_missing(self, word: str | None) -> bool:
        return not word or word.isspace() or word in self.rules.missing

    def _number_faults(self, records: Records) -> Iterator[tuple[Fault, Mask]]:
        values, unreadable = self.numbers(records)
        faults = [
            (("type", "is not a number"), unreadable),
            (("range", f"is below the minimum, {self._low}"), values < self._low),
            (("range", f"is above the maximum, {self._high}"), values > self._high),
        ]
        if self.rules.required:
            faults.append((("required", ""), np.isnan(values) & ~unreadable))
        if self.rules.type == "integer":
            faults.append((("type", "is not a whole number"), np.floor(values) < values))
        return ((fault, broken) for fault, broken in faults if np.count_nonzero(broken))

    def _word_faults(self, word: str | None) -> Iterator[Fault]:
        rules = self.rules
        if word is None or self._is_missing(word):
            if rules.required and not self._is_number:
                yield "required", ""
            return
        if len(word) > self._longest:
            yield "length", f"is longer than {counted(self._longest, 'character')}"
        if len(word) < (rules.min_length or 0):
            yield "length", f"is shorter than {counted(rules.min_length or 0, 'character')}"
        if rules.type == "date" and not is_date(word):
            yield "type", "is not a date"
        if self._allowed is not None and word not in self._allowed:
            listed = rules.values if rules.values and len(rules.values) <= VALUES_LISTED and not rules.sensitive else []
            allowed = ", ".join(listed) or f"the {counted(len(self._allowed), 'allowed value')}"
            cause = f": it differs from one only in {ACCENT_FORMS}" * (composed(word) in self._look_alikes)
            yield "values", f"is not one of {allowed}{cause}"
        if self._matches is not None and (len(word) > LONGEST_VALUE or not self._matches(word)):
            yield "pattern", f"does not match {rules.pattern}"
