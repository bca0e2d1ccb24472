import math
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from filters.learning import learn_gate, propose_assumptions
from filters.records import Records
from filters.settings import Columns
from tests.filters.people import broken, gate_of, learn, people

ROWS = 1_000
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(50, 10, ROWS).round(2)
DAYS = [date(2026, 1, 1) + timedelta(int(days)) for days in RANDOM.integers(0, 200, ROWS)]


def rules_for(values, name="x"):
    return learn({name: list(values)}).assumptions.fields[name]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("x", NOISE.tolist(), "number"),
        ("x", map(str, NOISE), "number"),
        ("x", NOISE.round().tolist(), "integer"),
        ("hour", [row % 24 for row in range(ROWS)], "integer"),
        ("year_built", RANDOM.integers(1900, 2020, ROWS).tolist(), "integer"),
        ("years_employed", RANDOM.integers(0, 15, ROWS).tolist(), "integer"),
        ("x", RANDOM.integers(0, 10**9, ROWS).tolist(), "integer"),
        ("x", [True, False] * 500, "category"),
        ("zip", [f"{code:05}" for code in RANDOM.integers(0, 50, ROWS) * 1000], "category"),
        ("rooms", RANDOM.choice(["1", "2", "3+"], ROWS).tolist(), "category"),
        ("store_id", RANDOM.integers(1, 6, ROWS).tolist(), "category"),
        ("year", [2015] * ROWS, "counter"),
        ("taxYear", RANDOM.integers(2021, 2026, ROWS).tolist(), "counter"),
        ("x", range(ROWS), "counter"),
        ("x", RANDOM.permutation(ROWS).tolist(), "counter"),
        ("x", [row // 48 / 100 for row in range(ROWS)], "counter"),
        ("x", RANDOM.integers(1.7e12, 1.8e12, ROWS).tolist(), "counter"),
        ("x", [day.strftime("%Y%m%d") for day in DAYS], "counter"),
        ("x", DAYS, "date"),
        ("x", map(str, DAYS), "date"),
        ("x", [day.strftime("%d/%m/%Y") for day in DAYS], "date"),
        ("customer_id", RANDOM.integers(0, 300, ROWS).tolist(), "identifier"),
        ("x", [RANDOM.bytes(8).hex() for _ in range(ROWS)], "identifier"),
        ("x", [{"items": [row]} for row in range(ROWS)], "nested"),
        ("x", [None] * ROWS, "any"),
    ],
)
def test_types_are_inferred_and_only_what_cannot_outgrow_a_range_gets_one(name, values, expected):
    learned = learn({name: list(values)})
    rules, watched = learned.assumptions.fields[name], learned.assumptions.numeric + learned.assumptions.categorical
    assert rules.type == expected
    assert (rules.max is not None) == (expected in ("number", "integer"))
    assert bool(watched) == (expected in ("number", "integer", "category"))
    assert learned.verdicts.fit.mean() > 0.99


def test_a_field_that_grows_with_the_time_column_is_a_counter_in_any_row_order():
    moments = RANDOM.permutation(ROWS)
    records = Records({"time": moments.tolist(), "odometer": (moments**1.5).tolist()}, ROWS)
    assert learn_gate(records, ["odometer"], Columns(time="time"), folder=Path()).assumptions.numeric == []


@pytest.mark.parametrize("rows", [20, 300, 20_000])
@pytest.mark.parametrize("shape", ["normal", "lognormal", "standard_cauchy", "poisson"])
def test_ranges_let_fresh_values_through_and_stop_wild_ones(rows, shape):
    draw = getattr(np.random.default_rng(1), shape)
    reference, fresh = draw(size=rows), draw(size=20_000)
    gate = gate_of(learn({"x": reference.tolist()}))
    assert (~gate.check_frame(pl.DataFrame({"x": fresh}))["fit"]).mean() < 0.5 / rows + 0.001
    assert broken(gate, {"x": round(reference.max() + 20 * np.ptp(reference))}) == [("range", "x")]


def test_bounds_are_short_and_amounts_stay_above_zero():
    rules = rules_for([*RANDOM.uniform(17.123, 90.456, ROWS)])
    assert (rules.min, rules.max) == (0, 130)


def test_a_constant_allows_only_itself_however_it_is_sent():
    learned = learn({"rate": [float(np.float32(0.1))] * 50, "flag": [3] * 50, "kind": ["a"] * 50})
    assert gate_of(learned).check({"rate": "0.1", "flag": 3.0, "kind": "a"})
    assert len(broken(gate_of(learned), {"rate": 0.11, "flag": 4, "kind": "b"})) == 3
    assert any("Constant" in note and "rate, flag, kind" in note for note in learned.notes)


def test_a_wholly_missing_field_is_named_and_the_rest_are_watched():
    learned = learn({"gone": [None] * ROWS, "x": NOISE.tolist()})
    assert learned.assumptions.numeric == ["x"]
    assert any("Wholly missing" in note and "gone" in note for note in learned.notes)
    assert gate_of(learned).check({"gone": "now here", "x": 50})


def test_a_rarely_filled_field_is_not_taken_for_a_missing_one():
    assert rules_for([1.5, 0.5] + [None] * 100_000).type == "number"


@pytest.mark.parametrize("extreme", [math.inf, 1.7e308, 5e-324])
def test_extreme_values_in_the_reference_stay_allowed(extreme):
    gate = gate_of(learn({"x": [*NOISE, extreme, extreme], "y": [extreme] * (ROWS + 2)}))
    verdict = gate.check({"x": extreme, "y": extreme})
    assert verdict.fit
    assert math.isfinite(verdict.novelty)


def test_marks_among_numbers_are_missing_values_but_one_bad_cell_is_not():
    marked = rules_for([*NOISE, *["?"] * 200, "oops"])
    assert (marked.type, marked.missing, marked.required) == ("number", ["?"], False)


def test_a_list_that_is_still_growing_only_warns():
    assert rules_for(["a", "b"] * 500).warn == []
    assert rules_for(["a", "b"] * 500 + list("cdefghijklmnop")).warn == ["values"]


def test_many_distinct_values_get_a_pattern_and_no_list():
    learned = learn({"sku": [f"AB-{number}" for number in RANDOM.zipf(1.2, 100_000)]})
    rules = learned.assumptions.fields["sku"]
    assert (rules.type, rules.values, rules.pattern) == ("category", None, r"[A-Z]+\-[0-9]+")
    assert gate_of(learned).check({"sku": "XYZ-1"})


def test_an_order_that_always_held_becomes_a_comparison():
    ends = [str(day + timedelta(int(stay))) for day, stay in zip(DAYS, RANDOM.integers(0, 9, ROWS), strict=True)]
    table = {"start": list(map(str, DAYS)), "end": ends, "x": NOISE.tolist(), "far_above": (NOISE + 500).tolist()}
    assert [(each.left, each.relation, each.right) for each in learn(table).assumptions.comparisons] == [
        ("start", "<=", "end")
    ]


def test_values_seen_once_count_as_fresh_records_would():
    verdicts = learn({"x": ["a", "b"] * 500 + ["c"], "y": [1e6, *NOISE]}).verdicts
    assert {row: reasons[0].assumption for row, reasons in verdicts.reasons.items()} == {0: "range", 1000: "values"}


def test_numbers_with_units_are_pointed_out():
    assert any("unit" in note for note in learn({"price": [f"${number}" for number in NOISE]}).notes)


def test_the_users_rules_are_obeyed_when_learning_again(learned):
    edited = gate_of(learned, fields={"age": {"type": "category"}, "weight": {"type": "number", "sensitive": True}})
    table = people(100)
    again = learn(table, assumptions=edited.assumptions)
    assert again.assumptions.fields["age"] == edited.assumptions.fields["age"]
    assert [field.name for field in again.model.table.fields if field.name in ("height", "weight")] == ["height"]
    proposed = propose_assumptions(Records.from_frame(table), table.columns, edited.assumptions)
    assert "age" in proposed.categorical
    assert proposed.fields["weight"].max is None
