"""Does test data leak into training?"""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from filters.records import Records
from filters.wording import counted
from monitor.truth.duplicates import find_links, first_rows, link_equal
from monitor.truth.events import Answer, Event, Leak
from monitor.truth.examples import Examples

Kind = Literal["duplicate", "near_duplicate", "same_id"]


class HeldOut(NamedTuple):
    name: str
    records: Records


def check_leakage(training: Examples, tests: list[HeldOut], id_column: str | None, similarity: float) -> list[Event]:
    if not tests:
        return [Answer("leak_free", "unknown", "Name the test data with --test FILE, or audit a split's folder.")]
    found = [find_leaks(training, test, id_column, similarity) for test in tests]
    faults = [
        f"{test.name} has {len(leaks):,} of its {counted(len(test.records), 'example')} in training, or nearly so."
        for test, leaks in zip(tests, found, strict=True)
        if leaks
    ]
    passed = f"No example of {' or '.join(test.name for test in tests)} is in training, or nearly so."
    answer = Answer("leak_free", "problem" if faults else "ok", " ".join(faults) or passed)
    return [answer, *(leak for leaks in found for leak in leaks)]


def find_leaks(training: Examples, test: HeldOut, id_column: str | None, similarity: float) -> list[Leak]:
    both, edge = training.joined(test.records), len(training)
    links, copied = find_links(both, similarity), first_rows(both.keys)
    nearest = np.arange(len(both))
    np.minimum.at(nearest, links[:, 1], links[:, 0])
    sources: dict[Kind, list[int]] = {"duplicate": copied.tolist(), "near_duplicate": nearest[copied].tolist()}
    if id_column and id_column in test.records.columns:
        ids = pl.concat(records.words(id_column).series() for records in (training.records, test.records))
        first, later = link_equal(ids).T
        # Where nearly all ids recur, each file was numbered on its own.
        if np.count_nonzero((first < edge) & (later >= edge)) < min(edge, len(test.records)) / 2:
            same_id = np.arange(len(both))
            same_id[later] = first
            sources["same_id"] = same_id.tolist()
    shown, leaks = Examples(test.records, training.inputs).shown, []
    for row in range(edge, len(both)):
        if kind := next((kind for kind, source in sources.items() if source[row] < edge), None):
            leaks.append(Leak(test.name, row - edge, shown(row - edge), kind, sources[kind][row]))
    return leaks
