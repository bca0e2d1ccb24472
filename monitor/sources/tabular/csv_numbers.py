"""Numbers as people's locales write them: 1.234,5 and 1,234.5 and 1 234,5."""

from collections import Counter
from typing import get_args

import polars as pl

from monitor.sources.tabular.options import DecimalMark

_SPACES = " '\u00a0\u202f\u2019"
_MINUS = "\u2212"
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


def _pattern(mark: DecimalMark) -> str:
    decimal, group = _MARKS[mark]
    # Groups set apart by spaces need a fraction or a no-break space, or telephone numbers would qualify.
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{group}{_SPACES[1:]}]\d{{3}})+|(?: \d{{3}})+[{decimal}]\d+$)"
    return rf"^[-+{_MINUS}]?(?:\d+|{grouped})(?:[{decimal}]\d+)?(?:[eE][-+]?\d+)?$"


def is_number(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_pattern("point")) | cells.str.contains(_pattern("comma"))


def mark_votes(cells: pl.Series) -> Counter[DecimalMark]:
    """How many cells are numbers under one mark only."""
    point, comma = (cells.str.contains(_pattern(mark)) for mark in get_args(DecimalMark))
    return +Counter[DecimalMark]({"point": int((point & ~comma).sum()), "comma": int((comma & ~point).sum())})


def depends_on_mark(cells: pl.Series, marks: str) -> pl.Series:
    return is_number(cells) & cells.str.contains(f"[{marks}]")


def plain_numbers(cells: pl.Expr, mark: DecimalMark) -> pl.Expr:
    decimal, group = _MARKS[mark]
    respelt = cells.str.replace_many({**dict.fromkeys(group + _SPACES, ""), decimal: ".", _MINUS: "-"})
    return pl.when(cells.str.contains(_pattern(mark))).then(respelt).otherwise(cells)
