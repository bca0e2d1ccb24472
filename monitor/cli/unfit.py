"""`driftgate unfit`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from filters.wording import counted
from monitor.cli.options import DEFAULT_CONFIG, AsJson, Config, ModelName, Since, State, Until, instant

if TYPE_CHECKING:
    import polars as pl

    from monitor.events import UnfitRecord
    from monitor.pipeline.model import Model
    from monitor.store.database import Store
    from monitor.store.unfit import Search

LISTED = 20
PAGE = 5_000

Pages = Iterator[list["UnfitRecord"]]


def unfit(
    since: Since = None,
    until: Until = None,
    assumption: Annotated[str | None, typer.Option(help="Only records that broke this one, such as range.")] = None,
    field: Annotated[str | None, typer.Option(help="Only records that were refused for this field.")] = None,
    record_id: Annotated[str | None, typer.Option("--id", help="Only the record with this id.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Only the latest so many.", show_default="20 in a table")
    ] = None,
    count: Annotated[bool, typer.Option("--count", help="Count them by reason instead.")] = False,
    recheck: Annotated[bool, typer.Option("--recheck", help="Check them again, by today's rules.")] = False,
    out: Annotated[Path | None, typer.Option(help="Export them to this .csv, .jsonl or .parquet file.")] = None,
    model: ModelName = None,
    state: State = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Search, count, export or recheck the log of unfit records."""
    from monitor.cli.output import emit, remark
    from monitor.cli.workspace import Workspace
    from monitor.spelling import spell
    from monitor.store.unfit import Search

    workspace = Workspace(config, model, state)
    search = Search(instant("--since", since), instant("--until", until), assumption, field, record_id)
    with workspace.store() as store:
        _remark_on_unknown_names(store, workspace.name, search)
        if count:
            _count(store, workspace.name, search, as_json)
            return
        pages = _pages(store, workspace.name, search, limit or (None if as_json or out or recheck else LISTED))
        if recheck:
            pages = _rechecked(workspace.model(), pages)
        if out:
            from monitor.sources.tables import write_batches

            remark(f"Wrote {counted(write_batches(map(_as_frame, pages), out), 'record')} to {out}.")
        elif as_json:
            for page in pages:
                emit(spell(entry, workspace.settings.task) | {"fit": not entry.reasons} for entry in page)
        else:
            _list(pages, limit or LISTED)


def _remark_on_unknown_names(store: "Store", model: str, search: "Search") -> None:
    """An empty result must not hide a typing error."""
    from monitor.cli.output import remark
    from monitor.store import unfit as log

    with store.reading(model) as scope:
        causes = log.causes(scope, log.Search()) if search.assumption or search.field else []
    for place, (kind, name) in enumerate([("assumption", search.assumption), ("field", search.field)]):
        if name and name not in (known := sorted({cause[place] for cause in causes} - {""})):
            remark(f"The log has no {kind} '{name}'. It has: {', '.join(known) or 'none'}", "yellow")


def _pages(store: "Store", model: str, search: "Search", latest: int | None) -> Pages:
    """Oldest first. Each page is a short read of its own, so a long export holds nothing up."""
    from monitor.store import unfit as log

    def read(size: int, past: int | None, newest_first: bool = False) -> list["UnfitRecord"]:
        with store.reading(model) as scope:
            return log.page(scope, search, size, past=past, newest_first=newest_first)

    page = read(latest, None, newest_first=True)[::-1] if latest else read(PAGE, None)
    yield page
    while not latest and len(page) == PAGE:
        yield (page := read(PAGE, page[-1].key))


def _rechecked(model: "Model", pages: Pages) -> Pages:
    """The entries with today's reasons. The log itself stays as it was written."""
    from monitor.cli.output import remark
    from monitor.pipeline.recheck import recheck

    checked = fit = 0
    for page in pages:
        yield (entries := recheck(model, page))
        checked, fit = checked + len(entries), fit + sum(not entry.reasons for entry in entries)
    remark(f"Of {counted(checked, 'unfit record')}, {counted(fit, 'is', 'are')} fit by today's rules.")


def _count(store: "Store", model: str, search: "Search", as_json: bool) -> None:
    from monitor.cli.output import emit
    from monitor.cli.views import show_counts
    from monitor.store.unfit import count_by_reason

    with store.reading(model) as scope:
        counts = {cause: count for cause, count in count_by_reason(scope, search).items() if count}
    if as_json:
        emit(
            {"type": "unfit_count", "assumption": assumption, "field": field or None, "records": count}
            for (assumption, field), count in counts.items()
        )
    else:
        show_counts("Unfit records by reason", counts)


def _list(pages: Pages, most: int) -> None:
    from collections import deque

    from monitor.cli.output import say, show_table
    from monitor.durations import iso

    rows = [
        (iso(entry.time) if entry.time else "", entry.id or "", entry.position, _why(entry) or "fit by today's rules")
        for entry in deque(chain.from_iterable(pages), most)
    ]
    show_table("The latest unfit records", ["Time", "Id", "Position", "Why"], rows)
    say("\nSee them whole with --json, or export them with --out FILE." if rows else "No unfit record matches.")


def _why(entry: "UnfitRecord") -> str:
    return "; ".join(reason.message for reason in entry.reasons)


def _as_frame(page: list["UnfitRecord"]) -> "pl.DataFrame":
    import polars as pl

    from monitor.durations import iso

    names = ("id", "time", "position", "version", "assumptions", "fields", "reasons", "record")
    rows = [
        (
            entry.id,
            iso(entry.time) if entry.time else None,
            entry.position,
            entry.version,
            ", ".join(reason.assumption for reason in entry.reasons),
            ", ".join(reason.field or "" for reason in entry.reasons),
            _why(entry),
            entry.content.decode(errors="backslashreplace"),
        )
        for entry in page
    ]
    return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
