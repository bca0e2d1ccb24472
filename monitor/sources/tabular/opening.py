"""From a path to text: standard input, compression, and which kind of table is inside."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import signal
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Literal, NamedTuple

import zstandard

from filters.errors import InputError

Format = Literal["csv", "json", "parquet"]

BLOCK_CHARACTERS = 4 << 20
SLICES_A_BLOCK, MOST_SLICES = 64, 384
ENOUGH_LINES = 30_000  # to share the fixed cost of a batch
LONGEST_ROW = 64 << 20
MOST_COLUMNS = 20_000
PEEKED_BYTES = 4096
FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".parquet": "parquet",
}
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TAR_MAGIC, _TAR_MAGIC_AT = (b"ustar\0", b"ustar  \0"), 257
_ZSTD_MAGIC = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # a frame, or the skippable one with which pzstd starts
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError)


class _WholeZstdFrames(io.RawIOBase):
    """zstandard's own reader ends quietly where a file was cut short, and its last rows would be lost unnoticed."""

    def __init__(self, packed: io.BufferedReader) -> None:
        self._chunks, self._ready = self._unpack(packed), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._ready.readinto(buffer)) and (chunk := next(self._chunks, None)) is not None:
            self._ready = io.BytesIO(chunk)
        return count

    @staticmethod
    def _unpack(packed: io.BufferedReader) -> Iterator[bytes]:
        unread = b""
        while unread or packed.peek(1):
            frame = zstandard.ZstdDecompressor().decompressobj()
            while not frame.eof:
                if not (chunk := unread or packed.read(PEEKED_BYTES)):
                    raise EOFError("the compressed data ends too soon")
                yield frame.decompress(chunk)
                unread = frame.unused_data


class Compression(NamedTuple):
    magic: tuple[bytes, ...]
    reader: Callable[[Any], Any]
    writer: Callable[[Any], Any]


COMPRESSIONS = {
    ".gz": Compression((b"\x1f\x8b",), gzip.open, lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0)),
    ".bz2": Compression(
        tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)), bz2.open, partial(bz2.open, mode="wb")
    ),
    ".xz": Compression((b"\xfd7zXZ\x00",), lzma.open, partial(lzma.open, mode="wb")),
    ".zst": Compression(_ZSTD_MAGIC, _WholeZstdFrames, partial(zstandard.open, mode="wb")),
}


def split_suffix(path: Path) -> tuple[str, str]:
    """The suffixes of the format and of the compression: (".csv", ".gz")."""
    suffix = path.suffix.lower()
    return (Path(path.stem).suffix.lower(), suffix) if suffix in COMPRESSIONS else (suffix, "")


@dataclass(frozen=True)
class Source:
    """An open table. `location` is a regular file that can be opened again, except for JSON from a pipe."""

    name: str
    location: Path
    format: Format
    file: io.BufferedReader
    content: io.BufferedReader

    def share_read(self) -> float | None:
        size = os.fstat(self.file.fileno()).st_size
        return self.file.tell() / size if size and self.file.seekable() else None


@contextmanager
def open_source(path: Path, encoding: str) -> Iterator[Source]:
    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    if piped:  # polars has the system restart a read after Ctrl-C, which an idle pipe would then never end
        signal.siginterrupt(signal.SIGINT, True)
    with ExitStack() as stack:
        try:
            file = stack.enter_context(open(sys.stdin.fileno() if piped else path, "rb", closefd=not piped))
            content = _decompressed(file)
            kind = _format(name, path, content.peek(PEEKED_BYTES), encoding)
            # Parquet is read from its end, and a CSV file is read ahead to settle what 01/02/2024 means.
            if (kind != "json" and (piped or not path.is_file())) or (kind == "parquet" and content is not file):
                copy = stack.enter_context(NamedTemporaryFile(prefix="driftgate-"))
                shutil.copyfileobj(content, copy)
                copy.flush()
                file = content = stack.enter_context(Path(copy.name).open("rb"))
                # A pipe may have shown no more than a byte-order mark or an empty line.
                kind, path = _format(name, path, content.peek(PEEKED_BYTES), encoding), Path(copy.name)
            yield Source(name, path, kind, file, content)
        except FileNotFoundError:
            raise InputError(f"{name} does not exist.") from None
        except _DAMAGE as error:
            raise InputError(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


class Text:
    """A source's characters. Bytes that are not text arrive as lone surrogates, so that their line can be named."""

    def __init__(self, source: Source, encoding: str) -> None:
        self.name, self.encoding = source.name, encoding
        self._stream = io.TextIOWrapper(source.content, encoding, errors="surrogateescape", newline="")

    def characters(self, count: int | None = None) -> str:
        return self._read(self._stream.read, count or BLOCK_CHARACTERS)

    def line(self) -> str:
        line = self._read(self._stream.readline, LONGEST_ROW)
        if len(line) == LONGEST_ROW:
            raise InputError(f"{self.name} has a line of over {LONGEST_ROW >> 20} MB. Put each record on its own line.")
        return line

    def block(self) -> str:
        """A few megabytes of whole lines."""
        return self.characters() + self.line()

    def encoded_lines(self) -> list[bytes]:
        """A few blocks' lines. Slices that fit the processor's cache are read twice as fast."""
        lines: list[bytes] = []
        for _ in range(MOST_SLICES):
            lines += split_lines(self.characters(BLOCK_CHARACTERS // SLICES_A_BLOCK) + self.line())
            if len(lines) >= ENOUGH_LINES:
                break
        return lines

    def refusal(self, line: int | None = None) -> InputError:
        return InputError(
            f"{self.name}{f', line {line}' if line else ''}: not {self.encoding} text. Save the file as UTF-8, or "
            "name its encoding: --encoding cp1252 for Excel's CSV on Windows, --encoding utf-16 for its Unicode text."
        )

    def _read(self, read: Callable[[int], str], size: int) -> str:
        try:
            return read(size)
        except UnicodeError:
            raise self.refusal() from None


def split_lines(text: str) -> list[bytes]:
    """As UTF-8. A stream finds the ends of lines several times as fast, but knows no carriage return."""
    encoded = text.encode(errors="surrogateescape")
    return list(map(bytes.rstrip, encoded.splitlines() if b"\r" in encoded else io.BytesIO(encoded)))


def _decompressed(file: io.BufferedReader) -> io.BufferedReader:
    start = file.peek(PEEKED_BYTES)
    found = (io.BufferedReader(kind.reader(file)) for kind in COMPRESSIONS.values() if start.startswith(kind.magic))
    return next(found, file)


def _format(name: str, path: Path, start: bytes, encoding: str) -> Format:
    if start.startswith(_WORKBOOK_MAGIC):
        raise InputError(f"{name} is a workbook or a zip archive. Save the sheet as CSV, or unpack the archive.")
    if start.startswith(_TAR_MAGIC, _TAR_MAGIC_AT):
        raise InputError(f"{name} is a tar archive. Unpack it, and give the table that is inside.")
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    try:
        opening = start.decode(encoding, errors="replace").lstrip("\ufeff \t\r\n")
    except (LookupError, UnicodeError):
        raise InputError(f"--encoding {encoding} is not known. Usual ones are utf-8, cp1252 and utf-16.") from None
    if opening.startswith('{"'):
        return "json"
    return FORMATS.get(split_suffix(path)[0]) or ("json" if opening.startswith(("{", "[")) else "csv")
