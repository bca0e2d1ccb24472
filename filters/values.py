"""What one raw value means as a word, a number or an instant."""

import math
import re
import unicodedata
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import msgspec

# 20260103, 202601031840 or 20260103184000. As epoch counts these would lie in the 1970s or after 2500.
_COMPACT = re.compile(r"((?:199|20\d)\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))(\d{4}|\d{6})?")
CALENDAR = range(-62_135_596_800, 253_402_300_800)  # the years 1 to 9999, out of which a zone can carry a time
LAST_INSTANT = 1e11  # epoch seconds in the year 5138; a larger count is in a finer unit
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")
_TRUTH_VALUES = {"true": "1", "false": "0"}


def as_word(value: Any) -> str | None:
    """One spelling for each value, so that 17, 17.0 and "17" are the same. Missing is None."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float | Decimal):
        if math.isnan(value):
            return None
        return str(int(value)) if math.isfinite(value) and value == int(value) else str(float(value))
    if isinstance(value, date | time):
        return value.isoformat()
    if hasattr(value, "tolist"):  # numpy's scalars and arrays
        return as_word(value.tolist())
    return msgspec.json.encode(value, enc_hook=str, order="sorted").decode().strip('"')


def composed(word: str) -> str:
    """One spelling for an accented letter, which Unicode can also write as a letter and then its accent."""
    return unicodedata.normalize("NFC", word)


def fold(word: str) -> str:
    """One text for spellings that differ by letter case, Unicode form, outer spaces or a needless decimal point."""
    word = unicodedata.normalize("NFKC", word).strip().casefold()
    whole = _WHOLE_NUMBER.fullmatch(word)
    return whole[1] if whole else _TRUTH_VALUES.get(word, word)


def as_number(value: Any) -> float | None:
    """NaN for a missing value, and None for one that is no number."""
    if value is None or (isinstance(value, str) and not value.strip()):
        return math.nan
    if isinstance(value, bool) or (isinstance(value, str) and "_" in value):
        return None
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    except (TypeError, ValueError):
        return None


def as_instant(value: Any) -> float | None:
    """Epoch seconds from ISO 8601 or an epoch count in any usual unit. A time with no zone is UTC."""
    count = as_number(value)
    if count is not None and (digits := _COMPACT.fullmatch(f"{count:.0f}")):
        value = f"{digits[1]}T{digits[2] or '00'}"
    elif count is not None:
        units = (unit for unit in (1, 1e3, 1e6, 1e9) if 0 <= count / unit < LAST_INSTANT)
        return count if math.isnan(count) else next((count / unit for unit in units), None)
    try:
        moment = datetime.fromisoformat(str(value).strip())
    except ValueError:
        return None
    instant = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return instant if CALENDAR.start <= instant < CALENDAR.stop else None
