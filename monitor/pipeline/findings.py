"""What the pipeline adds to the gate's verdicts: about the message itself, and about the columns that have a role."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from filters.arrays import Integers, Mask
from filters.records import Records
from filters.verdicts import Finding, Reason, Verdicts
from monitor.config import ModelSettings

READABLE = "readable"


def mistyped_roles(records: Records, settings: ModelSettings) -> Iterator[Finding]:
    def finding(column: str, broken: Mask, expected: str) -> Finding:
        return Finding("type", column, np.flatnonzero(broken), lambda _: f"{column} is not {expected}")

    roles = settings.columns
    if roles.time and roles.time in records.columns:
        unreadable = records.instants(roles.time).unreadable
        yield finding(roles.time, unreadable, "a time in ISO 8601, or in epoch seconds or milliseconds")
    for column in (roles.confidence, roles.score):
        if column and column in records.columns:
            values, unreadable = records.numbers(column)
            yield finding(column, unreadable | (values < 0) | (values > 1), "a chance from 0 to 1")
    if settings.task == "regression" and roles.prediction and roles.prediction in records.columns:
        values, unreadable = records.numbers(roles.prediction)
        yield finding(roles.prediction, unreadable | np.isinf(values), "a finite number")


def overruled(
    findings: list[Finding], reasons: Mapping[int, list[Reason]], void: Callable[[Finding], bool]
) -> list[Finding]:
    """Give some rows these reasons, in place of the findings that are `void` for them."""
    if not reasons:
        return findings
    kept = [
        replace(each, rows=each.rows[~np.isin(each.rows, list(reasons))]) if void(each) else each for each in findings
    ]
    messages: dict[tuple[str, str | None], dict[int, str]] = {}
    for row, its_reasons in sorted(reasons.items()):
        for reason in its_reasons:
            messages.setdefault((reason.assumption, reason.field), {})[row] = reason.message
    return kept + [Finding(*cause, np.array(list(by_row)), by_row.__getitem__) for cause, by_row in messages.items()]


def sparing_predictions(verdicts: Verdicts, records: Records, settings: ModelSettings) -> Verdicts:
    """An event that brings a prediction alone is not blamed for the inputs that come in another."""

    def has_any_of(names: Iterable[str | None]) -> Mask:
        present = np.zeros(len(records), bool)
        for name in filter(None, names):
            present |= records.words(name).each(lambda word: word is not None, bool)
        return present

    roles, inputs = settings.columns, settings.assumptions.fields
    alone = np.flatnonzero(has_any_of([roles.prediction, roles.confidence, roles.score]) & ~has_any_of(inputs))
    findings = overruled(verdicts.findings, {row: [] for row in alone.tolist()}, lambda each: each.field in inputs)
    return replace(verdicts, findings=[finding for finding in findings if len(finding.rows)])


def merged(parts: list[tuple[Integers, Verdicts]], size: int) -> Verdicts:
    """One batch's verdicts, from those of the given rows of it."""
    if len(parts) == 1:
        return parts[0][1]

    def placed(finding: Finding, rows: Integers) -> Finding:
        return replace(
            finding, rows=rows[finding.rows], explain=lambda row: finding.explain(int(rows.searchsorted(row)))
        )

    novelty = np.zeros(size)
    for rows, verdicts in parts:
        novelty[rows] = verdicts.novelty
    return Verdicts(size, [placed(finding, rows) for rows, verdicts in parts for finding in verdicts.findings], novelty)
