import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns
from filters.text import embeddings
from filters.text.filter import TextFilter
from filters.text.learning import learn_text
from filters.text.settings import TextSettings

ASKING = ["how do I", "can I", "I want to", "please help me", "is it possible to", "tell me how to"]
WANTING = ["get a refund", "return my order", "track my parcel", "change my address", "cancel my order", "pay by card"]


def texts(*values):
    return Records({"text": list(values)}, len(values))


def learn(settings=None, folder=Path(), reference=None):
    reference = reference or texts(*map(" ".join, product(ASKING, WANTING)))
    return learn_text("text", reference, Columns(), settings, None, folder)


@pytest.fixture(scope="module")
def files():
    try:
        return embeddings.find_model(None)
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture
def no_hub(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.file_download._get_metadata_or_catch_error", refuse)


@pytest.fixture
def own_model(files, tmp_path):
    (tmp_path / "minilm").mkdir()
    for file in files:
        shutil.copyfile(file, tmp_path / "minilm" / file.name)
    return TextSettings(model_folder="minilm")


def test_meaning_counts_and_not_words_and_a_cached_model_needs_no_hub(files, no_hub):
    settings, model, _, notes = learn()
    assert "all-MiniLM-L6-v2" in notes[0]
    assert (model.pin.revision, model.pin.sha256) == (embeddings.REVISION, files.sha256())
    verdicts = TextFilter("text", settings, model, Columns(), Path()).judge(
        texts("can I have my money back", "can I get a puppy")
    )
    assert verdicts.novelty[0] < verdicts.novelty[1]
    assert "unseen" in [reason.assumption for reason in verdicts.reasons[1]]


def test_a_point_does_not_depend_on_its_batch(files):
    settings, model, *_ = learn()
    batch = ["refund", "where is my parcel " * 500, "", "\udc80 😀"]
    together, apart = (TextFilter("text", settings, model, Columns(), Path()) for _ in range(2))
    np.testing.assert_array_equal(together.embed(texts(*batch)), [apart.embed(texts(text))[0] for text in batch])


def test_a_folder_serves_in_place_of_the_hub_until_its_model_changes(own_model, tmp_path, monkeypatch):
    monkeypatch.delattr(embeddings, "_download")
    settings, model, _, notes = learn(own_model, tmp_path)
    assert "minilm" in notes[0]
    assert TextFilter("text", settings, model, Columns(), tmp_path).judge(texts("can I get a refund")).fit.all()
    with (tmp_path / "minilm" / "tokenizer.json").open("a") as tokenizer:
        tokenizer.write("\n")
    with pytest.raises(InputError, match="not the embedding model that the baseline was learned with"):
        TextFilter("text", settings, model, Columns(), tmp_path)


def test_a_broken_or_empty_folder_is_explained(own_model, tmp_path):
    (tmp_path / "minilm" / "model_quantized.onnx").write_text("a pointer to a large file")
    with pytest.raises(InputError, match="does not load"):
        learn(own_model, tmp_path)
    with pytest.raises(InputError, match="must hold tokenizer"):
        learn(TextSettings(model_folder="absent"), tmp_path)


def test_a_failed_download_names_the_remedies(no_hub, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"could not be downloaded.*folder.*lexical"):
        learn()


def test_without_the_extra_the_method_is_lexical_and_embeddings_are_not_swapped_for_it(files, monkeypatch):
    settings, embedded, *_ = learn()
    monkeypatch.setattr(embeddings, "EXTRA", ("a_package_that_is_not_installed",))
    _, model, _, notes = learn()
    assert model.pin is None
    assert "install the `text` extra" in notes[0]
    with pytest.raises(InputError, match="`text` extra"):
        learn(TextSettings(method="embeddings"))
    with pytest.raises(InputError, match="`text` extra"):
        TextFilter("text", settings, embedded, Columns(), Path())


def test_texts_in_another_script_are_not_given_to_an_english_model():
    _, model, _, notes = learn(reference=texts("где мой заказ", "верните деньги", "отмените заказ"))
    assert model.pin is None
    assert "reads English" in notes[0]
