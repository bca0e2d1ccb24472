"""What a field of the reference holds, judged from its values, its name and its course over time."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from filters.arrays import Floats
from filters.assumptions import FieldType
from filters.columns import Words
from filters.privacy import holds_card
from filters.records import Records
from filters.rules.checks import is_date
from filters.values import as_number

ROWS_INSPECTED = 4_000
WORDS_INSPECTED = 300
LONGEST_INSPECTED = 200
MOST = 0.5
NEARLY_ALL = 0.95
NUMBERS_AMONG_MARKS = 0.9  # of the distinct values, where the others are marks such as N/A
EXPECTED_REPEATS = 10
FEWEST_FOR_TREND = 10
TREND_CORRELATION = 0.9
FEW_VALUES = 20
SMALLEST_PERSONAL_NUMBER = 100_000
WORDS_OF_PROSE = 4
RECENT_YEARS = 20  # a span; a longer one is a trait, such as the year in which a house was built
YEARS = (1900, 2200)
EPOCH_SECONDS = (1.2e9, 2.2e9)  # 2008 to 2039
COMPACT_DATES = (19000101, 22001231)

_CLOCK_NAME = re.compile(r"year|yr|epoch|(.*_)?(date|datetime|timestamp)|(row|record)(_(number|num|no))?|unnamed_0")
_YEAR_NAME = re.compile(r"(.*_)?(year|yr)(_.*)?")
_IDENTIFIER_NAME = re.compile(r"(.*_)?(id|uuid|guid)")
_SECRET_NAME = re.compile(r"password|secret|pin|(.*_)?(cvv|cvc|api_key)")
_PERSONAL_NAME = re.compile(
    r"name|(.*_)?(e_?mail|(tele)?phone|mobile|ssn|iban|passport|password|dob|address|ip|surname"
    r"|(first|last|full|given|family|user|customer|patient)_?name|birth_?(date|day)|date_of_birth|social_security"
    r"|credit_card|(card|account|licen[cs]e)_(number|num|no)|(national|tax)_id)(_(number|num|no|address))?"
)
_PERSONAL_VALUE = re.compile(
    r"[^@\s]{1,64}@[\w-]+(\.[\w-]+)+|\d{3}-\d\d-\d{4}|\+\d[\d ()-]{8,18}|[A-Z]{2}\d\d[A-Z\d]{4}\d{7}[A-Z\d]{0,19}"
)
_QUANTITY = re.compile(r"-?[$€£¥] ?-?[\d,.]+|-?[\d,.]+( ?[$€£¥%]| [A-Za-z°/]{1,5})")
_PADDED_CODE = re.compile(r"0\d+")


class Inferred(NamedTuple):
    type: FieldType
    sensitive: bool = False


def count_words(words: Words) -> Counter[str]:
    """Without missing and blank values."""
    counts: Counter[str] = Counter()
    sizes = np.bincount(words.codes, minlength=len(words.distinct)).tolist()
    for word, count in zip(words.distinct, sizes, strict=True):
        if word and not word.isspace():
            counts[word] += count
    return counts


def sample_in_time_order(reference: Records, time: str | None) -> Records:
    order = np.argsort(reference.instants(time).values, stable=True) if time else np.arange(len(reference))
    return reference.take(order[np.sort(np.random.default_rng(0).permutation(len(order))[:ROWS_INSPECTED])])


def infer(sample: Records, name: str) -> Inferred:
    counts, plain_name = count_words(sample.words(name)), _snake_case(name)
    if not counts:
        return Inferred("any", bool(_PERSONAL_NAME.fullmatch(plain_name) or _SECRET_NAME.fullmatch(plain_name)))
    inspected = [word[:LONGEST_INSPECTED] + word[LONGEST_INSPECTED:][-1:] for word in list(counts)[:WORDS_INSPECTED]]

    def share(test: Callable[[str], object]) -> float:
        return sum(map(bool, map(test, inspected))) / len(inspected)

    distinct_share = len(counts) / counts.total()
    varied = len(counts) > FEW_VALUES or distinct_share > MOST
    values, unreadable = sample.numbers(name)
    finite = values[np.isfinite(values)]
    numeric = len(finite) > 0 and not share(_PADDED_CODE.fullmatch)
    if unreadable.any():
        numeric &= varied and (len(finite) >= NEARLY_ALL * counts.total() or share(_is_number) >= NUMBERS_AMONG_MARKS)
    is_quantity = numeric and finite.max() < SMALLEST_PERSONAL_NUMBER  # such as months_at_address
    named_personal = varied and not is_quantity and _PERSONAL_NAME.fullmatch(plain_name)
    sensitive = bool(named_personal or _SECRET_NAME.fullmatch(plain_name) or share(_is_personal) > MOST)
    kind: FieldType
    if numeric:
        kind = "identifier" if sensitive else _number_type(plain_name, finite)
    elif share(lambda word: word[0] + word[-1] in ("[]", "{}")) >= NEARLY_ALL:
        kind = "nested"
    elif share(lambda word: not _is_number(word) and is_date(word)) >= NEARLY_ALL:
        kind = "date"
    elif distinct_share > MOST and share(lambda word: len(word.split()) >= WORDS_OF_PROSE) > MOST:
        kind = "text"
    elif distinct_share >= NEARLY_ALL or (varied and _IDENTIFIER_NAME.fullmatch(plain_name)):
        kind = "identifier"
    else:
        kind = "category"
    return Inferred(kind, sensitive)


def holds_quantities(sample: Records, name: str) -> bool:
    """Its values are like $12 or 12 kg."""
    counts = count_words(sample.words(name))
    return len(counts) > FEW_VALUES and sum(bool(_QUANTITY.fullmatch(word)) for word in counts) > MOST * len(counts)


def _is_number(word: str) -> bool:
    return as_number(word) is not None


def _snake_case(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name))).lower()


def _is_personal(word: str) -> bool:
    return bool(_PERSONAL_VALUE.fullmatch(word)) or (not re.search(r"[^\d -]", word) and holds_card(word))


def _number_type(name: str, values: Floats) -> FieldType:
    low, high, distinct = values.min(), values.max(), len(np.unique(values))
    whole = bool((values == np.floor(values)).all())

    def within(limits: tuple[float, float], unit: float = 1) -> bool:
        return bool(limits[0] * unit <= low and high <= limits[1] * unit)

    is_date_number = within(COMPACT_DATES) or any(within(EPOCH_SECONDS, unit) for unit in (1, 1e3, 1e6, 1e9))
    is_recent_year = _YEAR_NAME.fullmatch(name) and within(YEARS) and high - low <= RECENT_YEARS
    if whole and _IDENTIFIER_NAME.fullmatch(name):
        return "identifier" if distinct > min(FEW_VALUES, MOST * len(values)) else "category"
    # Random draws from so narrow a range would have repeated.
    is_row_number = whole and distinct == len(values) and high - low < len(values) ** 2 / (2 * EXPECTED_REPEATS)
    if _CLOCK_NAME.fullmatch(name) or is_date_number or is_recent_year or is_row_number or _runs_one_way(values):
        return "counter"
    return "number"


def _runs_one_way(values: Floats) -> bool:
    """It rises or falls through the whole reference, and does not merely climb and start again, as an hour does."""
    steps = np.sign(np.diff(values))
    moves = np.count_nonzero(steps)
    if moves < 2 or len(values) < FEWEST_FOR_TREND or abs(steps.sum()) < (2 * NEARLY_ALL - 1) * moves:
        return False
    return bool(abs(spearmanr(values, np.arange(len(values))).statistic) > TREND_CORRELATION)
