"""`driftgate replay`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from filters.errors import InputError
from filters.wording import counted
from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName, Table
from monitor.cli.reading import reads_tables
from monitor.sources.tabular.options import ReadOptions

if TYPE_CHECKING:
    from monitor.formats.decoded import Decoded

WINDOWS_SHOWN = 24


@reads_tables
def replay(
    file: Table,
    *,
    window: Annotated[
        str | None, typer.Option(metavar="N|1h", help="A reporting window, in records or in time.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="A table of id and label, to join to the records.")] = None,
    oracle: Annotated[
        str | None, typer.Option(metavar="COL", help="A column of right answers, read only where the sampler asks.")
    ] = None,
    label_rate: Annotated[
        float | None, typer.Option(metavar="R", help="The share of records to pick for labelling.")
    ] = None,
    state: Annotated[str | None, typer.Option(metavar="DIR", help="Keep the results here, for other commands.")] = None,
    model: ModelName = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Run the daemon's own pipeline over a file, as fast as it can."""
    from monitor.cli.labels import post_file
    from monitor.cli.output import emit, progress_bar, remark, say
    from monitor.cli.views import say_alarm, show_overview
    from monitor.cli.workspace import Workspace
    from monitor.events import RaisedAlarm, Window
    from monitor.pipeline import replay as pipeline
    from monitor.pipeline.intake import Intake
    from monitor.pipeline.judge import Judge
    from monitor.report import Overview
    from monitor.sources.files import decoded_batches, expecting
    from monitor.spelling import spell, summary_event
    from monitor.store import judgements
    from monitor.store.database import Store

    workspace = Workspace(config, model)
    workspace.override({("window",): window, ("accuracy", "label_rate"): label_rate})
    settings, watched = workspace.settings, workspace.model(oracle)
    if oracle and not (settings.accuracy.label_rate or settings.accuracy.labels_per_day):
        raise InputError("--oracle tries out a labelling budget, so give one too, such as --label-rate 0.02.")

    with (
        TemporaryDirectory(prefix="driftgate-") as scratch,
        Store(state or scratch, durable=False).open("create") as store,
    ):
        if earlier := Overview.read(store, watched.name).totals["records"]:
            remark(f"{store.name} already holds {counted(earlier, 'record')}. This file's are added to them.", "yellow")
        intake, judge = Intake(watched, store), Judge(watched, store, workspace.retention)
        if labels:
            post_file(labels, reading, intake, judge)
        with progress_bar("Replaying") as progress:
            reading = expecting(reading.expecting([oracle]), settings)
            batches = _having(oracle, file, decoded_batches(file, reading, watched.decoder, progress))
            for events in pipeline.replay(intake, judge, batches):
                if as_json:
                    emit(spell(event, settings.task) for event in events)
                else:
                    for raised in (event for event in events if isinstance(event, RaisedAlarm)):
                        say_alarm(raised)
        overview = Overview.read(store, watched.name)
        late = overview.totals.warnings.get(("late_time", settings.columns.time or ""), 0)
        if late > overview.totals["records"] / 2:
            remark("Most records are older than those before them. For true windows, sort them oldest first.", "yellow")
        if as_json:
            emit([summary_event(overview, settings.task)])
        else:
            say()
            with store.reading(watched.name) as scope:
                show_overview(overview, judgements.latest_windows(scope, Window, WINDOWS_SHOWN))
    if failures := set(overview.report.failures.values()):
        raise RuntimeError(f"a check failed: {'; '.join(failures)}")


def _having(
    oracle: str | None, file: Path, batches: Iterable[tuple["Decoded", int]]
) -> Iterator[tuple["Decoded", int]]:
    for number, batch in enumerate(batches):
        if oracle and not number and not batch[0].records.has_any(oracle):
            raise InputError(f"--oracle names the column '{oracle}', but {file} has no values in such a column.")
        yield batch
