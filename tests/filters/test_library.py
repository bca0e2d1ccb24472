import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filters import Gate
from filters.archive import pack, unpack
from filters.errors import InputError
from filters.model import GateModel
from filters.records import Records
from filters.text.settings import TextSettings
from tests.filters.people import SOUND, broken, gate_of, learn, people, ruled
from tests.support.loans import traffic

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.text(max_size=2), SCALARS, max_size=2)
DAMAGED = st.dictionaries(st.sampled_from(list(SOUND)), VALUES, max_size=3).map(lambda damage: SOUND | damage)
QUERIES = [
    f"{verb} my {thing} {when}"
    for verb in ("block", "renew", "find", "check", "cancel")
    for thing in ("card", "loan", "account", "transfer", "statement")
    for when in ("today", "now", "please", "next week", "for me")
]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(DAMAGED, min_size=1, max_size=6))
def test_a_batch_gives_what_its_records_give_one_by_one(gate, records):
    verdicts = gate.judge(Records.from_rows(records))
    for row, record in enumerate(records):
        alone = gate.check(dict(reversed(record.items())))
        assert alone.reasons == verdicts.reasons.get(row, [])
        signals = [signal.values[0] for signal in gate.judge(Records.from_rows([record])).signals]
        assert signals == pytest.approx([signal.values[row] for signal in verdicts.signals], abs=0.05)
        assert math.isfinite(alone.novelty)
        assert alone.novelty == pytest.approx(verdicts.novelty[row], abs=0.05)


def test_saving_and_loading_changes_nothing(learned, gate):
    table = people(2_000, seed=4)
    loaded = gate_of(learned._replace(model=unpack(pack(learned.model), GateModel)))
    assert loaded.check_frame(table).equals(gate.check_frame(table))


def test_learning_is_repeatable():
    assert pack(learn(people(300)).model) == pack(learn(people(300)).model)


def test_threads_share_a_gate(gate):
    tables = [people(500, seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(gate.check_frame, tables))
    assert all(result.equals(gate.check_frame(table)) for result, table in zip(together, tables, strict=True))


def test_a_frame_comes_back_as_its_own_kind(gate):
    rows = [SOUND, SOUND | {"age": None}]
    expected = [[], [{"assumption": "required", "field": "age", "message": "age is missing"}]]
    from_pandas = gate.check_frame(pd.DataFrame(rows, index=["a", "b"]).convert_dtypes())
    assert from_pandas["fit"].to_dict() == {"a": True, "b": False}
    assert from_pandas["reasons"].tolist() == expected
    assert gate.check_frame(pl.DataFrame(rows))["reasons"].to_list() == expected
    assert gate.check_frame(people(5).clear()).shape == (0, 4)


def test_the_wrong_kind_of_argument_is_explained(gate):
    with pytest.raises(TypeError, match="check_frame"):
        gate.check([SOUND])
    with pytest.raises(TypeError, match="pandas or polars"):
        gate.check_frame([SOUND])


def test_near_means_alike(gate):
    base, near, far = gate.embed(Records.from_rows([SOUND, SOUND | {"age": 41}, SOUND | {"age": 79, "country": "us"}]))
    assert np.linalg.norm(base - near) < np.linalg.norm(base - far) / 5


def test_labelled_records_are_known():
    truth = people(30, seed=5)
    gate = gate_of(learn(people(30), ground_truth=Records.from_frame(truth)))
    table = pl.concat([truth[:1], people(30)[:1], people(1, seed=6)]).cast(pl.String)
    assert gate.known(Records.from_frame(table)).tolist() == [True, True, False]


def test_a_text_field_gets_its_filter_and_the_same_switches():
    learned = learn({"query": QUERIES}, text=["query"], text_settings=TextSettings(method="lexical"))
    gate, smiling = gate_of(learned), {"query": "block my card today \N{GRINNING FACE}"}
    assert ("emoji", "query") in broken(gate, smiling)
    lenient = gate_of(learned, fields={"query": {"type": "text", "warn": ["emoji"]}})
    assert [warning.assumption for warning in lenient.check(smiling).warnings] == ["emoji"]
    assert gate.known(Records({"query": [" Block my CARD today", "block it", None]}, 3)).tolist() == [
        True,
        False,
        False,
    ]


def test_a_field_retyped_as_text_says_that_it_needs_a_new_baseline(caplog):
    ruled({"query": {"type": "text"}})
    assert "query is not checked as a text" in caplog.text


def test_a_gate_loads_from_the_settings_and_agrees_with_the_command(folder):
    table = traffic(500).with_columns(pl.col("age") * 2)
    events = folder.run("check", folder.save(table), "--json", code=1).of_type("verdict")
    checked = Gate.load(folder.config).check_frame(table)
    assert checked["reasons"].to_list() == [event["reasons"] for event in events]


def test_a_wrong_model_version_or_baseline_is_explained(folder):
    with pytest.raises(InputError, match=r"one of those in .*: default"):
        Gate.load(folder.config, model="other")
    with pytest.raises(InputError, match="baselines for: v1"):
        Gate.load(folder.config, version="v9")
    (baseline,) = folder.path.glob("baselines/*.msgpack")
    for content, told in ((baseline.read_bytes()[:500], "damaged"), (pack({"format": 99}), "Upgrade")):
        baseline.write_bytes(content)
        with pytest.raises(InputError, match=told):
            Gate.load(folder.config)


def test_using_the_gate_loads_no_server_code_and_no_training_code(folder):
    script = "import sys; from filters import Gate; Gate.load().check({}); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=folder.path, text=True)
    loaded = {module.partition(".")[0] for module in output.split()}
    assert "filters" in loaded
    assert loaded.isdisjoint({"monitor", "kafka", "sqlalchemy", "sqlite3", "fastapi", "sklearn", "scipy", "PIL"})
