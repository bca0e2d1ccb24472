import math

import polars as pl
import pytest

from filters.assumptions import Assumptions
from filters.errors import InputError
from filters.settings import parse
from tests.filters.people import broken, ruled

COUNT = {"type": "integer", "required": True, "min": 10, "max": 100}
COLOUR = {"type": "category", "required": True, "values": ["red", True, 17]}
CODE = {"type": "identifier", "pattern": "[A-Z]+-[0-9]+", "min_length": 4, "max_length": 8}


@pytest.mark.parametrize(
    ("rules", "value", "expected"),
    [
        *((COUNT, value, []) for value in (10, 100, 50.0, "50", " 50 ")),
        *((COUNT, value, ["required"]) for value in (None, math.nan, "")),
        *((COUNT, value, ["range"]) for value in (9, "4", 101, math.inf, -math.inf, 10**400)),
        *((COUNT, value, ["type"]) for value in (50.5, "many", True, [50], {"n": 50})),
        (COUNT | {"required": False}, None, []),
        (COUNT | {"required": False, "missing": ["N/A", -1]}, "N/A", []),
        (COUNT | {"required": False, "missing": ["N/A", -1]}, -1, []),
        (COUNT | {"missing": ["N/A"]}, "N/A", ["required"]),
        (COUNT | {"values": [10, 20]}, "20", []),
        (COUNT | {"values": [10, 20]}, 30, ["values"]),
        *((COLOUR, value, []) for value in ("red", True, "true", 17, 17.0, "17")),
        *((COLOUR, value, ["values"]) for value in ("Red", 1, ["red"], "\ud800")),
        *((COLOUR, value, ["required"]) for value in (None, "", "  ")),
        (CODE, "AB-12", []),
        *((CODE, value, ["pattern"]) for value in ("xAB-12", "AB-12x", "AB-12\n", "AB-\ud800")),
        *((CODE, value, ["length"]) for value in ("A-1", "ABCDE-12345")),
        *(({"type": "date"}, value, []) for value in ("2026-01-05", "2026-01-05T09:00Z", "31/01/2026", 1767571200)),
        *(({"type": "date"}, value, ["type"]) for value in ("soon", "2026-13-45")),
        pytest.param({"type": "category"}, "x" * 1_000_000, ["length"], id="a megabyte"),
        ({"type": "nested", "required": True}, {"items": [1, 2]}, []),
    ],
)
def test_a_value_breaks_exactly_these_rules(rules, value, expected):
    assert broken(ruled({"x": rules}), {"x": value}) == [(rule, "x") for rule in expected]


def test_a_record_gets_all_its_reasons_in_plain_words():
    verdict = ruled({"count": COUNT, "colour": COLOUR, "absent": COUNT}).check({"count": 4, "colour": "blue"})
    assert [reason.message for reason in verdict.reasons] == [
        "count: 4 is below the minimum, 10",
        "colour: 'blue' is not one of red, true, 17",
        "absent is missing",
    ]


def test_each_rule_can_warn_or_be_skipped():
    gate = ruled({"x": COUNT | {"warn": ["range"], "skip": ["required"]}})
    verdict = gate.check({"x": 500})
    assert verdict.fit
    assert [warning.assumption for warning in verdict.warnings] == ["range"]
    assert gate.check({}).warnings == gate.check({}).reasons == []
    assert not gate.check({"x": "many"})


def test_a_pattern_that_would_hang_a_backtracking_engine_gives_its_answer():
    gate = ruled({"x": {"type": "category", "pattern": "(a+)+b"}})
    assert broken(gate, {"x": "a" * 50_000}) == [("pattern", "x")]


@pytest.mark.parametrize(
    ("kind", "relation", "left", "right", "holds"),
    [
        ("number", "<=", 9, "10", True),
        ("number", "<", 3, 3, False),
        ("number", ">", None, 3, True),
        ("date", "<", "2026-01-05T10:00+02:00", "2026-01-05T09:00Z", True),
        ("date", ">=", "2026-01-04", "2026-01-05", False),
        ("category", "!=", "LHR", "LHR", False),
        ("category", "==", 17, "17", True),
        ("category", "!=", None, None, True),
    ],
)
def test_fields_are_compared_by_their_type(kind, relation, left, right, holds):
    fields = {"a": {"type": kind}, "b": {"type": kind}}
    gate = ruled(fields, comparisons=[{"left": "a", "is": relation, "right": "b"}])
    assert broken(gate, {"a": left, "b": right}) == ([] if holds else [("comparison", "a")])


def test_a_bad_value_does_not_disturb_its_neighbours():
    frame = pl.DataFrame({"x": ["50", "many", None, "4", "60"]})
    assert ruled({"x": COUNT}).check_frame(frame)["fit"].to_list() == [True, False, False, False, True]


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"fields": {"x": {"type": "number", "min": 5, "max": 1}}}, "min is 5, which is above max, 1"),
        ({"fields": {"x": {"type": "number", "min": "low"}}}, "fields.x.min is 'low'"),
        ({"fields": {"x": {"type": "category", "max": 1}}}, "need the type number"),
        ({"fields": {"x": {"type": "number", "maxi": 1}}}, "Did you mean 'max'"),
        ({"fields": {"x": {"type": "number", "warn": ["rnage"]}}}, "'range'"),
        ({"fields": {"x": {"type": "category", "pattern": "(a)\\1"}}}, "backreferences are not supported"),
        ({"fields": {"x": {"type": "category", "pattern": "((a{999}){999}){999}"}}}, "size limit"),
        ({"fields": {"x": {"type": "category", "pattern": "a)|(b"}}}, "unopened group"),
        ({"fields": {"x": {"type": "category", "image": {"formats": ["PNG"]}}}}, "needs the type image"),
        ({"comparisons": [{"left": "a", "is": "<", "right": "b"}]}, "'a', which is not under fields"),
        (
            {"fields": {"a": {"type": "category"}}, "comparisons": [{"left": "a", "is": "<", "right": "a"}]},
            "must both be numbers or dates",
        ),
        ({"plugins": {"range": {"class": "checks.py:Range"}}}, "'range' is already the name of a check"),
    ],
)
def test_a_mistake_in_the_rules_is_explained(settings, told):
    with pytest.raises(InputError, match=told):
        parse(Assumptions, settings, "driftgate.yaml")
