import numpy as np
import pytest

from filters.archive import pack
from filters.privacy import mask_cards, quote
from tests.filters.people import SOUND, gate_of, learn, people, ruled

CARD = "4111111111111111"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (CARD, "************1111"),
        ("pay 4111 1111 1111 1111 123 now", "pay **** **** **** 1111 123 now"),
        ("in 2027 5500-0000-0000-0004.", "in 2027 ****-****-****-0004."),
        ("amex 3782 822463 10005", "amex **** ****** *0005"),
        (f"card{CARD},{CARD}", "card************1111,************1111"),
        (f"card_{CARD}_exp no.{CARD}", "card_************1111_exp no.************1111"),
    ],
)
def test_card_numbers_are_masked(text, masked):
    assert mask_cards(text) == masked


@pytest.mark.parametrize("text", ["4111111111111112", "1767571200006", f"0.{CARD}", f"9{CARD}", "2026-01-05 09:00"])
def test_other_numbers_are_left_alone(text):
    assert mask_cards(text) == text


@pytest.mark.parametrize("lead", range(40, 62))
def test_a_shortened_quote_shows_no_part_of_a_card(lead):
    assert "4111" not in quote("x" * lead + f" {CARD}", sensitive=False)


@pytest.mark.parametrize(
    ("name", "spell", "sensitive"),
    [
        ("contact", "person{}@example.org".format, True),
        ("x", "123-45-{:04}".format, True),
        ("lastName", "Name{}".format, True),
        ("phone_number", lambda row: 5550000 + row * 37, True),
        ("date_of_birth", lambda row: f"19{row % 90 + 10}-01-05", True),
        ("x", lambda _: int(CARD), True),
        ("product_name", "Name{}".format, False),
        ("cvv", lambda row: 100 + row * 7 % 900, True),
        ("months_at_address", lambda row: row * 7 % 90, False),
        ("has_email", lambda row: row % 2, False),
        ("email", lambda row: row % 2 == 0, False),
    ],
)
def test_likely_sensitive_fields_are_proposed(name, spell, sensitive):
    assert learn({name: [spell(row) for row in range(100)]}).assumptions.fields[name].sensitive == sensitive


def test_numbers_that_pass_the_card_check_by_chance_are_not_sensitive():
    numbers = np.random.default_rng(0).integers(4 * 10**15, 5 * 10**15, 500).tolist()
    assert not learn({"x": numbers}).assumptions.sensitive


def test_nothing_learned_holds_a_sensitive_value_or_a_card():
    table = people(400).to_dict(as_series=False) | {"memo": [f"card {CARD}", "none", "later", "soon"] * 100}
    learned = learn(table, sensitive=["currency", "weight"])
    written = pack(learned.model) + repr([learned.assumptions, learned.notes, learned.verdicts.signals]).encode()
    assert not [secret for secret in (b"PLN", CARD.encode()) if secret in written]
    assert learned.assumptions.fields["weight"].max is None
    assert {"currency", "weight"}.isdisjoint(learned.assumptions.numeric + learned.assumptions.categorical)


def test_messages_show_no_sensitive_value_and_no_card():
    fields = {
        "pin": {"type": "integer", "max": 99, "sensitive": True},
        "memo": {"type": "number"},
        "n": {"type": "number"},
    }
    gate = ruled(fields, comparisons=[{"left": "n", "is": ">", "right": "pin"}])
    messages = [reason.message for reason in gate.check({"pin": 7391, "memo": f"use {CARD}", "n": 1}).reasons]
    assert len(messages) == 3
    assert "7391" not in str(messages)
    assert CARD not in str(messages)


def test_a_field_marked_sensitive_later_leaves_messages_and_signals(learned):
    fields = learned.assumptions.model_dump()["fields"]
    gate = gate_of(learned, fields=fields | {"currency": {"type": "category", "sensitive": True}})
    verdict = gate.check(SOUND | {"currency": "USD"})
    assert not verdict.fit
    assert "USD" not in repr(verdict)
