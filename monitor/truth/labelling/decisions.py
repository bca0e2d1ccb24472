"""Deciding about records of the harvest's pool: a label, or a reason to set them aside."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from filters.wording import counted
from monitor.store import examples, kept
from monitor.store.examples import Decision, Example, Outcome
from monitor.store.kept import Novel
from monitor.store.scope import Scope
from monitor.truth.labelling.bench import Bench, Said

ORIGIN = "harvest"
SET_ASIDE: dict[str, Outcome] = {"ambiguous": "ambiguous", "out of scope": "out_of_scope"}


class Decided(NamedTuple):
    labelled: int
    set_aside: int
    unchanged: int  # they had been decided so before
    gone: int  # no longer in the pool
    version: int
    new_classes: list[str]


def decide(bench: Bench, scope: Scope, decisions: Mapping[int, Decision], new_classes: Sequence[str] = ()) -> Decided:
    """By the records' keys. A record that has been decided before is corrected."""
    earlier = examples.current(scope, "harvest", list(decisions))
    records: dict[int, Novel] = {**kept.novel_by_key(scope, list(decisions)), **earlier}
    version, added, said = examples.open_version(scope), [], []
    for key, decision in decisions.items():
        before = earlier.get(key)
        if key not in records or (before and (before.outcome, before.label) == (decision.outcome, decision.label)):
            continue
        added.append((records[key], key, decision))
        said += _taken_back([before] if before else [])
        said += [Said(records[key].id, decision.labeller, decision.label, ORIGIN)] * (decision.label is not None)
    examples.add(scope, "harvest", added)
    bench.tell_accuracy(scope, said)
    labels = [decision.label for _, _, decision in added if decision.label is not None]
    passed_over = len(records) - len(added), len(decisions) - len(records)
    return Decided(len(labels), len(added) - len(labels), *passed_over, version, sorted({*new_classes} & {*labels}))


def withdraw(bench: Bench, scope: Scope, keys: Sequence[int]) -> int:
    """Put records back in the pool, and return how many. Versions that are closed keep them."""
    earlier = list(examples.current(scope, "harvest", keys).values())
    examples.withdraw(scope, "harvest", keys)
    kept.restore_novel(scope, earlier)
    bench.tell_accuracy(scope, _taken_back(earlier))
    return len(earlier)


def told(decided: Decided) -> str:
    """What happened, in a few sentences."""
    labelled = counted(decided.labelled, "record")
    sentences = {
        f"{labelled} entered version {decided.version} of the ground truth.": decided.labelled,
        f"{counted(decided.set_aside, 'record')} set aside.": decided.set_aside,
        f"{counted(decided.unchanged, 'record')} had this answer already.": decided.unchanged,
        f"{counted(decided.gone, 'record')} could not be found in the pool.": decided.gone,
        f"New: {', '.join(decided.new_classes)}.": len(decided.new_classes),
    }
    return " ".join(sentence for sentence, count in sentences.items() if count) or "Nothing was changed."


def _taken_back(earlier: Sequence[Example]) -> list[Said]:
    return [Said(example.id, example.labeller, None, ORIGIN) for example in earlier if example.label is not None]
