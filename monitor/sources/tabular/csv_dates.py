"""Dates as people's locales write them, respelt as ISO 8601."""

import re
from collections import Counter
from datetime import date

import polars as pl

from monitor.sources.tabular.options import DateOrder

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
FIRST_SHORT_YEAR = 1969  # two-digit years, as strptime reads them
SERIAL_DAYS = (20_000, 80_000)  # a spreadsheet's count of days for the years 1954 to 2119

_MONTH_NAME = rf"(?P<name>{'|'.join(MONTHS)})[a-z]*\.?"
_CLOCK = (
    r"(?:,?[ T](?P<hour>[0-9]{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s?(?P<half>[ap]m)?\s?(?:utc|gmt|z|(?P<offset>[-+]\d\d:?\d\d))?)"
)
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?P<first>\d\d?)[-/.](?P<next>\d\d?)[-/.](?P<year>(?:19|20)\d\d)",
        r"(?P<first>\d\d?)/(?P<next>\d\d?)/(?P<year>\d\d)",
        r"(?P<year>(?:19|20)\d\d)[/.](?P<month>\d\d?)[/.](?P<day>\d\d?)",
        rf"(?P<day>\d\d?)[- ]{_MONTH_NAME}[- ](?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH_NAME} (?P<day>\d\d?),? (?P<year>\d{{4}})",
    )
]
_LOCAL_DAY = "|".join(re.sub(r"\?P<\w+>", "?:", form.pattern) for form in _FORMS)
_LOCAL_DATE = re.compile(rf"(?i)(?:{_LOCAL_DAY}){_CLOCK}?|{_ISO_DAY} [\d:.]+ ?(?:utc|gmt|[ap]m)")


def is_local_date(cell: str) -> bool:
    return bool(_LOCAL_DATE.fullmatch(cell))


def days_and_clocks(cells: pl.Series) -> pl.DataFrame:
    """Each cell's `day` as written, and its `clock` in ISO 8601. Days repeat, so they can be read one by one."""
    parts = cells.str.extract_groups(rf"(?i)^(?P<day>{_LOCAL_DAY}|{_ISO_DAY}){_CLOCK}?$").struct.unnest()
    written, half = pl.col("hour").cast(int, strict=False), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null() | (written > 12)).then(written).otherwise(written % 12 + 12 * (half == "pm"))
    ending = ("." + pl.col("fraction")).fill_null("") + pl.col("offset").fill_null("")
    clock = pl.format("T{}:{}:{}{}", hour.cast(str).str.zfill(2), "minute", pl.col("second").fill_null("00"), ending)
    return parts.select("day", clock=clock.fill_null(""))


def _parts(day: str) -> dict[str, str]:
    found = next(filter(None, (form.fullmatch(day) for form in _FORMS)), None)
    return found.groupdict() if found else {}


def depends_on_order(day: str) -> bool:
    return iso_day(day, "day-first") != iso_day(day, "month-first")


def order_votes(days: list[str]) -> Counter[DateOrder]:
    """How many are dates in one order only."""
    votes = Counter[DateOrder]()
    for parts in map(_parts, days):
        if "first" in parts and (day_first := int(parts["first"]) > len(MONTHS)) != (int(parts["next"]) > len(MONTHS)):
            votes["day-first" if day_first else "month-first"] += 1
    return votes


def iso_day(day: str, order: DateOrder) -> str | None:
    """None if there is no such day in this order."""
    if not (parts := _parts(day)):
        return day
    if "first" in parts:
        parts["day"], parts["month"] = (parts["first"], parts["next"])[:: 1 if order == "day-first" else -1]
    year = int(parts["year"])
    year = FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100 if len(parts["year"]) == 2 else year
    try:
        month = MONTHS.index(parts["name"].lower()) + 1 if "name" in parts else int(parts["month"])
        return date(year, month, int(parts["day"])).isoformat()
    except ValueError:
        return None
