"""`driftgate check`."""

import typer

from filters.wording import counted
from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName, Table
from monitor.cli.reading import reads_tables
from monitor.sources.tabular.options import ReadOptions

FOUND_UNFIT = 1
EXAMPLES = 20


@reads_tables
def check(
    file: Table,
    *,
    model: ModelName = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Run the filter alone over a file. Exits with 1 if any record is unfit."""
    from filters.verdicts import Reason
    from monitor.cli.output import emit, progress_bar, remark, say, show_table
    from monitor.cli.views import show_causes
    from monitor.cli.workspace import Workspace
    from monitor.pipeline.mismatch import column_notes
    from monitor.sources.files import decoded_batches, expecting
    from monitor.spelling import verdict_events
    from monitor.store.streams import Totals

    watched = Workspace(config, model).model()
    reading = expecting(reading, watched.settings)
    totals, examples = Totals(), list[tuple[int, list[Reason]]]()
    with progress_bar("Checking") as progress:
        for decoded, _ in decoded_batches(file, reading, watched.decoder, progress):
            verdicts, first_row = watched.check(decoded), totals["records"]
            if not first_row:
                for note in column_notes(watched, decoded, roles=False):
                    remark(note, "yellow")
            if as_json:
                emit(verdict_events(verdicts, decoded, first_row))
            elif len(examples) < EXAMPLES:
                examples += [(first_row + row, reasons) for row, reasons in sorted(verdicts.reasons.items())]
            totals += Totals.of(verdicts)
    records, unfit = totals["records"], totals["unfit"]
    if as_json:
        emit([{"type": "summary", "records": records, "fit": records - unfit, "unfit": unfit, "labels": 0}])
    else:
        counts = f"{counted(records, 'record')}: {records - unfit:,} fit, {unfit:,} unfit."
        say(counts, "bold red" if unfit else "bold green")
        show_causes(totals)
        rows = [(str(row), "; ".join(reason.message for reason in reasons)) for row, reasons in examples[:EXAMPLES]]
        show_table("The first unfit records" if unfit > EXAMPLES else "Unfit records", ["Row, from 0", "Why"], rows)
    raise typer.Exit(FOUND_UNFIT if unfit else 0)
