"""Bytes as JSON, within stated limits."""

import json
from typing import Any

import msgspec
import numpy as np

LARGEST_MESSAGE = 32 * 2**20
DEEPEST_NESTING = 100
MOST_FIELDS = 250_000  # in all of a message's objects together
SCANNED_AT_ONCE = 2**16

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}:'))
_NOT_SEPARATION = bytes(set(range(256)) - set(b'"[]{},'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1


class UnreadableError(ValueError):
    """Its text never quotes the message, which may hold sensitive values."""


def refuse_past_limits(message: bytes) -> None:
    if len(message) > LARGEST_MESSAGE:
        raise UnreadableError(f"the message has {len(message):,} bytes, and the limit is {LARGEST_MESSAGE:,}")
    # In a long message, to remove the brackets is ten times as fast as to count them.
    if len(message) <= min(MOST_FIELDS, len(message.replace(b"[", b"").replace(b"{", b"")) + DEEPEST_NESTING):
        return
    marks = message.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    structure = b"".join(marks.split(b'"')[::2])
    if (fields := structure.count(b":")) > MOST_FIELDS:
        raise UnreadableError(f"the message has {fields:,} fields, and the limit is {MOST_FIELDS:,}")
    if _STEPS[np.frombuffer(structure, np.uint8)].cumsum(dtype=np.int32).max(initial=0) > DEEPEST_NESTING:
        raise UnreadableError(f"the message is nested more than {DEEPEST_NESTING} levels deep")


def count_elements(array: bytes) -> int:
    """Of a JSON array that is not empty, without making an object of each."""
    plain = array.replace(b"\\\\", b"").replace(b'\\"', b"")
    count, depth, is_in_text = 1, 0, False
    for start in range(0, len(plain), SCANNED_AT_ONCE):
        marks = np.frombuffer(plain[start : start + SCANNED_AT_ONCE].translate(None, _NOT_SEPARATION), np.uint8)
        if len(marks):
            in_text = np.logical_xor.accumulate(marks == ord('"')) ^ is_in_text
            depths = depth + (_STEPS[marks] * ~in_text).cumsum(dtype=np.int32)
            count += int(np.count_nonzero((marks == ord(",")) & ~in_text & (depths == 1)))
            depth, is_in_text = depths[-1], in_text[-1]
    return count


def read_json(message: bytes) -> Any:
    """Strict JSON, and the NaN and Infinity that Python's `json.dumps` writes."""
    refuse_past_limits(message)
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
        problem = f"not JSON ({error.msg.lower()}, character {error.pos + 1})" if message.strip() else "empty"
        raise UnreadableError(f"the message is {problem}") from None
    except ValueError:
        raise UnreadableError("the message has a number with thousands of digits") from None


def as_object(document: Any) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise UnreadableError("the message is not an object")
    return document


def write_json(document: Any) -> bytes:
    """The inverse of `read_json`: Infinity stays what it is, where strict JSON would make it null."""
    strict = msgspec.json.encode(document, enc_hook=str)
    if b"null" not in strict:
        return strict
    return json.dumps(msgspec.to_builtins(document, enc_hook=str), ensure_ascii=False, separators=(",", ":")).encode()


def shown(content: bytes) -> Any:
    """A stored record as a value: its JSON, or else its text."""
    try:
        return read_json(content)
    except UnreadableError:
        return content.decode(errors="backslashreplace")
