"""Learning a baseline: the gate first, then accuracy and drift from what the gate says of the reference."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_hexdigest

from filters.archive import pack
from filters.arrays import Floats
from filters.assumptions import Assumptions, FieldRules
from filters.errors import InputError
from filters.learning import learn_gate
from filters.records import Records
from filters.rules.readability import require_numbers
from filters.settings import Columns
from filters.wording import counted
from monitor.accuracy.learning import infer_task, learn_accuracy
from monitor.accuracy.scoring import learn_classes
from monitor.accuracy.settings import Task
from monitor.baseline import FOLDER, Baseline
from monitor.drift.learning import learn_drift
from monitor.pipeline.model import fingerprints
from monitor.setup.merging import rules_of
from monitor.setup.roles import doubt_roles
from monitor.sources.tabular.writing import replacing

FEWEST_RECORDS = 10
NOVEL_QUANTILE = 0.8


@dataclass(frozen=True)
class Lesson:
    """What to learn from, and what the user has said of it."""

    reference: Records
    columns: Columns
    inputs: Sequence[str]
    folder: Path
    task: Task | None = None
    weight: str | None = None
    ground_truth: Records | None = None
    gate_options: dict[str, Any] = field(default_factory=dict)  # for `learn_gate`


class Learned(NamedTuple):
    task: Task
    assumptions: Assumptions
    baseline: Baseline
    notes: list[str]


def learn(lesson: Lesson) -> Learned:
    reference, columns = lesson.reference, lesson.columns
    if len(reference) < FEWEST_RECORDS:
        raise InputError(
            f"The reference has {counted(len(reference), 'record')}. "
            f"Give at least {FEWEST_RECORDS}, and better thousands."
        )
    task, weights = lesson.task or infer_task(reference, columns), _weights(lesson)
    reference = _with_classes_respelt(reference, columns) if task == "classification" else reference
    doubts = doubt_roles(reference, columns, task, is_task_given=bool(lesson.task))
    outputs = [columns.confidence, columns.score, *[columns.prediction, columns.label] * (task == "regression")]
    require_numbers(reference, dict.fromkeys(filter(None, outputs), FieldRules(type="number")), "The reference")
    classes = reference.words(columns.label) if columns.label and task == "classification" else None
    gate = learn_gate(
        reference,
        list(lesson.inputs),
        columns,
        ground_truth=lesson.ground_truth,
        classes=classes,
        folder=lesson.folder,
        **lesson.gate_options,
    )
    assumptions = gate.assumptions
    if lesson.ground_truth is not None:
        require_numbers(lesson.ground_truth, assumptions.fields, "The ground truth")
    numeric, categorical = assumptions.numeric, assumptions.categorical
    accuracy, errors, accuracy_notes = learn_accuracy(
        reference, columns, task, gate.verdicts, numeric, categorical, weights, fingerprints(reference, assumptions)
    )
    drift, drift_notes = learn_drift(
        reference,
        [
            *numeric,
            *filter(None, [columns.confidence, columns.score, columns.prediction if task == "regression" else None]),
        ],
        categorical,
        gate.verdicts,
        reference.instants(columns.time).values if columns.time else None,
        weights,
        errors,
        labels=classes,
        predicted=columns.prediction if task == "classification" else None,
    )
    baseline = Baseline(
        columns=list(reference.columns),
        inputs=[name for name in lesson.inputs if name not in assumptions.sensitive],
        proposed=rules_of(assumptions),
        records=len(reference),
        novel_above=float(np.quantile(gate.verdicts.novelty, NOVEL_QUANTILE)),
        gate=gate.model,
        drift=drift,
        accuracy=accuracy,
    )
    return Learned(task, assumptions, baseline, [*doubts, *gate.notes, *drift_notes, *accuracy_notes])


def save_baseline(baseline: Baseline, folder: Path, model: str) -> str:
    """Returns the file's path below the folder. It is named by its content, so no baseline overwrites another."""
    data = pack(baseline)
    name = f"{FOLDER}/{model}-{xxh3_64_hexdigest(data)[:12]}.msgpack"
    with replacing(folder / name) as file:
        file.write(data)
    return name


def _with_classes_respelt(reference: Records, columns: Columns) -> Records:
    """So that all that is learned agrees on what the classes are."""
    classes = learn_classes(reference, columns, "classification", np.ones(len(reference)))
    names = filter(None, [columns.prediction, columns.label])
    respelt = {name: classes.respell(reference.words(name)).series() for name in names}
    return Records({**reference.columns, **respelt}, len(reference))


def _weights(lesson: Lesson) -> Floats | None:
    if lesson.weight is None:
        return None
    weights = lesson.reference.numbers(lesson.weight).values
    if (broken := ~(np.isfinite(weights) & (weights > 0))).any():
        raise InputError(
            f"A weight is a number above 0, but record {broken.argmax() + 1} has none in '{lesson.weight}'."
        )
    return weights
