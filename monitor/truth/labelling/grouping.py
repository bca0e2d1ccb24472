"""The pool in groups. Each grouping is stored, so that a group's number means the same until the next is made."""

from typing import Literal

import msgspec
import numpy as np

from filters.archive import pack, unpack
from filters.records import Records
from monitor.store import examples, kept
from monitor.store.kept import Novel
from monitor.store.scope import Scope
from monitor.truth.labelling.bench import Bench

RECENT_EXAMPLES = 5_000  # whose other spellings are kept out of the groups too

Viewer = Literal["command", "pages"]


class Group(msgspec.Struct, frozen=True):
    number: int  # its rank, from 1
    keys: list[int]  # the best examples first
    traffic: int
    novelty: float
    words: list[str]


class Grouping(msgspec.Struct, frozen=True):
    made_at: float
    pool: str  # differs once the pool or the baseline has changed
    groups: list[Group]
    candidates: list[int]  # every key, the most useful first

    @property
    def group_of(self) -> dict[int, Group]:
        return {key: group for group in self.groups for key in group.keys}


def regroup(bench: Bench, viewer: Viewer) -> tuple[Grouping, dict[int, Novel]]:
    """The new grouping, and its records by their keys. It takes seconds, and holds no lock meanwhile."""
    from monitor.truth.harvest import harvest

    texts = bench.model.settings.assumptions.of_type("text")
    with bench.reading() as scope:
        made_at, state, pool = scope.now, pool_state(bench, kept.novel_repeats(scope)), kept.most_novel(scope)
        decided = examples.latest(scope, RECENT_EXAMPLES) if texts else []
    if pool and decided:
        is_repeat = np.isin(input_keys(bench, bench.records(pool)), input_keys(bench, bench.records(decided)))
        pool = [record for record, repeated in zip(pool, is_repeat, strict=True) if not repeated]
    groups, candidates = [], []
    if pool:
        novelty, repeats = np.array([record.novelty for record in pool]), np.array([record.repeats for record in pool])
        found = harvest(bench.records(pool), novelty, repeats, bench.model.gate, len(pool))
        candidates = [pool[candidate.row].key for candidate in found.candidates]
        groups = [
            Group(group.cluster, [pool[row].key for row in group.rows], group.traffic, group.novelty, group.words)
            for group in found.groups
        ]
    grouping = Grouping(made_at, state, groups, candidates)
    with bench.store.writing(bench.model.name) as scope:
        kept.save_grouping(scope, viewer, pack(grouping))
    return grouping, {record.key: record for record in pool}


def last_grouping(scope: Scope, viewer: Viewer) -> Grouping | None:
    data = kept.grouping(scope, viewer)
    return unpack(data, Grouping) if data else None


def pool_state(bench: Bench, repeats: dict[int, int]) -> str:
    settings = bench.model.settings
    return f"{settings.baselines[settings.newest_version]} {sum(repeats)} {sum(repeats.values())}"


def input_keys(bench: Bench, records: Records) -> np.ndarray:
    """Equal for records that differ only in letter case, spacing and punctuation."""
    from monitor.truth.examples import Examples, Inputs

    assumptions = bench.model.settings.assumptions
    exact = assumptions.of_type("category", "image", "nested", "any")
    return Examples(records, Inputs(assumptions.of_type("text"), assumptions.numeric, exact)).keys
