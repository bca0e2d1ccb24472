"""`driftgate labels`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from filters.errors import InputError
from filters.wording import counted
from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName, State, Table
from monitor.cli.reading import reads_tables
from monitor.sources.tabular.options import ReadOptions

if TYPE_CHECKING:
    from monitor.pipeline.intake import Intake
    from monitor.pipeline.judge import Judge

STREAM = "label files"
LISTED = 50
MOST_EXPORTED = 100_000


@reads_tables
def import_labels(
    file: Table,
    *,
    complaints: Annotated[
        bool, typer.Option("--complaints", help="People volunteered these, so they are no sample of the traffic.")
    ] = False,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Join a table of id and label, and perhaps labeller, to the stored records."""
    from monitor.cli.output import emit, say
    from monitor.cli.workspace import Workspace
    from monitor.pipeline.intake import Intake
    from monitor.pipeline.judge import Judge
    from monitor.report import Overview
    from monitor.spelling import summary_event

    workspace = Workspace(config, model, state)
    watched = workspace.model()
    with workspace.store("create") as store:
        judge = Judge(watched, store, workspace.retention)
        count = post_file(file, reading, Intake(watched, store), judge, "complaint" if complaints else None)
        judge.publish()
        overview = Overview.read(store, watched.name)
    if as_json:
        emit([summary_event(overview, workspace.settings.task)])
        return
    labelled, records = overview.report.labels, overview.totals["records"]
    say(f"Imported {counted(count, 'label')}. Records that now have one: {labelled:,} of {records:,}.")
    if waiting := overview.report.labels_waiting:
        subject = counted(waiting, "label matches", "labels match")
        say(f"{subject} no record yet, and will wait for it: `driftgate labels unmatched`.", "yellow")


def post_file(file: Path, reading: ReadOptions, intake: "Intake", judge: "Judge", origin: str | None = None) -> int:
    """Store and join a file's labels, and return how many it had. An import can be repeated without harm."""
    import polars as pl

    from monitor.cli.output import progress_bar, remark
    from monitor.formats.label_shapes import EXPORTED_ID
    from monitor.formats.labels import NO_LABEL, Labels, label_columns, read_labels
    from monitor.pipeline.delivery import Delivery
    from monitor.sources.files import decoded_batches, expecting

    roles, rows, count, blank, needs = intake.model.columns, 0, 0, 0, ""
    reading = expecting(reading, intake.model.settings).expecting(
        label_columns(roles), text=["id", EXPORTED_ID, "labeller"]
    )
    with progress_bar("Reading labels") as progress:
        for decoded, messages in decoded_batches(file, reading, intake.model.label_decoder, progress):
            labels = read_labels(decoded, roles)
            broken = [(row, fault) for row, fault in sorted(labels.faults.items()) if fault != NO_LABEL]
            needs = f"Labels need an id and a label, and this file has {', '.join(decoded.names[:LISTED])}."
            if broken:
                row, fault = broken[0]
                raise InputError(f"{file}, record {rows + row + 1}: {fault}. {needs} Stored before it: {count:,}.")
            given = labels.rows.with_columns(origin=pl.lit(origin)) if origin else labels.rows
            intake.take_labels(Labels(given, {}), Delivery(STREAM, messages))
            rows, count, blank = rows + len(decoded.records), count + given.height, blank + len(labels.faults)
    if not count:
        raise InputError(f"No row of {file} has a label. {needs}")
    with progress_bar("Joining labels"):
        for _ in judge.drain():
            pass
    if blank:
        remark(f"Passed over {counted(blank, 'row')} of {file} with no label.")
    return count


def export(
    out: Annotated[Path, typer.Argument(help="A table file, whose empty column `label` is for the answers.")],
    label_studio: Annotated[
        bool, typer.Option("--label-studio", help="Write tasks for Label Studio, as JSON.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="At most so many, the oldest first.")] = MOST_EXPORTED,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Write the records that the sampler picked and nobody has labelled, without their predictions."""
    from monitor.cli.output import say
    from monitor.cli.workspace import Workspace
    from monitor.sources.label_queue import write_sheet, write_tasks
    from monitor.store import kept

    workspace = Workspace(config, model, state)
    with workspace.store() as store, store.reading(workspace.name) as scope:
        requests, waiting = kept.open_requests(scope, limit), kept.count_open_requests(scope)
    if not requests:
        say("No record waits for a label. Records are picked once accuracy.label_rate or labels_per_day is set.")
        return
    (write_tasks if label_studio else write_sheet)(workspace.model(), requests, out)
    written = f"{len(requests):,} of {counted(waiting, 'waiting record')}"
    say(f"Wrote {written} to {out}. Bring the answers in with `labels import`.")


def unmatched(
    out: Annotated[Path | None, typer.Option(help="Write them all to this table file.")] = None,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """List the labels that match no record."""
    from monitor.cli.output import emit, say, show_table
    from monitor.cli.workspace import Workspace
    from monitor.sources.tables import write_table
    from monitor.store import labels

    workspace = Workspace(config, model, state)
    with workspace.store() as store, store.reading(workspace.name) as scope:
        found = labels.without_record(scope).select("id", "label", "labeller", "origin", "waiting")
    if out:
        write_table(found, out)
    if as_json:
        emit({"type": "unmatched_label", **row} for row in found.iter_rows(named=True))
        return
    subject = counted(found.height, "label matches", "labels match")
    say(f"{subject} no record. Still waiting for it: {found['waiting'].sum():,}.")
    rows = found.tail(LISTED).select("id", "label", "labeller").fill_null("").iter_rows()
    show_table("The latest", ["Id", "Label", "Labeller"], rows)
