"""One evaluation, from its files to its events."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from filters.arrays import Integers, Mask
from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns
from filters.wording import counted
from monitor.accuracy.learning import infer_task
from monitor.accuracy.settings import Task
from monitor.setup.reference import by_fields, read_reference
from monitor.setup.roles import require_columns
from monitor.sources.tables import ReadOptions
from monitor.truth import seal
from monitor.truth.audit.leakage import HeldOut, find_leaks
from monitor.truth.evaluation import scoring
from monitor.truth.evaluation.events import EvaluationSummary, Scores
from monitor.truth.evaluation.loading import FILE_COLUMN, read_predictions, with_labels, with_rival
from monitor.truth.evaluation.statement import Statement, headline_text
from monitor.truth.events import Event, Note
from monitor.truth.examples import Examples, InputChoice, require_role
from monitor.truth.manifest import Membership
from monitor.truth.shares import BLIND, DEFAULT_SIMILARITY, TRAIN

if TYPE_CHECKING:
    from monitor.pipeline.model import Model

FEWEST_AMOUNTS = 10
_AMOUNT_WITH_UNIT = r"^\p{Sc} ?-?[\d.,]+$|^-?[\d.,]+ ?[\p{Sc}\p{L}%]{1,4}$"


@dataclass(frozen=True)
class EvaluationRequest:
    files: tuple[Path, ...]
    columns: Columns = field(default_factory=Columns)
    inputs: InputChoice = field(default_factory=InputChoice)
    task: Task | None = None
    labels: Path | None = None
    against: str | None = None
    fold: str | None = None
    segments: tuple[str, ...] = ()
    training: Path | None = None
    split: Path | None = None
    statement: Path | None = None
    title: str | None = None
    model: "Model | None" = None  # of the settings file. It counts only if the predictions have its columns.

    @property
    def origin(self) -> str:
        return "standard input" if self.files == (Path("-"),) else " and ".join(map(str, self.files))

    def whole(self, *others: str | None) -> list[str | None]:
        """The columns that are not taken apart if they hold objects."""
        models = self.model.column_names if self.model else []
        return self.inputs.mentioned(self.columns, self.fold, self.against, *self.segments, *models, *others)

    def completed(self, records: Records) -> "EvaluationRequest":
        """With the settings' roles, task and segments wherever the user gave none."""
        if not self.model or not {*self.model.settings.assumptions.fields, self.model.columns.prediction} <= {
            *records.columns
        }:
            return replace(self, model=None)
        settings, given = self.model.settings, self.columns.model_dump(exclude_none=True)
        # A confidence belongs to the settings' prediction, and to no other.
        own_answers = (
            self.columns.confidence
            or self.columns.score
            or self.columns.prediction not in (None, settings.columns.prediction)
        )
        roles = {
            role: name
            for role, name in settings.columns
            if name in records.columns
            and name not in given.values()
            and not (own_answers and role in ("confidence", "score"))
        }
        return replace(
            self,
            columns=Columns(**roles | given),
            task=self.task or settings.task,
            segments=self.segments or tuple(settings.segments),
        )


def _load(request: EvaluationRequest, reading: ReadOptions) -> Records:
    records = read_predictions(request.files, reading)
    if request.model:  # its columns may be nested, or follow from the chance of each class
        records = request.model.decoder.complete(records)
    if request.labels:
        records = with_labels(records, request.origin, request.labels, request.columns, reading)
    return records


def evaluate_predictions(request: EvaluationRequest, reading: ReadOptions) -> list[Event]:
    reading = request.inputs.reading(reading, request.columns, request.fold, request.against, *request.segments)
    if (request.task or (request.model and request.model.settings.task)) == "extraction":
        answers = request.columns.label or "label", request.columns.prediction or "prediction"
        reading = reading.expecting(text=answers)  # a date that was read from a page must not be respelt
    table = _load(request, reading)
    records = by_fields(table, request.whole())
    require_columns(records, [request.fold, *request.segments], request.origin)
    request = request.completed(records)
    columns = request.inputs.roles(records, request.origin, request.columns)
    label = require_role(records, request.origin, columns, "label")
    require_role(records, request.origin, columns, "score" if columns.score else "prediction")
    if request.against and request.against not in records.columns:
        records = with_rival(records, request.origin, request.against, columns, reading)
    fold = request.fold or (FILE_COLUMN if len(request.files) > 1 else None)
    inputs = request.inputs.resolve(records, columns, fold, FILE_COLUMN, request.against)
    if request.model:
        assumptions = request.model.settings.assumptions
        inputs = inputs.within({*assumptions.fields, *request.inputs.text, *request.inputs.named})
        inputs.sensitive.extend(assumptions.sensitive)

    split = seal.find_split(table, label, columns.id, [*request.files, *filter(None, [request.labels])], request.split)
    rows, split, notes = _admit(len(records), split, request.split)
    blind = split if split and BLIND in split.counts else None
    if blind:
        seal.require_sealed(blind)
    predictions = scoring.Predictions(records, columns, request.task or _task(records, columns, request.origin)).take(
        rows
    )
    examples = Examples(predictions.records, inputs)
    gate = request.model.gate if request.model else None
    result = predictions.evaluate(request.segments, gate.judge(predictions.records).fit if gate else None)
    if not result.metrics:
        raise InputError(f"{request.origin} has {counted(result.labels, 'record')} with both a label and a prediction.")
    in_training = _in_training(examples, columns, split, request.training, reading)
    caveats = _caveats(examples, result.labels, in_training)
    scores = Scores(predictions.task, predictions.headline, split.counts if split else {}, result)
    events: list[Event] = [scores, *(scoring.across_folds(predictions, fold) if fold else ())]
    if request.against:
        events.append(scoring.compare(predictions, request.against))

    evaluated = Examples(predictions.records.take(np.flatnonzero(np.isfinite(predictions.losses))), inputs)
    statement = Statement(
        request.title, scores, events, evaluated, columns, gate.assumptions if gate else None, caveats
    )
    if request.statement:
        statement.write(request.statement)
    if blind:
        seal.break_seal(blind, headline_text(scores))
        statement.write(seal.kept_statement(blind))
        notes.append(f"The blind set is now used up. Its statement is kept as {seal.kept_statement(blind)}.")
    else:  # mending a blind set's mistakes would fit the model to it
        events += scoring.mistakes(predictions, examples, in_training, rows)
    summary = EvaluationSummary(len(rows), result.labels, str(request.statement) if request.statement else None)
    return [*events, *map(Note, caveats + notes), summary]


def evaluate_clusters(request: EvaluationRequest, column: str, reading: ReadOptions) -> list[Event]:
    from monitor.truth.evaluation.clustering import score_clustering

    table = _load(request, request.inputs.reading(reading, request.columns, column))
    records = by_fields(table, request.whole(column))
    columns = request.inputs.roles(records, request.origin, request.columns)
    require_columns(records, [column, request.fold, *request.segments], request.origin)
    label = None if columns.label == column else columns.label
    examples = Examples(records, request.inputs.resolve(records, columns, column, FILE_COLUMN))
    summary = EvaluationSummary(len(records), records.words(label or "").series().count())
    return [
        *score_clustering(examples, column, label),
        Note(f"Distances are by {', '.join(examples.inputs.names)}."),
        summary,
    ]


def _task(records: Records, columns: Columns, origin: str) -> Task:
    """Amounts with their unit beside them would pass for classes, of which hardly one is predicted rightly."""
    task, labels = (
        infer_task(records, columns),
        records.words(columns.label or "").series().drop_nulls().unique().sort(),
    )
    amounts = labels.filter(labels.str.contains(_AMOUNT_WITH_UNIT))
    if len(amounts) > max(len(records) / 2, FEWEST_AMOUNTS):
        raise InputError(
            f"{origin} has labels such as {amounts[0]!r}. Remove the unit, or say what they are with --task."
        )
    return task


def _admit(size: int, split: Membership | None, named: Path | None) -> tuple[Integers, Membership | None, list[str]]:
    """The rows to evaluate. Blind examples that are mixed in with others stay sealed, and out."""
    if not split:
        return np.arange(size), None, [f"These records are not from the split in {named}."] * bool(named)
    is_blind = split.within(BLIND)
    if is_blind.mean() > 0.5 or not is_blind.any():
        return np.arange(size), split, []
    note = f"Left out {counted(int(is_blind.sum()), 'record')} of the blind set of {split.folder}."
    return np.flatnonzero(~is_blind), Membership(split.folder, split.manifest, split.sets[~is_blind]), [note]


def _in_training(
    examples: Examples, columns: Columns, split: Membership | None, file: Path | None, reading: ReadOptions
) -> Mask:
    if not file:
        return split.within(TRAIN) if split else np.zeros(len(examples), bool)
    training = read_reference(file, reading.expecting(examples.records.columns), examples.records.columns)
    inputs = examples.inputs.within(training.columns)
    if inputs.names:
        leaks = find_leaks(Examples(training, inputs), HeldOut("", examples.records), None, DEFAULT_SIMILARITY)
        return np.isin(np.arange(len(examples)), [leak.row for leak in leaks])
    if columns.id not in training.columns:
        raise InputError(f"{file} shares neither an input nor an id with the predictions, so nothing can be matched.")
    ours, theirs = (records.words(columns.id or "").series() for records in (examples.records, training))
    return ours.is_in(theirs.implode()).fill_null(False).to_numpy()


def _caveats(examples: Examples, evaluated: int, in_training: Mask) -> list[str]:
    """What a reader of the figures must know, the client included."""
    repeats = len(examples) - len(np.unique(examples.keys)) if examples.inputs.text else 0
    counts = {
        "Records that are in the training data, or nearly so, and flatter the result": int(in_training.sum()),
        "Records left out, as their label or prediction is missing or unreadable": len(examples) - evaluated,
        "Records that repeat another's text, and make the intervals a little too narrow": repeats,
    }
    return [f"{what}: {count:,} of {len(examples):,}." for what, count in counts.items() if count]
