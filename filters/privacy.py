"""Keeping payment card numbers and sensitive values out of whatever is written down."""

import re

SHOWN_DIGITS = 4
CARD_LENGTHS = range(13, 20)
LONGEST_QUOTE = 60

# A look-ahead, so that a card is found behind another number. Issuers' numbers start with 2 to 6, which spares
# epoch times; the digits of a decimal fraction are spared too.
_CANDIDATE = re.compile(
    r"(?=[2-6])(?<![0-9])(?<![0-9]\.)(?=([0-9]{13,19}|[0-9]{4}(?:[ \xa0.-][0-9]{3,6}){2,4})(?![0-9A-Za-z]))"
)
_ALL_DIGITS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_SEPARATORS = " \xa0.-".encode()
_GROUP = re.compile("[0-9]+")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_DOUBLED = str.maketrans("0123456789", "0246813579")


def mask_cards(text: str) -> str:
    """Hide all but the last digits of each number that passes Luhn's check.

    >>> mask_cards("pay with 4111 1111 1111 1111 123")
    'pay with **** **** **** 1111 123'
    """
    if not has_enough_digits(text.encode(errors="replace")):
        return text
    pieces, done = [], 0
    for candidate in _CANDIDATE.finditer(text):
        if length := _card_length(candidate[1]):
            start, end = max(candidate.start(), done), candidate.start() + length - SHOWN_DIGITS
            pieces += [text[done:start], re.sub("[0-9]", "*", text[start:end])]
            done = max(done, end)
    return "".join([*pieces, text[done:]])


def has_enough_digits(text: bytes) -> bool:
    """Rules a card out in most texts, many times as fast as a search for one."""
    return b"0" * CARD_LENGTHS.start in text.translate(_ALL_DIGITS_ZERO, _SEPARATORS)


def holds_card(text: str) -> bool:
    return mask_cards(text) != text


def quote(word: str | None, sensitive: bool) -> str:
    """A value as a message may show it."""
    if sensitive:
        return "the value"
    # Cards are masked before the cut, which could leave most of one unrecognised.
    shown = mask_cards((word or "")[: 2 * LONGEST_QUOTE])
    if len(shown) <= LONGEST_QUOTE and _NUMBER.fullmatch(shown):
        return shown
    return repr(shown[:LONGEST_QUOTE] + "..." * (len(shown) > LONGEST_QUOTE))


def _card_length(candidate: str) -> int:
    """How many of its first characters are a card number: an expiry date or a security code may follow."""
    digits = ""
    for group in _GROUP.finditer(candidate):
        digits += group[0]
        if len(digits) in CARD_LENGTHS and sum(map(int, digits[::-2] + digits[-2::-2].translate(_DOUBLED))) % 10 == 0:
            return group.end()
    return 0
