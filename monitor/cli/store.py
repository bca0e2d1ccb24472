"""`driftgate store ...`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from filters.errors import InputError
from monitor.cli.options import DEFAULT_CONFIG, Config, ModelName, State

if TYPE_CHECKING:
    from monitor.store.database import Store

MOST_IDS = 1_000


def migrate(state: State = None, config: Config = DEFAULT_CONFIG) -> None:
    """Bring the store to this release's format, or make an empty one. `run` does the same when it starts."""
    from monitor.cli.output import say
    from monitor.store.schema import FORMAT

    with _store(config, state) as store:
        if (found := store.format()) == FORMAT:
            say(f"{store.name} has format {FORMAT} already.")
            return
        with store.only_daemon():
            store.migrate(FORMAT)
        say(
            f"Migrated {store.name} from format {found} to {FORMAT}."
            if found
            else f"Made an empty store in {store.name}."
        )


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    state: State = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Copy every model's state to one file. Daemons may go on running."""
    from monitor.cli.output import say
    from monitor.store.backup import back_up

    with _store(config, state) as store:
        rows = back_up(store, file)
    say(f"Wrote {rows:,} rows of {store.name} to {file}. Keep a copy of the settings file and its baselines with it.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `store backup`.")],
    state: State = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Fill an empty folder or database from a backup of either kind of store."""
    from monitor.cli.output import say
    from monitor.store import backup

    with _store(config, state) as store:
        rows = backup.restore(file, store)
    say(f"Restored {rows:,} rows to {store.name}. Kafka will be read again from where the backup had got to.")


def erase(
    ids: Annotated[list[str], typer.Argument(help="Records' ids. An unreadable message goes by its position.")],
    state: State = None,
    model: ModelName = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Remove records from the store for good, with their labels and their place in the ground truth."""
    from monitor.cli.output import remark, say, show_table
    from monitor.cli.workspace import Workspace
    from monitor.pipeline.judge import Judge

    if len(ids) > MOST_IDS:
        raise InputError(f"There are {len(ids):,} ids, and the limit is {MOST_IDS:,} at a time.")
    workspace = Workspace(config, model, state)
    with workspace.store() as store:
        removed = Judge(workspace.model(), store, workspace.retention).erase(ids)
        # Also where nothing was found: retention may have deleted the rows, and left their bytes.
        if store.folder and not store.scrub():
            raise RuntimeError("the rows are deleted, but a reader keeps SQLite's log from being emptied. Try again")
    if not removed:
        say(f"The model {workspace.name} has nothing stored under {'this id' if len(ids) == 1 else 'these ids'}.")
    show_table("Erased", ["Table", "Entries"], [(table, f"{count:,}") for table, count in sorted(removed.items())])
    remark("Kafka, backups and exported files are not changed.")


def _store(config: Path, state: str | None) -> "Store":
    from monitor.config import Project
    from monitor.store.database import Store

    return Store(state or Project.load(config).state_location())
