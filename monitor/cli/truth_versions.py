"""`driftgate truth versions` and `truth export`, and `labels known`."""

from pathlib import Path
from typing import Annotated

import typer

from filters.wording import counted, listed
from monitor.cli.harvest import Who, open_bench, who
from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName, State, Table
from monitor.cli.reading import reads_tables
from monitor.sources.tabular.options import ReadOptions


def versions(
    model: ModelName = None, state: State = None, config: Config = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """List the versions of the ground truth that people have labelled."""
    from dataclasses import asdict

    from monitor.cli.output import emit, say, show_table
    from monitor.durations import iso
    from monitor.store import examples
    from monitor.truth.labelling.review import review_all

    with open_bench(config, model, state) as bench:
        review_all(bench)
        with bench.reading() as scope:
            found = examples.versions(scope)
    closed = [iso(version.closed_at) if version.closed_at else None for version in found]
    if as_json:
        emit(
            {"type": "truth_version", **asdict(version), "closed_at": when}
            for version, when in zip(found, closed, strict=True)
        )
    elif found:
        rows = [
            (*(f"{count:,}" for count in (one.number, one.examples, one.added, one.removed)), when or "open", by)
            for one, when, by in zip(found, closed, (version.closed_by or "" for version in found), strict=True)
        ]
        show_table("Versions of the ground truth", ["Version", "Examples", "Added", "Removed", "Closed", "By"], rows)
    else:
        say("The ground truth has no version yet. Label records first: `driftgate harvest`.")


@reads_tables
def export(
    out: Annotated[Path, typer.Argument(help="The table file to write.")],
    *,
    version: Annotated[int | None, typer.Option(min=1, help="Which version.", show_default="the latest")] = None,
    merge: Annotated[Path | None, typer.Option(help="Your own ground truth, to which the examples are added.")] = None,
    harvest_only: Annotated[bool, typer.Option("--harvest-only", help="Leave the labelled samples out.")] = False,
    set_aside: Annotated[
        bool, typer.Option("--set-aside", help="Also write the ambiguous and out-of-scope records, with no label.")
    ] = False,
    by: Who = None,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
    reading: ReadOptions,
) -> None:
    """Write a version of the ground truth, for retraining. That closes it: later labels enter the next."""
    from monitor.cli.output import say
    from monitor.sources.tables import write_table
    from monitor.truth.labelling import versions as ground_truth
    from monitor.truth.labelling.nesting import write_nested

    with open_bench(config, model, state) as bench:
        number, found = ground_truth.closed_version(bench, version, who(by))
        found = [example for example in found if example.source == "harvest" or not harvest_only]
        table = ground_truth.as_table(bench, [example for example in found if set_aside or example.label is not None])
        merged = ground_truth.merge(bench, table, merge, reading) if merge else ground_truth.Merged(table, 0, 0, 0)
        hidden = bench.model.settings.assumptions.sensitive
    (write_nested if merge else write_table)(merged.frame, out)
    after = f", after the {merged.own:,} of {merge}" if merge else ""
    say(f"Wrote {counted(merged.frame.height - merged.own, 'example')} of version {number} to {out}{after}.")
    if merged.repeated:
        say(f"{counted(merged.repeated, 'more was', 'more were')} in {merge} already.")
    if merged.conflicting:
        more = counted(merged.conflicting, "more is", "more are")
        say(f"{more} in {merge} with another label, which was kept.", "yellow")
    if hidden:
        say(f"Sensitive fields are never stored, so the new examples lack {', '.join(hidden)}.", "yellow")


@reads_tables
def known(
    file: Table, *, model: ModelName = None, state: State = None, config: Config = DEFAULT_CONFIG, reading: ReadOptions
) -> None:
    """Add labelled records that the labelling page mixes in, to measure each labeller."""
    from filters.records import Records
    from monitor.cli.output import say
    from monitor.formats.layout import Layout
    from monitor.sources.tables import read_examples
    from monitor.truth.labelling.known import add_known

    with open_bench(config, model, state) as bench:
        column, as_written = bench.model.columns.label or "label", bench.model.settings.assumptions.of_type("text")
        table = read_examples(file, reading.expecting([*bench.inputs, column], text=as_written))
        layout = Layout([*bench.inputs, column], bench.model.settings.messages.paths)
        added = add_known(bench, layout.complete(Records.from_frame(table)), column, file)
    say(f"Records with a known answer: {added.total:,}.")
    if added.blank:
        say(f"Passed over {counted(added.blank, 'row')} of {file} with no label.", "yellow")
    if added.new_classes:
        new = listed(list(map(repr, added.new_classes)))
        say(f"New classes, which the reference lacks: {new}. To mend a slip, give the corrected file again.", "yellow")
