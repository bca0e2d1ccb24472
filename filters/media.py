"""What the text and image filters share."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from filters.arrays import Floats
from filters.verdicts import Finding

SMALL_SAMPLE_ROOM = 20  # standard deviations, divided by the sample's size: a small sample does not show its tail


def novelty_limit(held_out: Floats, refused_share: float) -> Floats:
    """For each column of standard scores, the value that about this share of fresh ones will exceed."""
    limit: Floats = np.quantile(held_out, 1 - refused_share, axis=0, method="higher")
    return limit + SMALL_SAMPLE_ROOM / len(held_out)


def findings_of(field: str, broken: Mapping[int, Mapping[str, str]]) -> list[Finding]:
    """From each row's messages by assumption, in words that follow the field's name."""
    messages: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for row, by_assumption in broken.items():
        for assumption, message in by_assumption.items():
            messages[assumption][row] = f"{field} {message}"
    return [
        Finding(assumption, field, np.array(list(by_row)), by_row.__getitem__)
        for assumption, by_row in sorted(messages.items())
    ]
