"""Models as they are published, with a stand-in for ONNX Runtime's session so that nothing is downloaded."""

import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns
from filters.text.filter import TextFilter
from filters.text.learning import learn_text
from filters.text.settings import TextSettings
from tests.support.folder import Folder

WORDS = ["unknown", "refund", "my", "order", "parcel"]
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {
        "type": "WordPiece",
        "unk_token": WORDS[0],
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {word: number for number, word in enumerate(WORDS)},
    },
}
VECTORS = np.eye(len(WORDS), dtype=np.float32)
OUTPUTS = {
    "last_hidden_state": lambda tokens: VECTORS[tokens],
    "sentence_embedding": lambda tokens: VECTORS[tokens[:, -1]],
    "logits": lambda tokens: np.ones((1, 2), np.float32),
}


class Session:
    """Each word has an axis of its own. The network's file lists the inputs and outputs."""

    def __init__(self, path, *_, **__):
        self.inputs, self.outputs = json.loads(path.read_text())

    def get_inputs(self):
        return [SimpleNamespace(name=name) for name in self.inputs]

    def get_outputs(self):
        return [SimpleNamespace(name=name) for name in self.outputs]

    def run(self, outputs, inputs):
        if missing := {*self.inputs} - {*inputs}:
            raise ValueError(f"Required inputs ({missing}) are missing")
        return [OUTPUTS[name](inputs["input_ids"]) for name in outputs or self.outputs]


@pytest.fixture
def learn(tmp_path, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    monkeypatch.setattr(pytest.importorskip("onnxruntime"), "InferenceSession", Session)

    def learn(inputs=("input_ids",), outputs=("last_hidden_state",), pooling=None):
        (tmp_path / "tokenizer.json").write_text(json.dumps(TOKENIZER))
        (tmp_path / "model.onnx").write_text(json.dumps([inputs, outputs]))
        if pooling is not None:
            (tmp_path / "1_Pooling").mkdir()
            (tmp_path / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
        reference = Records({"text": WORDS}, len(WORDS))
        settings, model, *_ = learn_text("text", reference, Columns(), TextSettings(model_folder="."), None, tmp_path)
        return lambda: TextFilter("text", settings, model, Columns(), tmp_path)

    return learn


def words_heeded(text_filter):
    (point,) = text_filter.embed(Records({"text": ["refund my order"]}, 1))
    return " ".join(WORDS[axis] for axis in np.flatnonzero(point))


@pytest.mark.parametrize(
    ("pooling", "heeded"),
    [
        (None, "refund my order"),
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, "refund my order"),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False, "include_prompt": True}, "refund"),
        ({"pooling_mode": "cls"}, "refund"),
    ],
)
def test_a_model_is_pooled_as_its_settings_said_when_the_baseline_was_learned(learn, tmp_path, pooling, heeded):
    start = learn(pooling=pooling)
    (tmp_path / "1_Pooling" / "config.json").unlink(missing_ok=True)
    assert words_heeded(start()) == heeded


@pytest.mark.parametrize("outputs", [["sentence_embedding"], ["last_hidden_state", "sentence_embedding"]])
def test_a_network_that_pools_for_itself_is_left_to(learn, outputs):
    assert words_heeded(learn(outputs=outputs, pooling={"pooling_mode": "lasttoken"})()) == "order"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"pooling": {"pooling_mode_max_tokens": True}}, "is pooled by max"),
        ({"pooling": []}, "config.json cannot be read"),
        ({"outputs": ["logits"]}, "is no embedding model"),
        ({"inputs": ["input_ids", "position_ids"]}, "is no embedding model.*position_ids"),
    ],
)
def test_a_model_that_cannot_serve_is_explained(learn, model, message):
    with pytest.raises(InputError, match=message):
        learn(**model)


@pytest.mark.parametrize("name", ["model.onnx_data", "model.onnx.data"])
def test_weights_beside_the_network_may_not_change_either(learn, tmp_path, name):
    (tmp_path / name).write_text("weights")
    start = learn()
    (tmp_path / name).write_text("other weights")
    with pytest.raises(InputError, match=r"not the embedding model.*keep one version"):
        start()


def test_a_typed_folder_starts_at_the_working_one_and_a_change_of_model_never_breaks_the_settings(learn, tmp_path):
    learn()
    (tmp_path / "project").mkdir()
    folder, config = Folder(tmp_path), ["--config", "project/driftgate.yaml"]
    texts = [f"refund my order {number}" for number in range(100)] + [f"my parcel {number}" for number in range(100)]
    reference = folder.save(pl.DataFrame({"text": texts, "prediction": ["refund"] * 100 + ["track"] * 100}))
    folder.run("init", reference, "--text", "text", "--text-model", ".", *config)
    settings = (tmp_path / config[1]).read_text()

    (tmp_path / "model.onnx_data").write_text("other weights")
    assert "--version NAME" in folder.run("baseline", "add", reference, *config, code=2).stderr
    assert (tmp_path / config[1]).read_text() == settings
    folder.run("baseline", "add", reference, "--version", "v1", *config)
    assert len(folder.run("check", reference, "--json", *config, code=None).of_type("verdict")) == len(texts)
