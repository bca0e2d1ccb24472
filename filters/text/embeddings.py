"""Texts as points of meaning, by a sentence-embedding model in ONNX."""

import hashlib
import os
import re
from collections.abc import Callable
from importlib.util import find_spec
from operator import itemgetter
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
POOLING_SETTINGS = "1_Pooling/config.json"  # where sentence-transformers keeps them
POOLINGS: dict[str, Callable[[Floats], Floats]] = {"mean": lambda tokens: tokens.mean(axis=0), "cls": itemgetter(0)}
POOLED_OUTPUT = "sentence_embedding"
LONGEST_INPUT = 128  # tokens
EXTRA = ("huggingface_hub", "onnxruntime", "tokenizers")


class Pin(msgspec.Struct):
    """The model that a baseline was learned with. Another model's points could not be compared with its own."""

    repository: str
    revision: str
    sha256: str  # of the network, its weights if they lie beside it, and the tokenizer
    pooling: str = "mean"


class ModelFiles(NamedTuple):
    network: Path
    tokenizer: Path

    def sha256(self) -> str:
        weights = sorted(self.network.parent.glob(f"{self.network.name}[._]data*"))
        digest = hashlib.sha256()
        for path in (self.network, *weights, self.tokenizer):
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()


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


def pin_model(folder: Path | None) -> Pin:
    return Pin(REPOSITORY, REVISION, find_model(folder).sha256(), _pooling(folder))


def pinned_model(pin: Pin, folder: Path | None) -> ModelFiles:
    files = find_model(folder, pin.repository, pin.revision)
    if files.sha256() != pin.sha256:
        raise InputError(
            f"{files.network} is not the embedding model that the baseline was learned with (SHA-256 {pin.sha256}). "
            "Set the field's `model_folder` to that model. To change models, keep one version under `baselines` in the "
            "settings, and learn it again with `driftgate baseline add REFERENCE --version NAME`."
        )
    return files


def _in_folder(folder: Path) -> ModelFiles:
    network = next((folder / name for name in NETWORKS if (folder / name).is_file()), None)
    if network is None or not (folder / TOKENIZER).is_file():
        raise InputError(f"model_folder is {folder}, which must hold {TOKENIZER} and one of {', '.join(NETWORKS)}")
    return ModelFiles(network, folder / TOKENIZER)


def _pooling(folder: Path | None) -> str:
    """Older settings have a flag for each way to pool, such as `pooling_mode_cls_token`."""
    if folder is None or not (path := folder / POOLING_SETTINGS).is_file():
        return "mean"
    try:
        settings = msgspec.json.decode(path.read_bytes(), type=dict)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    flags = [re.fullmatch("pooling_mode_(.+?)(_tokens?)?", key) for key, is_set in settings.items() if is_set]
    return str(settings.get("pooling_mode") or " and ".join(flag[1] for flag in flags if flag) or "mean")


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


def sentence_encoder(files: ModelFiles, pooling: str) -> Callable[[str], Floats]:
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # on short texts, more threads mostly spin
    try:
        tokenizer = Tokenizer.from_file(files.tokenizer).compile()
        session = onnxruntime.InferenceSession(files.network, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower class
        raise InputError(f"the embedding model {files.network} or its {TOKENIZER} does not load: {error}") from error
    wanted = {entry.name for entry in session.get_inputs()}
    outputs = [entry.name for entry in session.get_outputs()]
    is_pooled = POOLED_OUTPUT in outputs
    if not is_pooled and pooling not in POOLINGS:
        raise InputError(f"{files.network} is pooled by {pooling}. Use a model that is pooled by mean or cls.")
    output, truncation = POOLED_OUTPUT if is_pooled else outputs[0], Truncation(LONGEST_INPUT)

    def encode(text: str) -> Floats:
        # One text a run: the network scales its 8-bit numbers by the whole input, so a batch would sway its members.
        tokens = np.array([tokenizer.encode(text, padding=None, truncation=truncation).ids], np.int64)
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        answer: Floats = session.run([output], {name: inputs[name] for name in wanted & inputs.keys()})[0][0]
        return answer if is_pooled else POOLINGS[pooling](answer)

    try:
        (_width,) = encode("a trial").shape
    except Exception as error:
        raise InputError(
            f"{files.network} is no embedding model for its {TOKENIZER}. It must take tokens, "
            f"and give a vector for each or a `{POOLED_OUTPUT}`. A trial failed with: {error}"
        ) from error
    return encode
