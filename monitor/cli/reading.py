"""The options of every command that reads a table."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from filters.errors import InputError
from monitor.sources.tabular.options import DEFAULT_OPTIONS, DateOrder, DecimalMark, ReadOptions

PANEL = "Reading files"
_FROM_THE_FILE = "from the file"


def _read_options(
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="The text's encoding, such as cp1252 or utf-16.", rich_help_panel=PANEL)
    ] = DEFAULT_OPTIONS.encoding,
    separator: Annotated[
        str | None,
        typer.Option(
            help="The character between CSV fields, or 'tab'.", show_default=_FROM_THE_FILE, rich_help_panel=PANEL
        ),
    ] = None,
    header_line: Annotated[
        int | None,
        typer.Option(
            min=1, help="The line of a CSV file's header.", show_default=_FROM_THE_FILE, rich_help_panel=PANEL
        ),
    ] = None,
    decimal: Annotated[
        DecimalMark | None,
        typer.Option(help="The decimal mark in a CSV file.", show_default=_FROM_THE_FILE, rich_help_panel=PANEL),
    ] = None,
    dates: Annotated[
        DateOrder | None,
        typer.Option(help="How to read 01/02/2024 in a CSV file.", show_default=_FROM_THE_FILE, rich_help_panel=PANEL),
    ] = None,
) -> ReadOptions:
    separator = "\t" if separator in ("tab", r"\t") else separator
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n '):
        raise InputError(f"--separator is {separator!r}. Give one ASCII character, such as ';', or the word 'tab'.")
    return ReadOptions(encoding, separator, header_line, decimal, dates)


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the reading options on a command, which receives them as its parameter `reading: ReadOptions`."""
    own, added = inspect.signature(command).parameters, inspect.signature(_read_options).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        reading = _read_options(**{name: given.pop(name) for name in added})
        command(reading=reading, **given)

    offered = [
        option.replace(kind=option.KEYWORD_ONLY) for name, option in {**own, **added}.items() if name != "reading"
    ]
    vars(run)["__signature__"] = inspect.Signature(offered)
    run.__annotations__ = {option.name: option.annotation for option in offered}
    return run
