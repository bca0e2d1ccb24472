"""`driftgate truth split` and `driftgate truth audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from filters.errors import InputError
from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName, Table
from monitor.cli.reading import reads_tables
from monitor.sources.tabular.options import ReadOptions
from monitor.truth.shares import DEFAULT_SHARES, DEFAULT_SIMILARITY, MOST_SETS, parse_shares

if TYPE_CHECKING:
    from monitor.truth.audit.coverage import Live
    from monitor.truth.examples import InputChoice

Label = Annotated[str | None, typer.Option(metavar="COL", help="The right answer.", show_default="by its name")]
Prediction = Annotated[str | None, typer.Option(metavar="COL", help="The model's answer.", show_default="by its name")]
Id = Annotated[str | None, typer.Option("--id", metavar="COL", help="The record's id.", show_default="by its name")]
Texts = Annotated[
    list[str] | None, typer.Option("--text", metavar="COL", help="An input that is free text. Repeatable.")
]
Named = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="COL", help="Another input. With neither this nor --text, all other columns are."),
]
Ignored = Annotated[list[str] | None, typer.Option("--ignore", metavar="COL", help="A column that is no input.")]
Similarity = Annotated[
    float | None,
    typer.Option(
        min=0.7,
        max=1,
        help="How alike two texts must be to count as near-duplicates. 1 means exact copies only.",
        show_default=str(DEFAULT_SIMILARITY),
    ),
]


def input_choice(text: list[str] | None, named: list[str] | None, ignored: list[str] | None) -> "InputChoice":
    from monitor.truth.examples import InputChoice

    return InputChoice(tuple(text or ()), tuple(named or ()), tuple(ignored or ()))


@reads_tables
def split(
    file: Table,
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the sets. Use it again to add examples.")],
    label: Label = None,
    text: Texts = None,
    named: Named = None,
    ignored: Ignored = None,
    id_column: Id = None,
    group: Annotated[str | None, typer.Option(metavar="COL", help="Keep rows that share this value together.")] = None,
    shares: Annotated[
        str | None,
        typer.Option(help="Of train, test and blind, or by name: train=80,dev=20.", show_default=DEFAULT_SHARES),
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, max=MOST_SETS, help="Make this many folds instead.")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**63 - 1, help="Another seed makes a new split.", show_default="0")
    ] = None,
    similarity: Similarity = None,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Divide a labelled file into train, test and blind sets, by class and with near-duplicates kept together."""
    from filters.settings import Columns
    from monitor.cli.output import emit, progress_bar
    from monitor.cli.truth_views import show_split
    from monitor.truth.split import SplitRequest, split_file

    request = SplitRequest(
        columns=Columns(label=label, id=id_column),
        inputs=input_choice(text, named, ignored),
        group=group,
        shares=parse_shares(shares, folds) if shares or folds else None,
        seed=seed,
        similarity=similarity,
    )
    with progress_bar("Splitting"):
        events = split_file(file, out, request, reading)
    (emit if as_json else show_split)(events)


@reads_tables
def audit(
    file: Annotated[Path, typer.Argument(help="A labelled table, or a folder that `truth split` wrote.")],
    *,
    label: Label = None,
    text: Texts = None,
    named: Named = None,
    ignored: Ignored = None,
    id_column: Id = None,
    prediction: Prediction = None,
    labeller: Annotated[
        str | None, typer.Option(metavar="COL", help="Who gave the label.", show_default="by its name")
    ] = None,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Test data that must not leak. Repeatable.")
    ] = None,
    live: Annotated[Path | None, typer.Option(metavar="FILE", help="Live records to compare with.")] = None,
    state: Annotated[
        str | None, typer.Option(metavar="DIR|URL", help="Compare with this store's random sample.")
    ] = None,
    minimum: Annotated[int, typer.Option(min=1, help="Examples that a class needs, before 25% is added.")] = 20,
    margin: Annotated[
        float, typer.Option(min=0.0001, max=0.5, help="The wanted precision: half a 95% interval.")
    ] = 0.02,
    accuracy: Annotated[
        float | None,
        typer.Option(
            min=0.001, max=0.999, help="The accuracy to plan for.", show_default="the predictions', or the worst case"
        ),
    ] = None,
    similarity: Similarity = None,
    model: ModelName = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Check whether labelled examples are representative, consistent, numerous enough and free of leaks."""
    from filters.settings import Columns
    from monitor.cli.output import emit, progress_bar
    from monitor.cli.truth_views import show_audit
    from monitor.truth.audit.run import AuditRequest, audit_file
    from monitor.truth.audit.size import Wanted

    if live and state:
        raise InputError("Give live traffic with --live or with --state, not both.")
    request = AuditRequest(
        columns=Columns(label=label, id=id_column, prediction=prediction),
        inputs=input_choice(text, named, ignored),
        wanted=Wanted(minimum, margin, accuracy),
        labeller=labeller,
        tests=tuple(test or ()),
        live=_stored_sample(config, model, state) if state else live,
        similarity=similarity,
    )
    with progress_bar("Auditing"):
        events = audit_file(file, request, reading)
    (emit if as_json else show_audit)(events)


def _stored_sample(config: Path, model: str | None, state: str) -> "Live":
    import numpy as np

    from filters.records import Records
    from monitor.cli.workspace import Workspace
    from monitor.store import kept
    from monitor.truth.audit.coverage import Live

    workspace = Workspace(config, model, state)
    with workspace.store() as store, store.reading(workspace.name) as scope:
        samples = kept.sampled(scope)
    columns = workspace.model().reread([sample.content for sample in samples]).records.columns
    # The store has no values of sensitive fields.
    stored = {name: column for name, column in columns.items() if name not in workspace.settings.assumptions.sensitive}
    weights = np.array([sample.weight for sample in samples])
    return Live(Records(stored, len(samples)), weights, workspace.settings.columns.prediction)
