"""What is kept of every record, so that a label can find it months later.

Rows are stored in compressed pages, in order of their `sequence`. An index maps the hash of an id to its sequence.
Each new page has an index page of its own. A million such entries are then sorted once into pages by the hash's
first bits, so that one look-up reads one small page for each million records.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sql

from filters.arrays import Integers
from monitor.ids import NO_HASH, Hashes
from monitor.store import frames
from monitor.store.schema import ledger, ledger_index
from monitor.store.scope import Scope

FULL_PAGE = 4_096  # a page with fewer records is filled up first
LARGEST_PAGE = 16_384
RUN = 1_000_000
PREFIX_BITS = 10
UNSORTED = -1  # the prefix of an index page that belongs to one page of rows


def append(scope: Scope, served: pl.DataFrame, hashes: Hashes) -> None:
    """Add records whose `sequence` follows the last one stored."""
    served, hashes = _with_open_page(scope, served, hashes)
    size = math.ceil(served.height / math.ceil(served.height / LARGEST_PAGE))  # a small last page would be reopened
    for start in range(0, served.height, size):
        page = served.slice(start, size)
        place = {"first_sequence": page["sequence"][0], "records": page.height, "stored_at": scope.now}
        scope.put(ledger, data=frames.to_bytes(page.drop("sequence")), **place)
        page_hashes = hashes[start : start + size]
        offsets = np.argsort(page_hashes).astype("<u4")
        scope.put(
            ledger_index, prefix=UNSORTED, hashes=page_hashes[offsets].tobytes(), offsets=offsets.tobytes(), **place
        )
    _sort_run(scope)


def find(scope: Scope, hashes: Hashes) -> Integers:
    """The sequence of the latest record with each hash, or 0."""
    wanted, places = np.unique(hashes, return_inverse=True)
    found = _search(scope.connection.execute(_index_pages(scope).where(ledger_index.c.prefix == UNSORTED)), wanted)
    missing = np.flatnonzero(found == 0)
    prefixes, starts = np.unique(_prefixes(wanted[missing]), return_index=True)
    if scope.value(scope.select(ledger_index, "prefix").where(ledger_index.c.prefix > UNSORTED).limit(1)) is not None:
        query = _index_pages(scope).where(ledger_index.c.prefix == sql.bindparam("prefix"))
        for prefix, rows in zip(prefixes.tolist(), np.split(missing, starts[1:]), strict=False):
            found[rows] = _search(scope.connection.execute(query, {"prefix": prefix}), wanted[rows])
    return found[places]


def fetch(scope: Scope, sequences: Integers) -> pl.DataFrame | None:
    """The rows with these sequences, in order. Those that have expired are left out."""
    wanted = np.unique(sequences)
    query = scope.select(ledger, "first_sequence", "records", "data").order_by(ledger.c.first_sequence.desc())
    query = query.where(ledger.c.first_sequence <= sql.bindparam("sequence")).limit(1)
    parts = []
    while len(wanted) and (page := scope.connection.execute(query, {"sequence": int(wanted[-1])}).first()):
        wanted, here = np.split(wanted, [np.searchsorted(wanted, page.first_sequence)])
        parts.append(_rows(page)[here[here < page.first_sequence + page.records] - page.first_sequence])
    return pl.concat(reversed(parts), how="diagonal_relaxed", rechunk=True) if parts else None


def erase(scope: Scope, hashes: Hashes) -> int:
    """Blank every row with one of these hashes, so that no label finds it. Returns how many there were."""
    sequences = []
    query = _index_pages(scope).add_columns(ledger_index.c.prefix)
    for prefix in {UNSORTED, *_prefixes(hashes).tolist()}:
        for page in scope.rows(query.where(ledger_index.c.prefix == prefix)):
            stored, offsets = _entries(page)
            if (hits := np.isin(stored, hashes)).any():
                sequences += (offsets[hits].astype(np.int64) + page.first_sequence).tolist()
                this = ledger_index.c.prefix == prefix, ledger_index.c.first_sequence == page.first_sequence
                scope.update(ledger_index, *this, hashes=np.where(hits, NO_HASH, stored).astype("<i8").tobytes())
    for sequence in sequences:
        its_page = ledger.c.first_sequence <= sequence, ledger.c.first_sequence + ledger.c.records > sequence
        for page in scope.rows(scope.select(ledger).where(*its_page)):
            blank = [
                frames.blanked(column, [sequence - page.first_sequence]) for column in frames.from_bytes(page.data)
            ]
            data = frames.to_bytes(pl.DataFrame(blank))
            scope.update(ledger, ledger.c.first_sequence == page.first_sequence, data=data)
    return len(sequences)


def expire(scope: Scope, kept_seconds: float) -> None:
    """The index outlasts the rows, so that a label that is too late can be told from one with a wrong id."""
    scope.delete(ledger, ledger.c.stored_at < scope.now - kept_seconds)
    scope.delete(ledger_index, ledger_index.c.stored_at < scope.now - 2 * kept_seconds)


def _rows(page: Any) -> pl.DataFrame:
    frame = frames.from_bytes(page.data)
    return frame.insert_column(0, pl.Series("sequence", np.arange(page.records) + page.first_sequence))


def _index_pages(scope: Scope) -> sql.Select[*tuple[Any, ...]]:
    return scope.select(ledger_index, "first_sequence", "hashes", "offsets")


def _entries(page: Any) -> tuple[Hashes, Integers]:
    return np.frombuffer(page.hashes, "<i8"), np.frombuffer(page.offsets, "<u4")


def _prefixes(hashes: Hashes) -> Integers:
    """From 0, and rising with the signed hash."""
    return (hashes >> (64 - PREFIX_BITS)) + (1 << (PREFIX_BITS - 1))


def _search(pages: Iterable[Any], wanted: Hashes) -> Integers:
    found = np.zeros(len(wanted), np.int64)
    for page in pages:
        hashes, offsets = _entries(page)
        places = wanted.searchsorted(hashes)
        hits = (wanted.take(places, mode="clip") == hashes).nonzero()[0]
        if len(hits):
            np.maximum.at(found, places[hits], offsets[hits].astype(np.int64) + page.first_sequence)
    return found


def _with_open_page(scope: Scope, served: pl.DataFrame, hashes: Hashes) -> tuple[pl.DataFrame, Hashes]:
    """Put the last page before the new rows, if it has room, so that slow traffic makes few pages."""
    last = scope.select(ledger, sql.func.max(ledger.c.first_sequence)).scalar_subquery().correlate(None)
    pages = scope.rows(scope.select(ledger).where(ledger.c.first_sequence == last, ledger.c.records < FULL_PAGE))
    if not pages:
        return served, hashes
    its_own = ledger_index.c.prefix == UNSORTED, ledger_index.c.first_sequence == pages[0].first_sequence
    index = scope.rows(_index_pages(scope).where(*its_own))
    if not index:
        return served, hashes
    earlier, offsets = _entries(index[0])
    rows = pl.concat([_rows(pages[0]), served], how="diagonal_relaxed")
    return rows, np.concatenate([earlier[np.argsort(offsets)], hashes])


def _sort_run(scope: Scope) -> None:
    unsorted = ledger_index.c.prefix == UNSORTED
    if scope.value(scope.select(ledger_index, sql.func.sum(ledger_index.c.records)).where(unsorted)) < RUN:
        return
    pages = scope.rows(_index_pages(scope).where(unsorted))
    first = min(page.first_sequence for page in pages)
    hashes = np.concatenate([_entries(page)[0] for page in pages])
    offsets = np.concatenate([_entries(page)[1] + (page.first_sequence - first) for page in pages])
    del pages  # this is the process's peak of memory
    sizes = np.bincount(_prefixes(hashes))
    prefixes = np.flatnonzero(sizes)
    groups = np.split(np.argsort(hashes), sizes[prefixes].cumsum()[:-1])
    scope.delete(ledger_index, unsorted)
    columns: dict[str, list[Any]] = {
        "prefix": prefixes.tolist(),
        "first_sequence": [first] * len(groups),
        "records": [len(group) for group in groups],
        "stored_at": [scope.now] * len(groups),
        "hashes": [hashes[group].tobytes() for group in groups],
        "offsets": [offsets[group].tobytes() for group in groups],
    }
    scope.insert_columns(ledger_index, columns)
