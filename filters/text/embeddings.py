"""Texts as points of meaning, by a sentence-embedding model in ONNX."""

import hashlib
import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from filters.arrays import Floats
from filters.errors import InputError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
TOKENIZER = "tokenizer.json"
NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
LONGEST_INPUT = 128  # tokens
EXTRA = ("huggingface_hub", "onnxruntime", "tokenizers")


class Pin(msgspec.Struct):
    """The model that a baseline was learned with. Another model's points could not be compared with its own."""

    repository: str
    revision: str
    sha256: str  # of the network followed by the tokenizer


class ModelFiles(NamedTuple):
    network: Path
    tokenizer: Path

    def sha256(self) -> str:
        return hashlib.sha256(self.network.read_bytes() + self.tokenizer.read_bytes()).hexdigest()


def has_extra() -> bool:
    return all(map(find_spec, EXTRA))


def find_model(folder: Path | None, repository: str = REPOSITORY, revision: str = REVISION) -> ModelFiles:
    if not has_extra():
        raise InputError(
            "sentence embeddings need the `text` extra. Install driftgate with it, "
            "or learn a baseline with the text method `lexical`."
        )
    # Both libraries report usage to their makers unless told otherwise before they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return _download(repository, revision) if folder is None else _in_folder(folder)


def pinned_model(pin: Pin, folder: Path | None) -> ModelFiles:
    files = find_model(folder, pin.repository, pin.revision)
    if files.sha256() != pin.sha256:
        raise InputError(
            f"{files.network} is not the embedding model that the baseline was learned with (SHA-256 {pin.sha256}). "
            "Set the field's `model_folder` to that model, or learn a new baseline."
        )
    return files


def _in_folder(folder: Path) -> ModelFiles:
    network = next((folder / name for name in NETWORKS if (folder / name).is_file()), None)
    if network is None or not (folder / TOKENIZER).is_file():
        raise InputError(f"model_folder is {folder}, which must hold {TOKENIZER} and one of {', '.join(NETWORKS)}")
    return ModelFiles(network, folder / TOKENIZER)


def _download(repository: str, revision: str) -> ModelFiles:
    from huggingface_hub import hf_hub_download

    try:
        # For a commit's hash, the client serves a cached file without asking the hub.
        paths = [hf_hub_download(repository, name, revision=revision) for name in (NETWORKS[0], TOKENIZER)]
    except OSError as error:
        raise InputError(
            f"{repository} is not cached, and could not be downloaded from the model hub ({type(error).__name__}). "
            f"Put its {NETWORKS[0]} and {TOKENIZER} in a folder and name that as the text model, "
            "or learn a baseline with the text method `lexical`."
        ) from error
    return ModelFiles(*map(Path, paths))


def sentence_encoder(files: ModelFiles) -> Callable[[str], Floats]:
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # on short texts, more threads mostly spin
    try:
        tokenizer = Tokenizer.from_file(files.tokenizer).compile()
        session = onnxruntime.InferenceSession(files.network, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise InputError(f"the embedding model {files.network} or its {TOKENIZER} does not load: {error}") from error
    wanted = [entry.name for entry in session.get_inputs()]
    truncation = Truncation(LONGEST_INPUT)

    def encode(text: str) -> Floats:
        # One text a run: the network scales its 8-bit numbers by the whole input, so a batch would sway its members.
        tokens = np.array([tokenizer.encode(text, padding=None, truncation=truncation).ids], np.int64)
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        point: Floats = session.run(None, {name: inputs[name] for name in wanted})[0][0].mean(axis=0)
        return point

    return encode
