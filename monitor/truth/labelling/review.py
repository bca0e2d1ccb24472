"""Which label stands for each sampled record. One that stands is ground truth."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from filters.errors import InputError
from monitor.formats.labels import SAMPLED_ORIGINS
from monitor.pipeline.model import fingerprints
from monitor.store import examples, sample_labels, tasks
from monitor.store.examples import Decision
from monitor.store.sample_labels import Answered, Standing, Vote
from monitor.store.scope import Scope
from monitor.truth.labelling.answers import Answers
from monitor.truth.labelling.bench import Bench

AT_ONCE = 500
CONFIRMING = ("agreement", "ruling")


def review_some(bench: Bench) -> bool:
    """Take up labels that came by a topic, a route or a file. Returns whether more may be waiting."""
    with bench.reading() as scope:
        if not sample_labels.standing_as(scope, "unreviewed", 1):
            return False
    with bench.writing() as scope:
        waiting = sample_labels.standing_as(scope, "unreviewed", AT_ONCE, locked=True)
        review(bench, scope, waiting)
    return len(waiting) == AT_ONCE


def review_all(bench: Bench) -> None:
    while review_some(bench):
        pass


def review(bench: Bench, scope: Scope, records: Sequence[Answered]) -> None:
    answers, keys = bench.answers(scope), [record.key for record in records]
    votes, earlier = votes_for(scope, answers, records), examples.current(scope, "sample", keys)
    decisions = {key: decision for key in keys if (decision := _decision(votes[key], answers))}
    standings: defaultdict[Standing, list[int]] = defaultdict(list)
    for record in records:
        decision = decisions.get(record.key)
        if decision and decision.label is not None and decision.method in CONFIRMING:
            standings["confirmed"].append(record.key)
            tasks.put_known(scope, record.key, record.content, decision.label)
        else:
            standings["labelled" if decision else "disputed" if votes[record.key] else "unlabelled"].append(record.key)
            if record.key in earlier and earlier[record.key].method in CONFIRMING:
                tasks.forget_known(scope, record.key)
    for standing, its_keys in standings.items():
        sample_labels.set_standing(scope, its_keys, standing)

    examples.withdraw(scope, "sample", [key for key in earlier if key not in decisions])
    changed = [
        record
        for record in records
        if record.key in decisions and not (record.key in earlier and earlier[record.key].is_as(decisions[record.key]))
    ]
    prints = fingerprints(bench.records(changed), bench.model.settings.assumptions).view(np.int64).tolist()
    examples.add(scope, "sample", list(zip(changed, prints, [decisions[one.key] for one in changed], strict=True)))
    _mark_agreement(scope, answers, keys, decisions)


def votes_for(scope: Scope, answers: Answers, records: Sequence[Answered]) -> dict[int, list[Vote]]:
    """Each person's last word on each record, by the record's key. The page's own count before the judge has them."""
    keys = {record.sequence: record.key for record in records if record.sequence}
    cast: dict[int, list[Vote]] = {record.key: [] for record in records}
    for sequence, vote in sample_labels.joined_votes(scope, list(keys)):
        cast[keys[sequence]].append(vote)
    for task in tasks.about(scope, tasks.SAMPLED, list(cast)):
        if task.answered_at is not None:
            origin = "ruling" if task.purpose == "ruling" else "given"
            cast[task.key].append(Vote(task.holder, task.label, origin, task.answered_at))
    return {key: _last_words(votes, answers) for key, votes in cast.items()}


def _last_words(votes: list[Vote], answers: Answers) -> list[Vote]:
    in_order = sorted((vote for vote in votes if vote.origin in SAMPLED_ORIGINS), key=attrgetter("at"))
    usable = []
    for vote in sorted({(vote.origin, vote.labeller): vote for vote in in_order}.values(), key=attrgetter("at")):
        try:
            if vote.label is not None:
                usable.append(Vote(vote.labeller, answers.spelt(vote.label), vote.origin, vote.at))
        except InputError:  # from a topic, where nobody could be told
            continue
    return usable


def _decision(votes: list[Vote], answers: Answers) -> Decision | None:
    """The last ruling, or else what more than half of the people say."""
    if rulings := [vote for vote in votes if vote.origin == "ruling"]:
        return Decision("labelled", rulings[-1].label, rulings[-1].labeller, "ruling")
    for vote in votes:
        allies = [other for other in votes if answers.agree(vote.label or "", other.label or "")]
        if 2 * len(allies) > len(votes):
            names = ", ".join(sorted(filter(None, (ally.labeller for ally in allies))))
            return Decision("labelled", vote.label, names, "agreement" if len(allies) > 1 else "person")
    return None


def _mark_agreement(scope: Scope, answers: Answers, keys: list[int], decisions: dict[int, Decision]) -> None:
    """A person is only measured against a label that somebody else stands behind."""
    for task in tasks.about(scope, ("first", "second"), keys):
        decision, agreed = decisions.get(task.key), None
        if decision and decision.method in CONFIRMING and task.label is not None:
            agreed = answers.agree(task.label, decision.label or "")
        tasks.change(scope, task.number, agreed=agreed)
