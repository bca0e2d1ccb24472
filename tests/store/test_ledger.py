from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from monitor.ids import hash_id, hash_ids
from monitor.store import ledger
from monitor.store.database import Store

DAY = 86_400


@pytest.fixture
def small_pages(monkeypatch):
    for name, size in {"FULL_PAGE": 20, "LARGEST_PAGE": 50, "RUN": 300}.items():
        monkeypatch.setattr(ledger, name, size)


def append(store, first, ids):
    with store.writing("m") as scope:
        ledger.append(scope, pl.DataFrame({"sequence": first + np.arange(len(ids)), "name": ids}), hash_ids(ids))


def look_up(store, ids):
    with store.reading("m") as scope:
        sequences = ledger.find(scope, hash_ids(ids))
        rows = ledger.fetch(scope, sequences[sequences > 0])
    return sequences.tolist(), [] if rows is None else rows["name"].to_list()


def test_the_hash_of_an_id_never_changes():
    assert hash_id("") == 0x2D06800538D394C2  # XXH3's published value for no bytes


def test_every_record_is_found_however_it_was_batched(state, small_pages):
    ids, random = [f"id-{number}" for number in range(1_000)], np.random.default_rng(0)
    with Store(str(state)).open("create") as store:
        edges = [0, *np.sort(random.choice(np.arange(1, 1_000), 40, replace=False)).tolist(), 1_000]
        for start, stop in pairwise(edges):
            append(store, start + 1, ids[start:stop])
        assert look_up(store, ["nobody", *ids[::-1]]) == ([0, *range(1_000, 0, -1)], ids)


def test_a_repeated_id_means_its_latest_record(state, small_pages):
    with Store(str(state)).open("create") as store:
        append(store, 1, ["again", "again", *map(str, range(398))])
        assert look_up(store, ["again"])[0] == [2]
        append(store, 401, ["again"])
        assert look_up(store, ["again"])[0] == [401]


def test_an_expired_record_is_known_to_have_been_there(state, small_pages):
    now = [1e9]
    with Store(str(state), clock=lambda: now[0]).open("create") as store:
        append(store, 1, list(map(str, range(30))))
        for days, found in ((9, ([8], ["7"])), (2, ([8], [])), (10, ([0], []))):
            now[0] += days * DAY
            with store.writing("m") as scope:
                ledger.expire(scope, 10 * DAY)
            assert look_up(store, ["7"]) == found
