"""Time as people write it: 90s, 15m, 1h, 120d, 2w, 2026-01-05T09:00."""

import math
import re
import time
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, PlainValidator

from filters.values import as_instant

MINUTE, HOUR, DAY = 60, 3_600, 86_400

_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([smhdw])")


class WindowLength(NamedTuple):
    """One of the two is zero."""

    records: int = 0
    seconds: float = 0


def seconds(text: Any) -> float:
    match = _DURATION.fullmatch(str(text).strip())
    if not match or not float(match[1]):
        raise ValueError("give a length of time above zero with its unit, such as 90s, 15m, 1h, 120d or 2w")
    return float(match[1]) * _UNITS[match[2]]


def window_length(text: Any) -> WindowLength:
    if str(text).isdecimal() and int(text):
        return WindowLength(records=int(text))
    try:
        return WindowLength(seconds=seconds(text))
    except ValueError:
        raise ValueError("give a number of records such as 5000, or a length of time such as 15m, 1h or 1d") from None


Seconds = Annotated[float, BeforeValidator(seconds)]
Window = Annotated[WindowLength, PlainValidator(window_length)]


def moment(text: str) -> float:
    """Epoch seconds from a time, or from how long ago it was."""
    instant = time.time() - seconds(text) if _DURATION.fullmatch(text.strip()) else as_instant(text)
    if instant is None or math.isnan(instant):
        raise ValueError("give a time such as 2026-01-05T09:00 (UTC unless it has a zone), or how long ago, such as 2h")
    return instant


def iso(instant: float) -> str:
    return datetime.fromtimestamp(instant, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
