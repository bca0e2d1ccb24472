"""`driftgate evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from filters.errors import InputError
from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName
from monitor.cli.reading import reads_tables
from monitor.cli.truth import Id, Ignored, Label, Named, Prediction, Texts, input_choice
from monitor.sources.tabular.options import ReadOptions

if TYPE_CHECKING:
    from monitor.pipeline.model import Model


@reads_tables
def evaluate(
    files: Annotated[list[Path], typer.Argument(help="A table of predictions, or one for each fold.")],
    *,
    label: Label = None,
    prediction: Prediction = None,
    confidence: Annotated[str | None, typer.Option(metavar="COL", help="The chance of the predicted class.")] = None,
    score: Annotated[str | None, typer.Option(metavar="COL", help="The chance of the positive class.")] = None,
    id_column: Id = None,
    time: Annotated[str | None, typer.Option(metavar="COL", help="When the record was made.")] = None,
    text: Texts = None,
    named: Named = None,
    ignored: Ignored = None,
    task: Annotated[
        Literal["classification", "regression", "extraction"] | None, typer.Option(show_default="from the predictions")
    ] = None,
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="Take the labels from this table, by id.")] = None,
    fold: Annotated[str | None, typer.Option(metavar="COL", help="Each record's cross-validation fold.")] = None,
    segment: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Report each of its values. Repeatable.")
    ] = None,
    against: Annotated[str | None, typer.Option(metavar="COL|FILE", help="Another model's predictions.")] = None,
    training: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The examples that the model learned from.")
    ] = None,
    split: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The split that the records come from.", show_default="one nearby"),
    ] = None,
    cluster: Annotated[str | None, typer.Option(metavar="COL", help="Score this clustering instead.")] = None,
    statement: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write the accuracy statement.")] = None,
    title: Annotated[str | None, typer.Option(help="The model's name on the statement.")] = None,
    model: ModelName = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Measure a model on a file of predictions, compare it with another, or score a clustering."""
    from filters.settings import Columns
    from monitor.cli.evaluate_views import show_evaluation
    from monitor.cli.output import emit, progress_bar
    from monitor.truth.evaluation.run import EvaluationRequest, evaluate_clusters, evaluate_predictions

    if cluster and (statement or against or fold or training or segment):
        raise InputError("--cluster goes without --statement, --against, --fold, --training and --segment.")
    request = EvaluationRequest(
        files=tuple(files),
        columns=Columns(
            label=label, prediction=prediction, confidence=confidence, score=score, id=id_column, time=time
        ),
        inputs=input_choice(text, named, ignored),
        task=task,
        labels=labels,
        against=against,
        fold=fold,
        segments=tuple(segment or ()),
        training=training,
        split=split,
        statement=statement,
        title=title,
        model=None if cluster else _monitored(config, model),
    )
    with progress_bar("Evaluating"):
        events = evaluate_clusters(request, cluster, reading) if cluster else evaluate_predictions(request, reading)
    (emit if as_json else show_evaluation)(events)


def _monitored(config: Path, name: str | None) -> "Model | None":
    """The settings are optional here: with none, or with several models and no choice, the file speaks for itself."""
    if not name and config == DEFAULT_CONFIG and not config.exists():
        return None
    from monitor.config import Project
    from monitor.pipeline.model import Model

    project = Project.load(config)
    if not name and len(project.settings.models) > 1:
        return None
    name = project.model_name(name)
    return Model(name, project.settings.models[name], project.folder)
