"""`driftgate init`."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from filters.errors import InputError
from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config
from monitor.cli.reading import reads_tables
from monitor.sources.tabular.options import ReadOptions

if TYPE_CHECKING:
    from monitor.setup.learning import Learned

DEFAULT_NAME = "default"
FIRST_VERSION = "v1"


def _column(help_text: str, *names: str) -> Any:
    return typer.Option(*names, metavar="COL", help=help_text, show_default=False)


Reference = Annotated[
    Path, typer.Argument(help="Labelled records with predictions, which the model was not trained on.")
]
GroundTruth = Annotated[
    Path | None, typer.Option(help="The training examples, so that what the model has seen is known.")
]
Weight = Annotated[str | None, _column("How many live records each row stands for, in a rebalanced reference.")]
Version = Annotated[
    str | None, typer.Option(metavar="NAME", help="The version of the model that made the predictions.")
]


@reads_tables
def init(
    reference: Reference,
    *,
    label: Annotated[str | None, _column("The right answer.")] = None,
    prediction: Annotated[str | None, _column("The model's answer.")] = None,
    confidence: Annotated[str | None, _column("The chance of the predicted class.")] = None,
    score: Annotated[str | None, _column("The chance of the positive class.")] = None,
    probabilities: Annotated[
        str | None, _column("Each class's chance: a column of lists or objects, or a prefix such as 'p_*'.")
    ] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="The classes, in the order of such a list.")
    ] = None,
    record_id: Annotated[str | None, _column("What labels find their record by.", "--id")] = None,
    time: Annotated[str | None, _column("When the prediction was made.")] = None,
    version_column: Annotated[str | None, _column("Which version of the model made it.")] = None,
    text: Annotated[list[str] | None, _column("An input that is free text. Repeat for more.")] = None,
    image: Annotated[list[str] | None, _column("An input that is an image: base64, or a path.")] = None,
    ignore: Annotated[list[str] | None, _column("A column that is no input.")] = None,
    sensitive: Annotated[list[str] | None, _column("An input whose values must never be stored.")] = None,
    segment: Annotated[list[str] | None, _column("An input whose values are each watched on their own.")] = None,
    weight: Weight = None,
    task: Annotated[
        Literal["classification", "regression", "extraction"] | None, typer.Option(help="Inferred if left out.")
    ] = None,
    ground_truth: GroundTruth = None,
    text_method: Annotated[
        Literal["auto", "embeddings", "lexical"],
        typer.Option(help="auto takes embeddings if the `text` extra is there."),
    ] = "auto",
    text_model: Annotated[str | None, typer.Option(metavar="DIR", help="A folder with the embedding model.")] = None,
    image_folder: Annotated[
        str | None, typer.Option(metavar="DIR", help="The folder that image paths are under.")
    ] = None,
    version: Version = None,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="The model's name, to add it beside others.")
    ] = DEFAULT_NAME,
    force: Annotated[
        bool, typer.Option("--force", help="Replace this model's settings, and your edits to them.")
    ] = False,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Learn the assumptions and the baseline from a reference, and write driftgate.yaml."""
    _refuse_to_overwrite(config, model, force)

    from filters.image.settings import ImageSettings
    from filters.settings import Columns
    from filters.text.settings import TextSettings
    from monitor import settings_file
    from monitor.cli.output import progress_bar
    from monitor.setup.learning import Lesson, learn, save_baseline
    from monitor.setup.reference import Chances, read_reference
    from monitor.setup.roles import (
        USUAL_NAMES,
        Provenance,
        complete_roles,
        live_roles,
        named_columns,
        require_columns,
        version_of,
    )

    given = Columns(
        id=record_id,
        time=time,
        prediction=prediction,
        confidence=confidence,
        score=score,
        label=label,
        version=version_column,
    )
    roles = [column for _, column in given]
    unrespelt = [record_id or USUAL_NAMES["id"][0], version_column, *(text or ()), *(image or ())]
    unrespelt += [prediction or "prediction", label or "label"] if task == "extraction" else []
    reading = reading.expecting(roles, text=unrespelt, time=time)
    with progress_bar("Learning the baseline"):
        records = read_reference(reference, reading, [*roles, probabilities])
        chances = Chances.of(records, probabilities, classes, given)
        records, given = chances.completed(records), chances.roles
        require_columns(records, [*roles, weight], reference)
        text, image, ignore, sensitive, segment = (
            named_columns(records, names, reference) for names in (text, image, ignore, sensitive, segment)
        )
        columns, notes = complete_roles(records, given, [*text, *image, *ignore, *sensitive, *segment, weight or ""])
        truth = read_reference(ground_truth, reading, roles) if ground_truth else None
        if truth is not None:
            require_columns(truth, [*text, *image], ground_truth)
        not_inputs = {*ignore, weight, *Provenance, *chances.columns, *(column for _, column in columns)}
        gate_options = {"text": text, "image": image, "sensitive": sensitive} | {
            "text_settings": TextSettings(method=text_method, model_folder=_as_setting(text_model, config)),
            "image_settings": ImageSettings(folder=_as_setting(image_folder, config)) if image_folder else None,
        }
        inputs = [name for name in records.columns if name not in not_inputs]
        learned = learn(Lesson(records, columns, inputs, config.parent, task, weight, truth, gate_options))
    settings_file.add_model(
        config,
        model,
        task=learned.task,
        columns=live_roles(records, columns),
        segments=segment,
        messages=chances.settings,
        version=version or version_of(records, columns) or FIRST_VERSION,
        baseline=save_baseline(learned.baseline, config.parent, model),
        assumptions=learned.assumptions,
    )
    _report(
        model, config, columns.model_dump(exclude_none=True), learned._replace(notes=notes + learned.notes), as_json
    )


def _as_setting(folder: str | None, config: Path) -> str | None:
    """A typed path starts at the working folder, and one in the settings at their file."""
    return os.path.relpath(folder, config.parent.resolve()) if folder and not os.path.isabs(folder) else folder


def _refuse_to_overwrite(config: Path, model: str, force: bool) -> None:
    from filters.settings import read_yaml
    from monitor.config import NAME_PATTERN

    if not re.match(NAME_PATTERN, model):
        raise InputError(f"--model is {model!r}. A name has up to 64 letters, digits, dots, dashes and underscores.")
    if config.exists() and not force and model in (read_yaml(config).get("models") or {}):
        raise InputError(
            f"{config} already has the model '{model}'. After retraining, `driftgate baseline add` keeps your edits. "
            "To add another model give --model NAME, and to start again give --force."
        )


def _report(model: str, config: Path, roles: dict[str, str], learned: "Learned", as_json: bool) -> None:
    from monitor.cli.output import emit, say, show_table

    types: dict[str, list[str]] = {}
    for name, rules in learned.assumptions.fields.items():
        types.setdefault("sensitive" if rules.sensitive else rules.type, []).append(name)
    if as_json:
        facts = {"model": model, "task": learned.task, "records": learned.baseline.records}
        emit([{"type": "baseline", **facts, "columns": roles, "inputs": types, "notes": learned.notes}])
        return
    say(f"Learned '{model}', a model for {learned.task}, from {learned.baseline.records:,} records.", "bold")
    show_table(
        "Columns",
        ["Role or type", "Columns"],
        [*roles.items(), *((kind, ", ".join(names)) for kind, names in types.items())],
    )
    say()
    for note in learned.notes:
        say(f"- {note}")
    say(f"\nWrote {config}. Read its rules, then try `driftgate replay FILE` or `driftgate run`.", "green")
