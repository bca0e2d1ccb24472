import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from filters.assumptions import Assumptions
from filters.settings import Columns
from monitor.formats.choosing import decoders
from monitor.formats.decoded import Messages
from monitor.formats.documents import Documents
from monitor.formats.json_text import DEEPEST_NESTING, LARGEST_MESSAGE, MOST_FIELDS, UnreadableError, read_json
from monitor.formats.labels import read_labels
from monitor.formats.layout import Layout
from monitor.formats.row_types import has_type
from monitor.formats.settings import MessageSettings
from monitor.formats.typed_json import TypedJson

ROLES = Columns(id="id", prediction="prediction", confidence="confidence", label="label")
WORDS = [
    "id",
    "age",
    "prediction",
    "label",
    "instances",
    "predictions",
    "inputs",
    "outputs",
    "name",
    "shape",
    "data",
    "specversion",
    "data_base64",
    "op",
    "after",
    "before",
    "payload",
    "annotations",
    "result",
    "value",
    "choices",
]
documents = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 3) | st.floats() | st.sampled_from(["d", "age", "", '"{[']),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4),
    max_leaves=20,
)
quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def decoders_for(**messages):
    return decoders(
        MessageSettings(**messages),
        ["id", "age", "prediction", "confidence"],
        Assumptions(fields={"age": {"type": "category", "values": ["d"]}}),
        ROLES,
        Path(),
    )


def reading(*numbers):
    assumptions = Assumptions(fields={name: {"type": "number"} for name in numbers})
    return decoders(MessageSettings(), numbers, assumptions, Columns(), Path()).records


def test_nan_is_a_missing_value_and_infinity_is_kept():
    decoded = reading("a", "b").decode(Messages([json.dumps({"a": math.nan, "b": -math.inf}).encode()]))
    assert not decoded.faults
    assert math.isnan(decoded.records.numbers("a").values[0])
    assert decoded.records.numbers("b").values[0] == -math.inf


def test_any_name_may_be_a_column():
    names = ["capital-gain", "class", "", "größe", 'say "hi"', "back\\slash", "two\nlines"]
    record = {name: place for place, name in enumerate(names)}
    for ascii_only in (True, False):
        decoder = decoders(MessageSettings(), names, Assumptions(), Columns(), Path()).records
        assert decoder.decode(Messages([json.dumps(record, ensure_ascii=ascii_only).encode()])).records.row(0) == record


def test_a_name_that_is_sent_with_escapes_is_found():
    assert reading("größe").decode(Messages([json.dumps({"größe": 3}).encode()])).records.row(0) == {"größe": 3}


@pytest.mark.parametrize(
    ("message", "said"),
    [
        (lambda: b'{"a": "' + b"x" * LARGEST_MESSAGE + b'"}', "bytes, and the limit is"),
        (lambda: b'{"a":' * 2_000 + b"1" + b"}" * 2_000, "nested more than 100 levels"),
        (lambda: json.dumps(dict.fromkeys(range(MOST_FIELDS + 1), 0)).encode(), "fields, and the limit is"),
        (lambda: b'{"a": "\\ud800"}', "not UTF-8"),
        (lambda: b'{"a": ' + b"9" * 5_000 + b"}", "thousands of digits"),
    ],
)
def test_a_message_past_a_limit_is_refused_with_the_cause(message, said):
    assert said in reading("a").decode(Messages([message()])).faults[0]


def test_brackets_inside_text_are_not_nesting():
    text = '[{\\"' * 1_000
    assert read_json(json.dumps({"a": text}).encode()) == {"a": text}
    assert read_json(b"[" * DEEPEST_NESTING + b"]" * DEEPEST_NESTING)
    with pytest.raises(UnreadableError):
        read_json(b"[" * (DEEPEST_NESTING + 1) + b"]" * (DEEPEST_NESTING + 1))


@quick
@given(
    st.lists(documents, max_size=4),
    st.sampled_from([{}, {"format": "kserve"}, {"rows": "instances", "probabilities": "data"}]),
)
def test_a_batch_decodes_as_its_messages_do_one_by_one(batch, messages):
    decoder, values = decoders_for(**messages).records, [json.dumps(document).encode() for document in batch]

    def rows(some):
        decoded = decoder.decode(Messages(some))
        return [
            repr((decoded.records.row(row), decoded.faults.get(row), decoded.content(row)))
            for row in range(len(decoded.records))
        ]

    assert rows(values) == [row for value in values for row in rows([value])]


cells = st.sampled_from([None, True, 3, 2**70, 1.5, math.nan, math.inf, "7", "1_0", "", "d", "new", [1], {"age": 1}])
inner = st.fixed_dictionaries({}, optional={"age": cells, "town": cells})
outer = st.fixed_dictionaries({}, optional={"age": cells, "town": cells, "Town": cells, "inputs": inner | cells})


@quick
@given(
    st.lists((outer | cells).map(lambda document: json.dumps(document).encode()) | st.none(), max_size=4),
    st.sampled_from([{}, {"age": "inputs.age", "town": "inputs.town"}, {"age": "inputs.age.age", "town": "Town"}]),
)
def test_decoding_by_type_changes_no_value(values, paths):
    def seen(decoder):
        decoded = decoder.decode(Messages(values))
        last_first = decoded.records.take(np.arange(len(decoded.records))[::-1])
        return repr(
            [
                (records.numbers("age"), records.texts("age"), list(map(records.row, range(len(records)))))
                for records in (decoded.records, last_first)
            ]
            + [decoded.faults, decoded.message.tolist(), decoded.tombstones]
        )

    layout = Layout(["age", "town"], paths)
    assert has_type(layout)
    assert seen(TypedJson(layout, ["age"], {"town": ["d"]})) == seen(Documents(layout))


@pytest.mark.parametrize("paths", [{"age": "inputs.0"}, {"age": "town"}, {"age": "town.size"}, {"age": 'a."b'}])
def test_paths_that_no_type_can_hold_are_read_all_the_same(paths):
    record = {"inputs": [4], "town": 4 if paths["age"] == "town" else {"size": 4}, "a": {'"b': 4}}
    decoder = decoders(MessageSettings(paths=paths), ["age", "town"], Assumptions(), Columns(), Path()).records
    assert decoder.decode(Messages([json.dumps(record).encode()])).records.row(0) == {"age": 4, "town": record["town"]}


@quick
@given(st.lists(documents, max_size=4))
def test_each_label_message_gives_labels_or_faults(batch):
    decoded = decoders_for().labels.decode(Messages([json.dumps(document).encode() for document in batch]))
    labels = read_labels(decoded, ROLES)
    assert labels.rows.height + len(labels.faults) == len(decoded.records)
    assert labels.rows["id"].null_count() == 0
