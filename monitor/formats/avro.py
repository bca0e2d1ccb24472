"""Avro in the framing of Confluent's schema registry."""

import io
import json
import time
from base64 import b64encode
from functools import lru_cache
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen
from uuid import UUID

import msgspec

from monitor.formats.decoded import Headers, NotNowError
from monitor.formats.json_text import LARGEST_MESSAGE, UnreadableError, refuse_past_limits
from monitor.formats.settings import Registry

HEADER = "__value_schema_id"
BY_NUMBER, BY_GUID = b"\0", b"\1"
NAME_LENGTHS = {BY_NUMBER: 1 + 4, BY_GUID: 1 + 16}
NOT_FOUND = 404
TIMEOUT_SECONDS = 5
CACHED_SCHEMAS = 1_000
ASK_AGAIN_SECONDS = 60  # for a schema that the registry did not have


class _Reference(msgspec.Struct):
    subject: str
    version: int


class _Registered(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[_Reference] | None = None


class Avro:
    def __init__(self, registry: Registry, folder: Path) -> None:
        from fastavro import schemaless_reader

        self._url, self._read = registry.url.rstrip("/"), schemaless_reader
        self._headers = {"Accept": "application/vnd.schemaregistry.v1+json"}
        if registry.username:
            password = registry.password.reveal(folder) if registry.password else ""
            self._headers["Authorization"] = "Basic " + b64encode(f"{registry.username}:{password}".encode()).decode()
        self._schema = lru_cache(CACHED_SCHEMAS)(self._fetch_schema)
        self._fetch = lru_cache(CACHED_SCHEMAS)(self._ask)

    def recognises(self, message: bytes, headers: Headers) -> bool:
        """JSON never starts with these bytes, so both may share a topic."""
        return message[:1] in NAME_LENGTHS or any(name == HEADER for name, _ in headers)

    def read(self, message: bytes, headers: Headers) -> Any:
        if len(message) > LARGEST_MESSAGE:
            refuse_past_limits(message)
        if not (name := dict(headers).get(HEADER)):
            length = NAME_LENGTHS.get(message[:1], 0)
            name, message = message[:length], message[length:]
        schema, body = self._schema(name), io.BytesIO(message)
        try:
            document = self._read(body, schema)
        except Exception:  # fastavro raises whatever the damaged bytes lead it to
            raise UnreadableError("the message does not fit its Avro schema") from None
        if body.tell() < len(message):
            raise UnreadableError("the message is longer than its Avro schema allows")
        return document

    def _fetch_schema(self, name: bytes) -> Any:
        if len(name) != NAME_LENGTHS.get(name[:1]):
            raise UnreadableError("the message's schema id is cut short or of an unknown kind")
        by_number = name.startswith(BY_NUMBER)
        path = (
            f"schemas/ids/{int.from_bytes(name[1:], signed=True)}"
            if by_number
            else f"schemas/guids/{UUID(bytes=name[1:])}"
        )
        return self._parsed(path, {}, set())

    def _parsed(self, path: str, named_types: dict[str, Any], done: set[str]) -> Any:
        from fastavro import parse_schema

        registered = self._fetch(path, time.monotonic() // ASK_AGAIN_SECONDS)
        if registered is None or registered.schema_type != "AVRO":
            raise UnreadableError(f"the registry has no Avro schema at {path}")
        done.add(path)
        for reference in registered.references or ():
            if (other := f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}") not in done:
                self._parsed(other, named_types, done)
        try:
            return parse_schema(json.loads(registered.schema), named_types)
        except Exception as error:
            raise UnreadableError(f"the schema at {path} cannot be used ({type(error).__name__})") from None

    def _ask(self, path: str, _period: float) -> _Registered | None:
        try:
            with urlopen(Request(f"{self._url}/{path}", headers=self._headers), timeout=TIMEOUT_SECONDS) as answer:
                return msgspec.json.decode(answer.read(), type=_Registered)
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            # The registry's own "not found" has an error code. A proxy's or a wrong URL's says nothing of the message.
            if (
                isinstance(error, HTTPError)
                and error.code == NOT_FOUND
                and b'"error_code":404' in error.read().replace(b" ", b"")
            ):
                return None
            raise NotNowError(f"the schema registry at {self._url} cannot be used: {error}") from None
