"""Joins what the rules and the filters found, as the settings say: refuse, warn or skip."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from filters.assumptions import Assumptions
from filters.privacy import mask_cards
from filters.table.filter import COMBINATION
from filters.verdicts import Finding, Verdicts

BROKEN_RULE_NOVELTY = 3.0  # added to the z-score, as a learned filter reads an impossible value as merely extreme


def conclude(
    assumptions: Assumptions, size: int, by_rules: list[Finding], learned: Sequence[Verdicts], custom: list[Finding]
) -> Verdicts:
    findings = list(_as_settled(assumptions, by_rules))
    broken = ~Verdicts(size, findings, np.zeros(0)).fit
    for finding in _as_settled(assumptions, (finding for verdicts in learned for finding in verdicts.findings)):
        if (
            finding.assumption == COMBINATION
        ):  # an impossible value goes with nothing, and its neighbours are not to blame
            finding = replace(finding, rows=finding.rows[~broken[finding.rows]])
        elif finding.field in assumptions.sensitive:
            finding = replace(finding, explain=lambda _: "a sensitive field breaks this assumption")
        findings.append(finding)
    novelty = np.max([verdicts.novelty for verdicts in learned], axis=0) if learned else np.zeros(size)
    return Verdicts(
        size,
        [_without_cards(finding) for finding in (*findings, *custom) if len(finding.rows)],
        novelty + BROKEN_RULE_NOVELTY * broken,
        [signal for verdicts in learned for signal in verdicts.signals],
    )


def _as_settled(assumptions: Assumptions, findings: Iterable[Finding]) -> Iterator[Finding]:
    """A field that the user has taken out of the settings is blamed for nothing."""
    for finding in findings:
        rules = assumptions.fields.get(finding.field or "")
        if rules is not None and finding.assumption not in rules.skip:
            yield replace(finding, refuses=False) if finding.assumption in rules.warn else finding


def _without_cards(finding: Finding) -> Finding:
    return replace(finding, explain=lambda row: mask_cards(finding.explain(row)))
