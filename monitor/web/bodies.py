"""A request's body as messages."""

import json

import msgspec
from fastapi import HTTPException, Request

from filters.errors import InputError
from monitor.formats.decoded import Messages
from monitor.formats.json_text import UnreadableError, read_json

LARGEST_BODY = 64 * 2**20
MOST_MESSAGES = 200_000
JSON_LINES = ("application/x-ndjson", "application/jsonl", "application/x-jsonlines")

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
    headers = [(name.decode("latin-1"), value) for name, value in request.headers.raw if name.startswith(b"ce-")]
    if headers or body.startswith(b"\0"):  # one CloudEvent, or one Avro message
        return Messages([body], [headers])
    if request.headers.get("content-type", "").startswith(("text/csv", "multipart/")):
        raise HTTPException(415, "Send JSON lines, one object or an array. For a table file, use `driftgate replay`.")
    body = body.removeprefix(b"\xef\xbb\xbf").strip()
    if not body:
        raise InputError("The body is empty. Send JSON lines, one object or an array.")
    is_lines = request.headers.get("content-type", "").startswith(JSON_LINES)
    values = _lines(body) if is_lines else _elements(body) if body.startswith(b"[") else _one_or_lines(body)
    if len(values) > MOST_MESSAGES:
        raise HTTPException(413, f"A body may have {MOST_MESSAGES:,} messages. Send them in several requests.")
    return Messages(values)


def _lines(body: bytes) -> list[bytes]:
    return [line for line in body.splitlines() if line.strip()]


def _elements(body: bytes) -> list[bytes]:
    try:
        return list(map(bytes, _read_array(body)))
    except (msgspec.DecodeError, RecursionError):
        pass
    try:
        return [json.dumps(element).encode() for element in read_json(body)]  # it may hold NaN
    except UnreadableError:
        return _one_or_lines(body)


def _one_or_lines(body: bytes) -> list[bytes]:
    """`curl --data-binary @records.jsonl` does not say that it sends lines."""
    first = body.split(b"\n", 1)[0].rstrip()
    return _lines(body) if first.startswith(b"{") and first.endswith(b"}") and not _is_one_value(body) else [body]


def _is_one_value(body: bytes) -> bool:
    try:
        msgspec.json.decode(body, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True
