"""Dates as people's locales write them, respelt as ISO 8601."""

import re
from collections import Counter
from datetime import datetime

from monitor.sources.tabular.options import DateOrder

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
FIRST_SHORT_YEAR = 1969  # two-digit years, as strptime reads them
SERIAL_DAYS = (20_000, 80_000)  # a spreadsheet's count of days for the years 1954 to 2119

_MONTH_NAME = rf"(?P<name>{'|'.join(MONTHS)})[a-z]*\.?"
_CLOCK = (
    r"(?:,?[ T](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s?(?P<half>[ap]m)?\s?(?:utc|gmt|z|(?P<offset>[-+]\d\d:?\d\d))?)?"
)
_FORMS = [
    re.compile(form + _CLOCK, re.IGNORECASE)
    for form in (
        r"(?P<first>\d\d?)[-/.](?P<next>\d\d?)[-/.](?P<year>(?:19|20)\d\d)",
        r"(?P<first>\d\d?)/(?P<next>\d\d?)/(?P<year>\d\d)",
        r"(?P<year>(?:19|20)\d\d)[/.](?P<month>\d\d?)[/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)(?=.*(?:utc|gmt|[ap]m))",
        rf"(?P<day>\d\d?)[- ]{_MONTH_NAME}[- ](?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH_NAME} (?P<day>\d\d?),? (?P<year>\d{{4}})",
    )
]


_ANY_FORM = re.compile("|".join(re.sub(r"\?P<\w+>", "?:", form.pattern) for form in _FORMS), re.IGNORECASE)


def _parts(cell: str) -> dict[str, str]:
    found = next(filter(None, (form.fullmatch(cell) for form in _FORMS)), None)
    return found.groupdict("") if found else {}


def is_local_date(cell: str) -> bool:
    return bool(_ANY_FORM.fullmatch(cell))


def depends_on_order(cell: str) -> bool:
    return iso_date(cell, "day-first") != iso_date(cell, "month-first")


def order_votes(cells: list[str]) -> Counter[DateOrder]:
    """How many cells are dates in one order only."""
    votes = Counter[DateOrder]()
    for parts in map(_parts, cells):
        if "first" in parts and (day_first := int(parts["first"]) > len(MONTHS)) != (int(parts["next"]) > len(MONTHS)):
            votes["day-first" if day_first else "month-first"] += 1
    return votes


def iso_date(cell: str, order: DateOrder) -> str:
    """A cell that is no date in this order stays as it is."""
    if not (parts := _parts(cell)):
        return cell
    if "first" in parts:
        parts["day"], parts["month"] = (parts["first"], parts["next"])[:: 1 if order == "day-first" else -1]
    month = MONTHS.index(parts["name"].lower()) + 1 if "name" in parts else int(parts["month"])
    year = int(parts["year"])
    year = FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100 if len(parts["year"]) == 2 else year
    written = f"{year:04}-{month:02}-{int(parts['day']):02}"
    if parts["hour"]:
        hour = int(parts["hour"]) % 12 + 12 * (parts["half"].lower() == "pm") if parts["half"] else int(parts["hour"])
        fraction = parts["fraction"] and f".{parts['fraction']}"
        written += f"T{hour:02}:{parts['minute']}:{parts['second'] or '00'}{fraction}{parts['offset']}"
    try:
        datetime.fromisoformat(written)
    except ValueError:
        return cell
    return written
