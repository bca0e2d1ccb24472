"""What a field of the reference holds, judged from its values, its name and its course over time."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from filters.arrays import Floats
from filters.assumptions import FieldType
from filters.privacy import holds_card
from filters.records import Records
from filters.rules.checks import is_date
from filters.values import as_number

WORDS_INSPECTED = 500
NEARLY_ALL = 0.95
ENOUGH_TO_GENERALISE = 30  # values, before "all are whole" or "all differ" says anything about the next
MOST_MISSING_MARKS = 3
FEW_VALUES = 20
WORDS_OF_PROSE = 3
RECENT_YEARS = 20  # a span; a longer one is a trait, such as the year in which a house was built
YEARS = (1900, 2200)
EPOCH_SECONDS = (1.2e9, 2.2e9)  # 2008 to 2039
COMPACT_DATES = (19000101, 22001231)

_CLOCK_NAME = re.compile(r"year|yr|date|datetime|timestamp|epoch|(row|record|line)(_(number|num|no))?|unnamed_0")
_YEAR_NAME = re.compile(r"(.*_)?(year|yr)(_.*)?")
_DATE_NAME = re.compile(r"(.*_)?(date|day|dt|time|timestamp|ts|at|on)(_.*)?")
_IDENTIFIER_NAME = re.compile(r"(.*_)?(id|uuid|guid)")
_SENSITIVE_NAME = re.compile(
    r"name|(.*_)?(e_?mail|(tele)?phone|mobile|ssn|iban|passport|password|secret|dob|address|ip|surname|cvv"
    r"|(first|last|full|given|family|user|customer|patient)_?name|birth_?(date|day)|date_of_birth|social_security"
    r"|credit_card|(card|account|licen[cs]e)_(number|num|no)|(national|tax)_id|api_key)(_(number|num|no|address))?"
)
_SENSITIVE_VALUE = re.compile(
    r"[^@\s]{1,64}@[\w-]+(\.[\w-]+)+|\d{3}-\d\d-\d{4}|\+\d[\d ()-]{8,18}|[A-Z]{2}\d\d[A-Z\d]{4}\d{7}[A-Z\d]{0,19}"
)
_PADDED_CODE = re.compile(r"0\d+")


class Inferred(NamedTuple):
    type: FieldType
    sensitive: bool = False
    missing: tuple[str, ...] = ()  # words among numbers


def infer(records: Records, name: str) -> Inferred:
    """`records` are in the order of time, where that is known."""
    words = records.words(name)
    counts = np.bincount(words.codes, minlength=len(words.distinct))
    present = {word: int(count) for word, count in zip(words.distinct, counts, strict=True) if word and word.strip()}
    if not present:
        return Inferred("any", bool(_SENSITIVE_NAME.fullmatch(_snake_case(name))))
    inspected = list(present)[:: max(1, len(present) // WORDS_INSPECTED)]
    distinct_share = len(present) / sum(present.values())

    def share(test: Callable[[str], object]) -> float:
        return float(np.mean([bool(test(word)) for word in inspected]))

    varied = len(present) > FEW_VALUES or distinct_share > 0.5
    named_sensitive = varied and bool(_SENSITIVE_NAME.fullmatch(_snake_case(name)))
    sensitive = named_sensitive or share(_is_personal) > 0.5

    values, unreadable = records.numbers(name)
    marks = {words.distinct[code] or "" for code in np.unique(words.codes[unreadable])}
    marked_numbers = len(marks) <= MOST_MISSING_MARKS and len(present) > FEW_VALUES
    mostly_numbers = np.count_nonzero(unreadable) <= (1 - NEARLY_ALL) * len(values) and len(present) > FEW_VALUES
    finite = values[np.isfinite(values)]
    if len(finite) and (not marks or marked_numbers or mostly_numbers) and not share(_PADDED_CODE.fullmatch):
        missing = tuple(sorted(marks)) if marked_numbers and not sensitive and not any(map(holds_card, marks)) else ()
        kind = _number_type(_snake_case(name), finite)
        return Inferred("identifier" if sensitive and marks else kind, sensitive, missing)
    if share(lambda word: word[0] + word[-1] in ("[]", "{}")) >= NEARLY_ALL:
        return Inferred("nested", sensitive)
    if share(lambda word: as_number(word) is None and is_date(word)) >= NEARLY_ALL:
        return Inferred("date", sensitive)
    if distinct_share > 0.5 and share(lambda word: len(word.split(maxsplit=WORDS_OF_PROSE)) > WORDS_OF_PROSE) > 0.5:
        return Inferred("text", sensitive)
    named_identifier = _IDENTIFIER_NAME.fullmatch(_snake_case(name)) and varied
    return Inferred("identifier" if named_identifier or distinct_share >= NEARLY_ALL else "category", sensitive)


def _snake_case(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name))).lower()


def _is_personal(word: str) -> bool:
    return bool(_SENSITIVE_VALUE.fullmatch(word)) or (not re.search(r"[^\d -]", word) and holds_card(word))


def _number_type(name: str, values: Floats) -> FieldType:
    low, high, distinct = values.min(), values.max(), len(np.unique(values))
    whole = bool((values == np.floor(values)).all())

    def within(limits: tuple[float, float], unit: float = 1) -> bool:
        return bool(limits[0] * unit <= low and high <= limits[1] * unit)

    is_epoch = any(within(EPOCH_SECONDS, unit) for unit in (1, 1e3, 1e6, 1e9))
    is_date_number = _DATE_NAME.fullmatch(name) and (is_epoch or within(COMPACT_DATES))
    is_recent_year = _YEAR_NAME.fullmatch(name) and within(YEARS) and high - low <= RECENT_YEARS
    if whole and _IDENTIFIER_NAME.fullmatch(name):
        return "identifier" if distinct > FEW_VALUES or distinct > len(values) / 2 else "category"
    if _CLOCK_NAME.fullmatch(name) or is_date_number or is_recent_year or _runs_one_way(values):
        return "counter"
    if not whole or len(values) < ENOUGH_TO_GENERALISE:
        return "number"
    # Random draws from so narrow a range would repeat: this is a shuffled row number.
    return "counter" if distinct == len(values) and high - low < len(values) ** 2 / 20 else "integer"


def _runs_one_way(values: Floats) -> bool:
    """It rises or falls through the whole reference, and does not merely climb and start again, as an hour does."""
    steps = np.sign(np.diff(values))
    moves = np.count_nonzero(steps)
    if moves < 2 or len(values) < 10 or abs(steps.sum()) < (2 * NEARLY_ALL - 1) * moves:
        return False
    return bool(abs(spearmanr(values, np.arange(len(values))).statistic) > 0.9)
