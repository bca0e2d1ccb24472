"""A shop's question-answering assistant, whose model picks the intent of each query."""

import re
from typing import Any, ClassVar

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from filters.text.settings import TextSettings
from monitor.demo.story import CLASSIFIER_COLUMNS, Scene, classified

# In a phrasing, one of the choices in each pair of braces is taken.
OPENING = "{|||hi, |hello, |hey |good morning, |quick question: |sorry, but }"
CLOSING = "{|||?|?| please| thanks| - can you help?| as soon as possible}"
ITEM = "{shoes|jacket|lamp|headphones|kettle|backpack|desk|jeans|blender|watch|rug|monitor}"
KNOWN = {
    "track_order": [
        f"where {{is my order of|is the parcel with}} the {ITEM}",
        f"when will {{my|the}} {ITEM} {{arrive|be delivered|get here}}",
        "my {parcel|order|package} {is late|has not come|is stuck in transit}",
    ],
    "return_item": [
        f"how do I {{return|send back|exchange}} {{my|the}} {ITEM}",
        f"the {ITEM} {{did not fit|came in the wrong colour|came broken}}, I want a return label",
    ],
    "refund": [
        f"when do I get {{my money back|the refund}} for the {ITEM}",
        "my refund {has not come|is too small|went to the wrong card}",
    ],
    "cancel_order": [f"{{cancel|stop}} my order of the {ITEM}", f"I {{ordered|bought}} the {ITEM} by mistake"],
    "payment_problem": [
        "my {card|payment} {was declined|failed|did not go through} at the checkout",
        f"I was charged {{twice|too much}} for the {ITEM}",
    ],
    "account_access": [
        "I {forgot|need to reset|want to change} my {password|login|email address}",
        "I cannot {log in|sign in|get in} to my account",
    ],
    "stock": [
        f"when will you have the {ITEM} {{in stock|again}}",
        f"do you {{sell|have}} the {ITEM} in {{black|blue|white}}",
    ],
    "change_address": [
        "{change|update|correct} my {delivery|billing|shipping} address",
        f"send the {ITEM} to my {{office|new flat|neighbour}} instead",
    ],
}
NEW = {
    "drone_delivery": [
        "{can|will} a drone {land on|fly to|drop things on} my {balcony|roof|garden}",
        "do your drones fly {in rain|at night|in strong wind}",
    ],
    "repair_service": [
        "{book|arrange} a {technician|workshop visit} to {repair|mend} {a zip|a cracked screen|a loose hinge}",
        "what does a {repair|spare part} cost after the warranty",
    ],
    "loyalty_points": [
        "how many {loyalty|bonus|reward} points {have I earned|make a voucher}",
        "do {loyalty|reward} points expire for {gold|silver} members",
    ],
}
NEW_SHARE = 0.15
VAGUE_SHARE = 0.12  # of the queries, which are cut short


class Assistant:
    name = "assistant"
    columns = CLASSIFIER_COLUMNS
    per_second = 100
    labelled_share = 0.0  # the visitor is its only labeller
    gate_options: ClassVar[dict[str, Any]] = {"text": ["query"], "text_settings": TextSettings(method="lexical")}

    def __init__(self, random: np.random.Generator) -> None:
        self.ground_truth = _queries(1_500, random, new_share=0)
        self._model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=5))
        self._model.fit(self.ground_truth["query"].to_list(), self.ground_truth["label"].to_list())

    def edit(self, settings: dict[str, Any]) -> None:
        settings["accuracy"] = {"label_rate": 0.01}

    def serve(self, count: int, random: np.random.Generator, scene: Scene) -> pl.DataFrame:
        queries = _queries(count, random, NEW_SHARE * scene.new_crowd)
        return classified(queries, self._model, queries["query"].to_list())


def _queries(count: int, random: np.random.Generator, new_share: float) -> pl.DataFrame:
    def one_of(options: list[str]) -> str:
        return options[random.integers(len(options))]

    def filled(phrasing: str) -> str:
        return re.sub("{(.*?)}", lambda choices: one_of(choices[1].split("|")), phrasing)

    rows = []
    for _ in range(count):
        intents = NEW if random.random() < new_share else KNOWN
        intent = one_of(list(intents))
        words = filled(one_of(intents[intent])).split()
        if random.random() < VAGUE_SHARE:
            words = words[-2:]
        rows.append((filled(OPENING) + " ".join(words) + filled(CLOSING), intent))
    return pl.DataFrame(rows, ["query", "label"], orient="row")
