"""Keeps text as text in spreadsheets: an apostrophe goes before a cell that would run as a formula.

Text that already looks guarded gets one more apostrophe, and text with outer spaces gets one so that the reader
does not trim it. Taking the guard off therefore gives back exactly what was written.
"""

import re

import polars as pl

GUARD = "'"
_RISKY = r"'*[=+\-@＝＋－＠\s]|[\s\S]*\s$"  # noqa: RUF001 (some spreadsheets run the full-width signs too)
_SIGNED_NUMBER = r"^[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GUARDED = f"^{GUARD}(?:{_RISKY})"


def guard(cells: pl.Expr) -> pl.Expr:
    risky = cells.str.contains(f"^(?:{_RISKY})") & ~cells.str.contains(_SIGNED_NUMBER)
    return pl.when(risky).then(GUARD + cells).otherwise(cells)


def is_guarded(cells: pl.Expr) -> pl.Expr:
    return cells.str.contains(_GUARDED)


def unguard(cells: pl.Expr, others: pl.Expr) -> pl.Expr:
    """The text of the guarded cells, and `others` for the rest."""
    return pl.when(is_guarded(cells)).then(cells.str.slice(len(GUARD))).otherwise(others)


def unguard_name(name: str) -> str:
    return name.removeprefix(GUARD) if re.match(_GUARDED, name) else name
