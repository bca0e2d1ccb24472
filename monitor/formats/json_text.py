"""Bytes as JSON."""

import json
from typing import Any

import msgspec

LARGEST_MESSAGE = 32 * 2**20


class UnreadableError(ValueError):
    """Its text never quotes the message, which may hold sensitive values."""


def read_json(message: bytes) -> Any:
    """Strict JSON, and the NaN and Infinity that Python's `json.dumps` writes."""
    if len(message) > LARGEST_MESSAGE:
        raise UnreadableError(f"the message has {len(message):,} bytes, and the limit is {LARGEST_MESSAGE:,}")
    try:
        try:
            return msgspec.json.decode(message)
        except msgspec.DecodeError:
            document = json.loads(message.decode("utf-8-sig"))
            msgspec.json.encode(document)  # refuses half of a surrogate pair
            return document
    except UnicodeError:
        raise UnreadableError("the message is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        problem = f"not JSON: {error.msg} at character {error.pos}" if message.strip() else "empty"
        raise UnreadableError(f"the message is {problem}") from None
    except (RecursionError, ValueError):
        raise UnreadableError("the message is nested too deeply, or has a number with too many digits") from None


def shown(content: bytes) -> Any:
    """A stored record as a value: its JSON, or else its text."""
    try:
        return read_json(content)
    except UnreadableError:
        return content.decode(errors="backslashreplace")
