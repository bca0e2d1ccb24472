"""Results go to standard output, and progress and remarks to standard error. Users' text is never markup."""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_FIGURE = re.compile(r"[-+]?[\d,.]+%?|")
_encoder = msgspec.json.Encoder(enc_hook=str)

PIPED_WIDTH = 160


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """End as other commands do when `head` has seen enough. Rich would exit with 1, which means unfit records."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(128 + signal.SIGPIPE)


def emit(events: Iterable[object]) -> None:
    """One JSON event a line."""
    try:
        sys.stdout.buffer.write(_encoder.encode_lines(list(events)))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        _Console().on_broken_pipe()


def say(text: str = "", style: str = "") -> None:
    _console(stderr=False).print(_plain(text, style), soft_wrap=True)


def remark(text: str, style: str = "") -> None:
    _console(stderr=True).print(_plain(text, style), soft_wrap=True)


def show_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    """Nothing, if there are no rows. Columns of figures are aligned on the right."""
    cells = [[cell if isinstance(cell, Text) else _plain(cell) for cell in row] for row in rows]
    if not cells:
        return
    columns = [
        Column(
            header,
            justify="right" if all(_FIGURE.fullmatch(cell.plain) for cell in column) else "left",
            overflow="fold",
        )
        for header, column in zip(headers, zip(*cells, strict=True), strict=True)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for row in cells:
        table.add_row(*row)
    say(f"\n{title}", "bold")
    _console(stderr=False).print(table)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float | None, int], None]]:
    """Call the result with the share that is done, if known, and the count so far. It shows on a terminal only."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    parts = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    on_terminal = sys.stderr.isatty()
    console = _console(stderr=True)
    with Progress(
        *parts, console=console, transient=True, disable=not on_terminal, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, count: bar.update(
            task, total=None if done is None else 1, completed=done, description=f"{description}: {count:,}"
        )


def _console(stderr: bool) -> Console:
    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return _Console(stderr=stderr, highlight=False, width=None if on_terminal else PIPED_WIDTH)


def _plain(text: str, style: str = "") -> Text:
    """A record must not be able to send commands to the terminal."""
    return Text(_CONTROLS.sub(lambda control: repr(control[0])[1:-1], text), style)
