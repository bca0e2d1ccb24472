from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from filters.archive import pack, unpack
from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns
from filters.text import learning
from filters.text.filter import TextFilter
from filters.text.learning import learn_text
from filters.text.model import TextModel
from filters.text.neighbours import placing
from filters.text.settings import TextSettings
from filters.text.words import split_words
from tests.support.questions import questions

COLUMNS = Columns(label="label", prediction="prediction", confidence="confidence")
LEXICAL = TextSettings(method="lexical")
NEW_TOPIC = (0, 0, 0, 0, 1)
CARD = "4111 1111 1111 1111"


def served(count, seed, **mix):
    confidence = np.random.default_rng(seed).beta(8, 2, count)
    return questions(count, seed, accuracy=0.95, **mix).with_columns(confidence=confidence)


def learn(reference, truth=None, settings=LEXICAL):
    truth = None if truth is None else Records.from_frame(truth)
    settings, model, verdicts, notes = learn_text(
        "text", Records.from_frame(reference), COLUMNS, settings, truth, Path()
    )
    return TextFilter("text", settings, unpack(pack(model), TextModel), COLUMNS, Path()), verdicts, notes


def judge(text_filter, frame):
    return text_filter.judge(Records.from_frame(frame))


def reasons(text_filter, text):
    verdicts = text_filter.judge(Records({"text": [text]}, 1))
    return {reason.assumption: reason.message for reason in verdicts.reasons.get(0, [])}


@pytest.fixture(scope="module")
def text_filter():
    return learn(served(1_000, 1), questions(1_500, 2))[0]


@pytest.mark.parametrize("absent", [[], ["prediction"], ["confidence"], ["prediction", "confidence"]])
def test_a_new_topic_is_refused_and_known_ones_pass_whatever_the_model_has_said(text_filter, absent):
    known = judge(text_filter, served(1_500, 3).drop(absent))
    new = judge(text_filter, served(200, 4, shares=NEW_TOPIC).drop(absent))
    assert 0.98 < known.fit.mean() < 1
    assert known.novelty.mean() == pytest.approx(0, abs=0.15)
    assert known.novelty.std() == pytest.approx(1, abs=0.15)
    assert new.fit.mean() < 0.5
    assert roc_auc_score([0] * known.size + [1] * new.size, [*known.novelty, *new.novelty]) > 0.97


def test_the_models_doubt_counts_but_never_refuses_a_training_text(text_filter):
    fresh = served(50, 5)
    doubted, trusted = (judge(text_filter, fresh.with_columns(confidence=chance)).novelty for chance in (0.2, 0.99))
    assert (doubted > trusted).all()
    assert judge(text_filter, questions(1_500, 2).with_columns(confidence=0.0, prediction=pl.lit("topic3"))).fit.all()


@pytest.mark.parametrize("truth", ["apart", "none", "includes the reference"])
def test_the_held_out_reference_looks_like_fresh_traffic(truth):
    reference, others = served(500, 6), served(500, 7)
    truths = {"apart": others, "none": None, "includes the reference": pl.concat([others, reference])}
    learned, held_out, _ = learn(reference, truths[truth])
    fresh = judge(learned, served(2_000, 8))
    assert fresh.fit.mean() > 0.975
    for before, after in zip(held_out.signals, fresh.signals, strict=True):
        assert ks_2samp(before.values, after.values).pvalue > 0.001, before.name


def test_repetitive_traffic_neither_tightens_the_limit_nor_looks_like_drift():
    popular = served(100, 9)
    learned, held_out, _ = learn(popular.sample(1_000, with_replacement=True, seed=1))
    again = judge(learned, popular.sample(1_000, with_replacement=True, seed=2))
    assert held_out.novelty.mean() == pytest.approx(again.novelty.mean(), abs=0.2)
    assert judge(learned, served(500, 10)).fit.mean() > 0.97


def test_signals_move_when_the_mix_of_topics_does(text_filter):
    usual, shifted = (
        judge(text_filter, served(500, 11)),
        judge(text_filter, served(500, 12, shares=(0.1, 0.2, 0.3, 0.4))),
    )
    pairs = zip(usual.signals, shifted.signals, strict=True)
    moved = {before.name for before, after in pairs if ks_2samp(before.values, after.values).pvalue < 1e-4}
    assert "topic of text" in moved
    assert any(name.startswith("direction") for name in moved)
    assert "length of text" not in moved


def test_a_verdict_is_the_same_in_any_batch(text_filter):
    frame = pl.concat([served(200, 13), served(20, 14, shares=NEW_TOPIC)])
    frame = frame.with_columns(
        pl.when(pl.int_range(pl.len()) % step > 0).then(name) for step, name in ((7, "text"), (3, "confidence"))
    )
    whole, alone = judge(text_filter, frame), [judge(text_filter, row) for row in frame.iter_slices(1)]
    assert whole.novelty.tolist() == [single.novelty[0] for single in alone]
    assert whole.reasons == {row: single.reasons[0] for row, single in enumerate(alone) if not single.fit[0]}
    for place, signal in enumerate(whole.signals):
        np.testing.assert_array_equal(signal.values, [single.signals[place].values[0] for single in alone])
    assert [signal.name for signal in judge(text_filter, frame[:0]).signals] == [each.name for each in whole.signals]


@pytest.mark.parametrize(
    ("assumption", "template", "quoted"),
    [
        ("emoji", "{} 😀", "😀"),
        ("emoji", "{} 1\ufe0f\u20e3", "1"),
        ("script", "{} спасибо", "Cyrillic"),
        ("script", "{} 谢谢", "CJK"),
        ("text_length", "{0} {0} {0}", "characters"),
        ("text_length", "  ", "0 characters"),
        ("unknown_words", "qwerty asdfgh zxcvbn uiopjk", "qwerty"),
        ("oversized", "{}" + "x" * 1_000_000, "1,000,0"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_plain_signs_are_named(text_filter, assumption, template, quoted):
    assert quoted in reasons(text_filter, template.format(questions(1, 15)["text"][0]))[assumption]


@pytest.mark.parametrize("addition", ["café", "5 µg", "£20 ©", "\udc80", "\0", "12345 678 90"], ids=ascii)
def test_accents_symbols_and_numbers_are_no_sign(text_filter, addition):
    assert not reasons(text_filter, f"{questions(1_500, 2)['text'][0]} {addition}")


def test_what_training_texts_have_is_no_sign():
    learned, *_ = learn(served(200, 16).with_columns(pl.col("text") + " спасибо 😀"))
    assert not reasons(learned, f"{questions(1, 17)['text'][0]} спасибо 🎉")


def test_values_that_are_no_text_are_read_as_text_or_as_missing(text_filter):
    records = Records({"text": [None, 17, {"a": [1]}, float("nan")], "confidence": ["sure", 7, None, 0.5]}, 4)
    verdicts = text_filter.judge(records)
    assert verdicts.fit.tolist() == [True, False, False, True]
    assert np.isfinite(verdicts.novelty).all()
    assert np.linalg.norm(text_filter.embed(records), axis=1) == pytest.approx([0, 1, 1, 0], abs=0.02)


def test_a_repeated_text_is_encoded_once_and_cards_never_reach_the_encoder(monkeypatch):
    seen = []

    def encode(text):
        seen.append(text)
        return np.random.default_rng(len(seen)).normal(size=16)

    monkeypatch.setattr("filters.text.filter.lexical_encoder", lambda _: encode)
    learned, *_ = learn(served(50, 18).with_columns(pl.col("text") + f" {CARD}"))
    assert len(seen) == 50
    assert not any("4111" in text for text in seen)
    seen.clear()
    for text in (f"charge {CARD}", f"  charge  {CARD}\n"):
        judge(learned, pl.DataFrame({"text": [text] * 3}))
    assert seen == ["charge **** **** **** 1111"]


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr("filters.text.neighbours.CACHED_TEXTS", 10)
    place = placing(lambda _: np.ones(4))
    for number in range(100):
        place(str(number))
    assert place.cache_info().currsize == 10


def test_the_baseline_spells_out_no_rare_word():
    reference = served(300, 19)
    named = reference.with_columns(reference["text"].scatter(0, "this is wilhelmina okonkwo writing"))
    assert b"okonkwo" not in pack(learn(named)[0].model)


def test_a_large_ground_truth_is_bounded_and_keeps_its_rare_classes(monkeypatch):
    monkeypatch.setattr(learning, "MOST_EXAMPLES", 200)
    monkeypatch.setattr(learning, "MOST_READ", 1_000)
    learned, *_ = learn(served(100, 20), questions(10_000, 21, shares=(0.97, 0.01, 0.01, 0.01)))
    assert np.bincount(learned.model.examples.classes).tolist() == [50] * 4
    assert learned.model.vocabulary.texts <= 1_000


@pytest.mark.parametrize("labels", [None, "amounts"])
def test_it_needs_no_classes(labels):
    reference = questions(600, 22).select("text", **({"label": np.arange(600) / 7} if labels else {}))
    learned, *_ = learn(reference)
    assert judge(learned, questions(500, 23)).fit.mean() > 0.97
    assert judge(learned, questions(100, 24, shares=NEW_TOPIC)).fit.mean() < 0.5


@pytest.mark.parametrize("texts", [[None] * 5, ["same"] * 50, ["one", "two"]])
def test_too_few_texts_are_reported_and_refuse_nothing(texts):
    learned, verdicts, notes = learn(pl.DataFrame({"text": texts}, {"text": pl.String}))
    assert verdicts.fit.all()
    assert "fewer than 30" in notes[-1]
    assert not reasons(learned, "anything else 😀")


def test_a_ground_truth_without_the_field_is_an_error():
    with pytest.raises(InputError, match="no column 'text'"):
        learn(served(50, 25), questions(50).rename({"text": "query"}))


def test_words_are_found_in_any_script():
    assert split_words("Don't pay 20 EUR, don't!") == ["don't", "pay", "eur"]
    assert split_words("退款 refund मेरा खाता") == ["退", "款", "refund", "मेरा", "खाता"]


def test_replay_is_quiet_until_users_ask_about_something_new(empty_folder):
    empty_folder.run("init", empty_folder.save(questions(1_000, 26)), "--text", "text", "--text-method", "lexical")
    usual, changed = questions(3_000, 27), questions(1_000, 28, first=3_000, shares=(0.32, 0.24, 0.16, 0.08, 0.2))
    alarms = empty_folder.replay(pl.concat([usual, changed]).drop("label")).of_type("alarm")
    assert {alarm["kind"] for alarm in alarms} == {"data_drift", "unfit_rate"}
    assert all(alarm["record"] > usual.height and alarm["fields"] == ["text"] for alarm in alarms)
