"""Is it consistent? The same input labelled differently, agreement, and labels that are likely wrong or planted."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.stats import binom

from filters.arrays import Integers, Mask
from filters.privacy import mask_cards
from filters.wording import counted, listed
from monitor.truth.audit.agreement import agreement
from monitor.truth.audit.suspects import Doubts, SecondOpinion
from monitor.truth.duplicates import Pairs, connect, first_rows
from monitor.truth.events import Answer, Conflict, Event, Note, Poison, Suspect
from monitor.truth.examples import Examples
from monitor.truth.labelled import Labels

RELIABLE_ALPHA = 0.8
CHANCE_OF_FALSE_CHARGE = 0.001
TIMES_THE_USUAL = 3  # how much more often than the rest a source must be contradicted
FEWEST_SWAPPED = 8


def check_consistency(
    examples: Examples, labels: Labels, links: Pairs, ids: pl.Series | None, labellers: pl.Series | None
) -> list[Event]:
    groups = connect(len(examples), links)
    conflicts = list(_conflicts(examples, labels, links))
    events: list[Event] = [*conflicts]
    faults, passed = [], []
    for exact, what in ((True, "input"), (False, "near-duplicate pair")):
        if count := sum(conflict.exact == exact for conflict in conflicts):
            faults.append(f"{counted(count, what)} labelled in more than one way.")
    passed.append("No input is labelled in two ways.")

    suspect, poisons = np.zeros(len(examples), bool), []
    if SecondOpinion.is_possible(examples, labels, groups):
        opinion = SecondOpinion(examples, labels, groups)
        doubts = opinion.doubts()
        suspect = doubts.strengths >= 1
        events += _suspects(examples, labels, doubts, ids)
        for trigger in opinion.triggers():
            words, name = mask_cards(listed([f"'{word}'" for word in trigger.words])), labels.names[trigger.code]
            message = f"{len(trigger.rows):,} texts with {words} are labelled {name}, against the rest of their words."
            poisons.append(Poison("trigger", trigger.rows.tolist(), message))
        poisons += _swaps(labels, doubts, suspect)
        passed.append("No label looks wrong.")
    else:
        events.append(Note("Wrong labels were not looked for: that needs dozens of examples, in classes or numbers."))

    if labellers is not None:
        numeric = labels.task == "regression"
        columns = {"input": examples.keys, "labeller": labellers, "label": labels.numbers if numeric else labels.codes}
        answers = pl.DataFrame({**columns, "suspect": suspect}).filter(labels.known).drop_nulls("labeller")
        overall, people = agreement(answers, numeric=numeric)
        events += [overall, *people]
        poisons += _careless(labellers, labels.known, suspect)
        if overall.alpha is not None and overall.alpha < RELIABLE_ALPHA:
            faults.append(f"Labellers agree too little: alpha is {overall.alpha:.2f}, below {RELIABLE_ALPHA}.")
    if suspect.any():
        faults.append(f"{counted(int(suspect.sum()), 'label')} ({suspect[labels.known].mean():.1%}) may be wrong.")
    if poisons:
        faults.append(f"{counted(len(poisons), 'pattern')} may be poisoning or a systematic mistake.")
    if labels.respelt:
        spellings = listed([f"{rare!r} for {usual!r}" for rare, usual in labels.respelt.items()])
        faults.append(f"Classes have several spellings: {spellings}.")
    return [Answer("consistent", "problem" if faults else "ok", " ".join(faults or passed)), *events, *poisons]


def _conflicts(examples: Examples, labels: Labels, links: Pairs) -> Iterator[Conflict]:
    def conflict(rows: list[int], exact: bool) -> Conflict:
        shown = " | ".join(map(examples.shown, rows[:1] if exact else rows))
        return Conflict(
            shown, rows, dict(Counter(labels.names[code] for code in labels.codes[rows]).most_common()), exact
        )

    table = pl.DataFrame({"input": first_rows(examples.keys), "label": labels.codes}).with_row_index("row")
    torn = table.filter(labels.known).filter(pl.col("label").n_unique().over("input") > 1)
    copies = torn.group_by("input").agg("row").sort(-pl.col("row").list.len().cast(int), "input")
    yield from (conflict(rows, exact=True) for rows in copies["row"].to_list())
    if labels.task != "regression":  # near inputs may well have slightly different numbers
        one, other = links.T
        differ = (examples.keys[one] != examples.keys[other]) & (labels.codes[one] != labels.codes[other])
        pairs = np.unique(links[differ & labels.known[one] & labels.known[other]], axis=0)
        yield from (conflict(rows, exact=False) for rows in pairs.tolist())


def _suspects(examples: Examples, labels: Labels, doubts: Doubts, ids: pl.Series | None) -> Iterator[Suspect]:
    for row in np.argsort(-doubts.strengths, kind="stable")[: np.count_nonzero(doubts.strengths >= 1)].tolist():
        value = doubts.suggested[row]
        yield Suspect(
            row=row,
            id=None if ids is None else ids[row],
            input=examples.shown(row),
            label=labels.names[labels.codes[row]],
            suggested=f"{value:.4g}" if labels.task == "regression" else labels.names[int(value)],
            strength=round(float(doubts.strengths[row]), 3),
        )


def _stands_out(hits: int, trials: int, other_hits: int, other_trials: int, tests: int) -> bool:
    usual = min(TIMES_THE_USUAL * (other_hits + 1) / (other_trials + 1), 1)
    return bool(binom.sf(hits - 1, trials, usual) < CHANCE_OF_FALSE_CHARGE / tests)


def _careless(labellers: pl.Series, known: Mask, suspect: Mask) -> Iterator[Poison]:
    table = pl.DataFrame({"name": labellers, "suspect": suspect}).with_row_index("row").filter(known)
    people = table.drop_nulls().group_by("name").agg(pl.len(), pl.col("row").filter("suspect")).sort("name")
    for name, given, rows in people.filter(pl.col("row").list.len() > 0).rows():
        others = int(suspect.sum()) - len(rows), table.height - given
        if _stands_out(len(rows), given, *others, people.height):
            shares = (
                f"{len(rows) / given:.0%} of {name}'s labels may be wrong, and {others[0] / others[1]:.1%} of others'."
            )
            yield Poison("labeller", rows, shares)


def _swaps(labels: Labels, doubts: Doubts, suspect: Mask) -> Iterator[Poison]:
    """Many examples of one class under one other label. With two classes, every mistake is of that kind."""
    sizes: Integers = np.bincount(labels.codes[labels.known])
    if labels.task != "classification" or len(sizes) <= 2:
        return
    table = pl.DataFrame({"given": labels.codes, "suggested": doubts.suggested.astype(int)}).with_row_index("row")
    cells = table.filter(suspect).group_by("given", "suggested").agg("row").sort("given", "suggested")
    for given, suggested, rows in cells.filter(pl.col("row").list.len() >= FEWEST_SWAPPED).rows():
        trials = int(sizes[suggested]) + len(rows)
        if _stands_out(
            len(rows), trials, int(suspect.sum()) - len(rows), int(sizes.sum() - sizes[suggested]), len(sizes)
        ):
            message = (
                f"{len(rows):,} examples that look like {labels.names[suggested]} are labelled {labels.names[given]}."
            )
            yield Poison("swap", rows, message)
