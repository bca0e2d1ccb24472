"""Options that many commands share."""

from pathlib import Path
from typing import Annotated

import typer

from filters.errors import InputError

DEFAULT_CONFIG = Path("driftgate.yaml")
CONFIG_VARIABLE = "DRIFTGATE_CONFIG"

Config = Annotated[Path, typer.Option("--config", "-c", envvar=CONFIG_VARIABLE, help="The settings file.")]
ModelName = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="The model, where the settings hold several.")
]
State = Annotated[
    str | None,
    typer.Option(
        "--state",
        envvar="DRIFTGATE_STATE",
        metavar="DIR|URL",
        help="The store: a folder or a PostgreSQL URL.",
        show_default="from the settings",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON event a line, and nothing else.")]
Table = Annotated[Path, typer.Argument(help="A CSV, TSV, JSON lines or Parquet file, or - for standard input.")]
Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="From this time: 2026-01-05T09:00, or 2h for 2 hours ago.")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time.")]


def instant(option: str, text: str | None) -> float | None:
    """Epoch seconds from an option's value."""
    from monitor.durations import moment

    try:
        return None if text is None else moment(text)
    except ValueError as error:
        raise InputError(f"{option} is {text!r}: {error}") from None
