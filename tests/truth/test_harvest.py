from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL.ImageFilter import GaussianBlur

from filters.gate import Gate
from filters.learning import learn_gate
from filters.records import Records
from filters.settings import Columns
from filters.text.settings import TextSettings
from monitor.truth.harvest import harvest
from tests.support.pages import encoded, invoice
from tests.support.questions import questions

COLUMNS = Columns(label="label")
KNOWN = questions(1_000, 1)


def gate_for(reference, inputs, **options):
    learned = learn_gate(Records.from_frame(reference), inputs, COLUMNS, folder=Path(), **options)
    return Gate(learned.assumptions, learned.model, COLUMNS, Path())


def reap(gate, pool, limit=20, repeats=None):
    records = Records.from_frame(pool)
    repeats = np.ones(pool.height, int) if repeats is None else np.array(repeats)
    return harvest(records, gate.judge(records).novelty, repeats, gate, limit)


def topic(number, count):
    return questions(count, number, shares=np.eye(number + 1)[number])


@pytest.fixture(scope="module")
def gate():
    return gate_for(KNOWN, ["text"], text=["text"], text_settings=TextSettings(method="lexical"))


def test_a_short_list_shows_every_new_topic_and_each_groups_words_are_its_own(gate):
    pool = pl.concat([questions(300, 2), *(topic(number, 12) for number in range(4, 10))])
    found = reap(gate, pool, limit=12)
    assert len(found.candidates) == 12
    assert set(pool["label"][[pick.row for pick in found.candidates]]) >= {f"topic{number}" for number in range(4, 10)}
    assert sorted(row for group in found.groups for row in group.rows) == list(range(pool.height))
    assert all(pick.row in found.groups[pick.cluster - 1].rows for pick in found.candidates)
    first = found.groups[0]
    holders = pool.filter(pl.col("text").str.contains(first.words[0]))
    assert holders["label"].mode()[0] == pool["label"][first.rows[0]]
    assert reap(gate, pool, limit=30).candidates[:12] == found.candidates


@pytest.mark.parametrize("busy", [4, 5])
def test_the_topic_with_more_traffic_comes_first(gate, busy):
    pool = pl.concat([questions(40, 3), topic(4, 8), topic(5, 8)])
    found = reap(gate, pool, repeats=np.where(pool["label"] == f"topic{busy}", 50, 1))
    assert pool["label"][found.candidates[0].row] == f"topic{busy}"
    assert found.groups[0].traffic >= 100


def test_repeats_and_the_ground_truths_own_texts_are_dropped(gate):
    pool = pl.DataFrame({"text": ["Where is it?", " where  is it", KNOWN["text"][0], "something else"]})
    found = reap(gate, pool, repeats=[2, 3, 9, 1])
    assert {tuple(group.rows): group.traffic for group in found.groups} == {(0,): 5, (3,): 1}


@pytest.mark.parametrize(("pool", "picks"), [(KNOWN[:0], 0), (KNOWN[:5], 0), (topic(4, 1), 1), (topic(4, 2), 2)])
def test_tiny_pools(gate, pool, picks):
    assert len(reap(gate, pool).candidates) == picks


def test_a_tables_groups_are_told_by_field_values():
    random = np.random.default_rng(0)

    def orders(count):
        size = random.normal(50, 10, count)
        country = random.choice(["DE", "FR", "US"], count)
        return pl.DataFrame({"size": size, "price": 2 * size + random.normal(0, 3, count), "country": country})

    odd = orders(12).with_columns(size=random.normal(70, 1, 12), price=random.normal(60, 1, 12), country=pl.lit("FR"))
    found = reap(gate_for(orders(2_000), odd.columns), pl.concat([odd, orders(100)]))
    assert found.candidates[0].row < odd.height
    assert {term.rsplit(" ", 1)[0] for term in found.groups[0].words} == {"size >=", "price <=", "country ="}
    assert "country = 'FR'" in found.groups[0].words


def test_images_are_grouped_by_look():
    def scans(pages):
        return pl.DataFrame({"scan": list(map(encoded, pages))})

    pages = [invoice(100 + number, "red" if number // 8 == 1 else None) for number in range(24)]
    pool = scans([page.filter(GaussianBlur(2)) for page in pages[:8]] + pages[8:])
    found = reap(gate_for(scans(map(invoice, range(40))), ["scan"], image=["scan"]), pool)
    groups = {min(group.rows): group for group in found.groups}
    assert [sorted(groups[first].rows) for first in (0, 8)] == [list(range(8)), list(range(8, 16))]
    assert groups[0].words[0] == "scan: blurred"
    assert groups[16].cluster == 3
