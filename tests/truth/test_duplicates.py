import numpy as np
import polars as pl
import pytest

from filters.records import Records
from monitor.truth import duplicates
from monitor.truth.duplicates import connect, find_links
from monitor.truth.examples import Examples, Inputs
from tests.support.questions import questions


def groups_of(frame, similarity=0.9, **inputs):
    return connect(frame.height, find_links(Examples(Records.from_frame(frame), Inputs(**inputs)), similarity)).tolist()


@pytest.mark.parametrize(
    ("other", "together"),
    [
        ("  WHERE is my café card?! ", True),
        ("where is my cafe\u0301\xa0card", True),
        ("where is my café crad", True),
        ("where is my café card please", True),
        ("my café card is where", True),
        ("where is my nearest branch", False),
        ("", False),
        (None, False),
    ],
)
def test_near_duplicate_texts(other, together):
    assert groups_of(pl.DataFrame({"text": ["Where is my café card", other]}), text=["text"]) == [0, int(not together)]


def test_a_similarity_of_one_joins_copies_only():
    frame = pl.DataFrame({"text": ["where is my card", "Where is my card?", "where is my crad"]})
    assert groups_of(frame, 1, text=["text"]) == [0, 0, 2]


def test_typos_are_found_among_thousands_of_texts(monkeypatch):
    monkeypatch.setattr(duplicates, "CHARACTERS_AT_ONCE", 5_000)
    texts = questions(3000)["text"].to_list()
    frame = pl.DataFrame({"text": texts + [text[:9] + "x" + text[10:] for text in texts[:500]]})
    assert groups_of(frame, text=["text"]) == [*range(3000), *range(500)]


def test_rounded_rows_are_near_duplicates_unless_a_category_differs():
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(2000, 5))).with_columns(kind=pl.lit("a"))
    rounded = rows.head(200).with_columns(pl.selectors.float().round(2))
    frame = pl.concat([rows, rounded, rounded.with_columns(kind=pl.lit("b"))])
    groups = groups_of(frame, numeric=rows.columns[:5], categorical=["kind"])
    assert groups == [*range(2000), *range(200), *range(2200, 2400)]


def test_dense_rows_do_not_chain_together():
    frame = pl.DataFrame({"size": np.random.default_rng(0).normal(size=20_000)})
    assert len(set(groups_of(frame, numeric=["size"]))) > 19_900


def test_the_links_do_not_depend_on_how_much_is_done_at_once(monkeypatch):
    texts, numbers = questions(400)["text"], np.random.default_rng(0).normal(size=(400, 3))
    frame = pl.DataFrame(np.concatenate([numbers, numbers.round(3), numbers])).with_columns(
        text=pl.concat([texts, texts.str.slice(1), texts + " please"])
    )

    def groups():
        return groups_of(frame, text=["text"]), groups_of(frame, numeric=frame.columns[:3])

    at_once = groups()
    for size in ("duplicates.ROWS_AT_ONCE", "duplicates.CHARACTERS_AT_ONCE", "examples.HASHED_AT_ONCE"):
        monkeypatch.setattr(f"monitor.truth.{size}", 7)
    assert groups() == at_once == ([*range(400)] * 3, [*range(400)] * 3)


def test_keys_that_share_a_digest_are_still_told_apart(monkeypatch):
    monkeypatch.setattr(duplicates, "_MIXER", np.uint64(1))
    assert duplicates.first_rows(np.array([5, 7, 5, 2**40, 7])).tolist() == [0, 1, 0, 3, 1]
