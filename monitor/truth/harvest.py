"""From the most novel records to a short list that is worth labelling."""

import math

import msgspec
import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from filters.arrays import Floats, Integers
from filters.assumptions import Assumptions
from filters.gate import Gate
from filters.records import Records
from filters.text.words import telling_words
from monitor.truth.terms import terms_of

GROUP_SIZE = 8  # on average; small, since two new topics in one group would hide one of them
FEWEST_GROUPS = 3
WANING = 1.5  # a group's n-th candidate is worth its score divided by n to this power
PULL_OF_NOVELTY = 0.25  # how far a group's examples lean from the typical toward the novel
TINY = 1e-9


class Group(msgspec.Struct):
    cluster: int  # its rank, from 1
    rows: list[int]  # in the pool, the best examples first
    traffic: int  # records, repeats included
    novelty: float
    words: list[str]


class Candidate(msgspec.Struct):
    row: int
    cluster: int


class Harvest(msgspec.Struct):
    groups: list[Group]
    candidates: list[Candidate]  # the most useful first


def harvest(pool: Records, novelty: Floats, repeats: Integers, gate: Gate, limit: int) -> Harvest:
    """`repeats` says how often each record came. Time and memory grow with the square of the pool's size."""
    rows, traffic = _distinct(pool, np.flatnonzero(~gate.known(pool)), repeats, gate.assumptions)
    if not len(rows):
        return Harvest([], [])
    records, novelty = pool.take(rows), novelty[rows]
    # Ranks and roots, so that neither one absurd record nor one that a script repeats outweighs a new topic.
    worth = np.searchsorted(np.sort(novelty), novelty, side="right") / len(rows) * np.sqrt(traffic)
    ranked = _rank_groups(gate.embed(records).astype(float), worth)

    terms = terms_of(records, gate)
    words = telling_words([[terms[member] for member in members] for _, members in ranked])
    groups, offers = [], []
    for cluster, ((score, members), telling) in enumerate(zip(ranked, words, strict=True), start=1):
        group = Group(
            cluster, rows[members].tolist(), int(traffic[members].sum()), float(novelty[members].mean()), telling
        )
        groups.append(group)
        offers += [(-score / turn**WANING, cluster, row) for turn, row in enumerate(group.rows, start=1)]
    return Harvest(groups, [Candidate(row, cluster) for _, cluster, row in sorted(offers)[:limit]])


def _distinct(pool: Records, rows: Integers, repeats: Integers, assumptions: Assumptions) -> tuple[Integers, Integers]:
    """The first of each set of repeats, and how often the set came. Texts may differ in case, spaces and stops."""
    parts = [list(map(_bare, pool.texts(name))) for name in assumptions.of_type("text")]
    parts += [
        pool.texts(name) for name in assumptions.of_type("number", "integer", "category", "image", "nested", "any")
    ]
    firsts: dict[tuple[object, ...], int] = {}
    traffic = np.zeros(len(pool), int)
    for row in rows.tolist():
        traffic[firsts.setdefault(tuple(part[row] for part in parts) or (row,), row)] += repeats[row]
    kept = np.array(list(firsts.values()), int)
    return kept, traffic[kept]


def _bare(text: str | None) -> str | None:
    return text and " ".join(word.strip(".,;:!?") for word in text.casefold().split()).strip()


def _rank_groups(points: Floats, worth: Floats) -> list[tuple[float, Integers]]:
    """Each group's score and members. A tight group is likelier to be one new topic than a loose one of equal worth."""
    count = max(math.ceil(len(points) / GROUP_SIZE), FEWEST_GROUPS)
    clusters = fcluster(ward(points), count, "maxclust") if len(points) > 1 else np.ones(1, int)
    groups = [np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters)]
    offsets = np.zeros(len(points))
    for members in groups:
        centre = np.average(points[members], axis=0, weights=worth[members])
        offsets[members] = np.linalg.norm(points[members] - centre, axis=1)
    # As if each group had one more ordinary pair of members, or a lone record would be the tightest group of all.
    ordinary = 2 * np.mean(offsets**2) + TINY
    scores = [worth[members].sum() * len(members) / (np.sum(offsets[members] ** 2) + ordinary) for members in groups]
    remoteness = (offsets + TINY) / worth**PULL_OF_NOVELTY
    ranked = [
        (float(score), members[np.argsort(remoteness[members], stable=True)])
        for score, members in zip(scores, groups, strict=True)
    ]
    return sorted(ranked, key=lambda group: -group[0])
