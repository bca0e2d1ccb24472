"""Which label stands for a record, as answers are given, repeated, corrected, taken back and overruled."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from monitor.accuracy.scoring import Scorer
from monitor.accuracy.table import Table, stack, take

# How a record came by its label. An earlier role outranks a later one.
GIVEN, COMPLAINT, HARVEST, SKIPPED = range(4)
RULING = "ruling"
ROLES = {"given": GIVEN, RULING: GIVEN, "complaint": COMPLAINT, "harvest": HARVEST}

Ballot = dict[tuple[str, str], str | None]  # the last answer from each origin and labeller, the latest last


class Standing(NamedTuple):
    label: str | None
    role: int
    disputed: bool


def changes(old: pl.DataFrame, new: pl.DataFrame, scorer: Scorer) -> Table:
    """For each row of `new` that changes a standing, the old standing with `count` -1, if any, then the new with 1."""
    sequences, labels = new["sequence"].to_numpy(), new["label"].to_list()
    _, places, repeats = np.unique(sequences, return_inverse=True, return_counts=True)
    contested = (repeats[places] > 1) | np.isin(sequences, old["sequence"].to_numpy())
    roles = np.fromiter(map(ROLES.__getitem__, new["origin"].to_list()), np.int8, len(labels))
    roles[np.fromiter(map(scorer.is_blank, labels), bool, len(labels))] = SKIPPED
    sole = {
        "answer": np.arange(len(labels)),
        "count": np.ones(len(labels)),
        "text": np.array(labels, object),
        "role": roles,
        "disputed": np.zeros(len(labels), bool),
    }
    if not contested.any():
        return sole
    recounted = _recount(old, new.with_row_index("answer").filter(contested), scorer)
    columns = {name: np.array([row[place] for row in recounted], sole[name].dtype) for place, name in enumerate(sole)}
    found = stack(take(sole, ~contested), columns)
    return take(found, np.argsort(found["answer"], kind="stable"))


def _recount(old: pl.DataFrame, new: pl.DataFrame, scorer: Scorer) -> list[tuple[int, int, str | None, int, bool]]:
    ballots: dict[int, Ballot] = defaultdict(dict)
    found = []

    def cast(sequence: int, origin: str, labeller: str, label: str | None) -> None:
        ballots[sequence].pop((origin, labeller), None)
        ballots[sequence][origin, labeller] = None if scorer.is_blank(label) else label

    columns = ("sequence", "origin", "labeller", "label")
    for earlier in old.select(columns).iter_rows():
        cast(*earlier)
    for answer, sequence, *vote in new.select("answer", *columns).iter_rows():
        before = _standing(ballots[sequence], scorer)
        cast(sequence, *vote)
        after = _standing(ballots[sequence], scorer)
        if after != before:
            found += [(answer, count, *standing) for count, standing in ((-1, before), (1, after)) if standing]
    return found


def _standing(ballot: Ballot, scorer: Scorer) -> Standing | None:
    answers = [(origin, label) for (origin, _), label in ballot.items() if label is not None]
    if not answers:
        return Standing(None, SKIPPED, False) if ballot else None
    # A ruling settles the label, but does not turn a complaint into a sample.
    role = min((ROLES[origin] for origin, _ in answers if origin != RULING), default=GIVEN)
    if rulings := [label for origin, label in answers if origin == RULING]:
        return Standing(rulings[-1], role, False)
    votes = [label for origin, label in answers if ROLES[origin] == role]
    label, disputed = scorer.settle(votes) if len(votes) > 1 else (votes[0], False)
    return Standing(label, role, disputed)
