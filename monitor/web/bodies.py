"""A request's body as messages."""

import re

import msgspec
from fastapi import HTTPException, Request

from filters.errors import InputError
from monitor.formats.decoded import Messages
from monitor.formats.json_text import count_elements
from monitor.formats.pieces import MOST_ROWS_TOGETHER

LARGEST_BODY = 64 * 2**20
MOST_MESSAGES = MOST_ROWS_TOGETHER  # counted first, before anything is decoded
JSON_LINES = ("application/x-ndjson", "application/jsonl", "application/x-jsonlines")
MOST_LINES = 2 * MOST_MESSAGES  # the empty ones too

_OBJECT_LINE = re.compile(rb"(?<![^\r\n])\{[^\r\n]*\}[ \t]*(?![^\r\n])")
_read_array = msgspec.json.Decoder(list[msgspec.Raw]).decode


async def read_body(request: Request) -> bytes:
    too_large = HTTPException(
        413, f"A body may have {LARGEST_BODY // 2**20} MiB. Send the records in several requests."
    )
    if int(request.headers.get("content-length", 0)) > LARGEST_BODY:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_BODY:
            raise too_large
    return bytes(body)


def as_messages(body: bytes, request: Request) -> Messages:
    """JSON lines, one object or an array. What is broken is left for the decoder, so that it reaches the unfit log."""
    if request.headers.get("content-encoding", "").lower() not in ("", "identity"):
        raise HTTPException(415, "Send the body uncompressed, with no Content-Encoding.")
    headers = [(name.decode("latin-1"), value) for name, value in request.headers.raw if name.startswith(b"ce-")]
    if headers or body.startswith(b"\0"):  # one CloudEvent, or one Avro message
        return Messages([body], [headers])
    if request.headers.get("content-type", "").startswith(("text/csv", "multipart/")):
        raise HTTPException(415, "Send JSON lines, one object or an array. For a table file, use `driftgate replay`.")
    body = body.removeprefix(b"\xef\xbb\xbf").strip()
    if not body:
        raise InputError("The body is empty. Send JSON lines, one object or an array.")
    is_lines = request.headers.get("content-type", "").startswith(JSON_LINES)
    return Messages(_lines(body) if is_lines else _elements(body) if body.startswith(b"[") else _one_or_lines(body))


def _refuse_over(most: int, count: int) -> None:
    if count > most:
        raise HTTPException(413, f"A body may have {MOST_MESSAGES:,} messages. Send them in several requests.")


def _lines(body: bytes) -> list[bytes]:
    if len(body) > MOST_LINES:  # cut up, millions of short lines would take gigabytes
        _refuse_over(MOST_LINES, max(body.count(b"\n"), body.count(b"\r")))
    lines = [line for line in body.splitlines() if line.strip()]
    _refuse_over(MOST_MESSAGES, len(lines))
    return lines


def _elements(body: bytes) -> list[bytes]:
    """Each as it was sent, so that it is measured and refused alone."""
    if body.count(b",") >= MOST_LINES and (count := count_elements(body)) > MOST_MESSAGES:
        if _is_one_value(body):  # cut up, millions of short elements would take gigabytes
            _refuse_over(MOST_MESSAGES, count)
        return _one_or_lines(body)
    outline = _outline(body)
    try:
        found = _read_array(outline)
    except (msgspec.DecodeError, RecursionError):
        return _one_or_lines(body)
    _refuse_over(MOST_MESSAGES, len(found))
    if outline == body:
        return list(map(bytes, found))
    elements, end = [], len(b"[")
    for element in found:
        start = outline.index(element, end)
        end = start + len(element)
        elements.append(body[start:end])
    return elements


def _one_or_lines(body: bytes) -> list[bytes]:
    """`curl --data-binary @records.jsonl` does not say that it sends lines, and the first of them may be broken."""
    return _lines(body) if not _is_one_value(body) and _OBJECT_LINE.search(body) else [body]


def _is_one_value(body: bytes) -> bool:
    try:
        msgspec.json.decode(_outline(body), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _outline(body: bytes) -> bytes:
    """Strict JSON with every value in the same place, though Python writes NaN and halves of surrogate pairs."""
    return body.replace(b"NaN", b"111").replace(b"Infinity", b"11111111").replace(b"\\u", b"\\n")
