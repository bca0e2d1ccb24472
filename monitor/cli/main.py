"""The `driftgate` command, and its exit codes."""

import atexit
import gc
import io
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from filters.errors import InputError
from monitor.cli import (
    baseline,
    check,
    classifier,
    demo,
    evaluate,
    harvest,
    init,
    labels,
    replay,
    run,
    status,
    store,
    truth,
    truth_versions,
    unfit,
)
from monitor.cli.options import CONFIG_VARIABLE

BAD_INPUT, FAILURE = 2, 3
LARGEST_REUSED_BLOCK = 31 * 2**20
OBJECTS_BETWEEN_COLLECTIONS = 200_000  # a batch makes many objects and no cycles, so looking for cycles is waste


def _group(help_text: str) -> typer.Typer:
    return typer.Typer(
        help=help_text,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 120},
    )


app = _group("Watch a machine-learning model in production: unfit records, drift and accuracy.")
app.command()(demo.demo)
app.command()(init.init)
app.command()(check.check)
app.command()(replay.replay)
app.command()(run.run)
app.command()(status.status)
app.command()(unfit.unfit)
app.command()(evaluate.evaluate)

app.add_typer(harvest_app := _group("Propose unseen records for the ground truth, and label them."), name="harvest")
harvest_app.info.no_args_is_help = False
harvest_app.callback(invoke_without_command=True)(harvest.harvest)
harvest_app.command()(harvest.label)
harvest_app.command("import")(harvest.import_answers)
harvest_app.command()(harvest.withdraw)

app.add_typer(labels_app := _group("Bring labels in, and hand records out for labelling."), name="labels")
labels_app.command("import")(labels.import_labels)
labels_app.command()(labels.export)
labels_app.command()(labels.unmatched)
labels_app.command()(truth_versions.known)

app.add_typer(truth_app := _group("Work on the ground truth."), name="truth")
truth_app.command()(truth.split)
truth_app.command()(truth.audit)
truth_app.command()(truth_versions.versions)
truth_app.command()(truth_versions.export)

app.add_typer(store_app := _group("Look after the stored state."), name="store")
store_app.command()(store.migrate)
store_app.command()(store.backup)
store_app.command()(store.restore)
store_app.command()(store.erase)

app.add_typer(baseline_app := _group("Change what counts as normal."), name="baseline")
baseline_app.command()(baseline.add)
baseline_app.command()(baseline.adopt)
baseline_app.command()(baseline.undo)

app.add_typer(classifier_app := _group("Filters of your own, learned from examples."), name="classifier")
classifier_app.command()(classifier.train)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"driftgate {version('driftgate')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    config: Annotated[Path | None, typer.Option("--config", "-c", help="The settings file.")] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    if config:
        os.environ[CONFIG_VARIABLE] = str(config)


def main() -> None:
    # Batches are small, so pools of threads cost more processor time than they save.
    for pool in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(pool, "1")
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or the interpreter would search all that is loaded for cycles before it exits
    # Once a block this large was freed, glibc reuses smaller ones instead of mapping new pages for each: mallopt(3).
    bytes(LARGEST_REUSED_BLOCK)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a record may hold characters that the terminal's encoding lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    try:
        app(prog_name="driftgate")
    except Exception as error:
        if os.environ.get("DRIFTGATE_DEBUG"):
            raise
        sys.exit(_complain(error))


def _complain(error: Exception) -> int:
    from monitor.cli.output import remark

    if isinstance(error, InputError):
        remark(f"Error: {error}", "red")
        return BAD_INPUT
    if isinstance(
        error, FileNotFoundError | FileExistsError | IsADirectoryError | NotADirectoryError | PermissionError
    ):
        remark(f"Error: {error.filename}: {error.strerror}", "red")
        return BAD_INPUT
    from monitor.store.database import cause_of

    remark(f"Failed: {cause_of(error)}\nSet DRIFTGATE_DEBUG=1 to see where.", "red")
    return FAILURE
