"""Training the demo's models, and setting driftgate up for them as `init` would."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from filters.records import Records
from monitor import settings_file
from monitor.demo.assistant import Assistant
from monitor.demo.deliveries import Deliveries
from monitor.demo.loans import Loans
from monitor.demo.story import CALM, Business
from monitor.setup.learning import Lesson, learn, save_baseline

REFERENCE_RECORDS = 4_000


def train() -> list[Business]:
    """The same models every time, so that traffic from one process fits baselines from another."""
    random = np.random.default_rng(0)
    return [Loans(random), Assistant(random), Deliveries(random)]


def topic(model: str, kind: str) -> str:
    return f"{model}.{kind}"


def set_up(businesses: Sequence[Business], config: Path, with_topics: bool) -> None:
    random = np.random.default_rng(1)
    for business in businesses:
        reference = Records.from_frame(business.serve(REFERENCE_RECORDS, random, CALM))
        inputs = [name for name in business.ground_truth.columns if name != "label"]
        untimed = business.columns.model_copy(update={"id": None, "time": None})
        truth = Records.from_frame(business.ground_truth)
        learned = learn(
            Lesson(reference, untimed, inputs, config.parent, ground_truth=truth, gate_options=business.gate_options)
        )
        settings_file.add_model(
            config,
            business.name,
            task=learned.task,
            columns=business.columns,
            segments=[],
            messages={},
            version="v1",
            baseline=save_baseline(learned.baseline, config.parent, business.name),
            assumptions=learned.assumptions,
        )
        topics = {"topic": topic(business.name, "records"), "labels_topic": topic(business.name, "labels")}
        with settings_file.editing(config) as document:
            document["models"][business.name].update(topics if with_topics else {})
            business.edit(document["models"][business.name])
