"""JSON lines, a JSON array or indented objects, as one raw message a record."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import polars as pl

from filters.errors import InputError
from filters.values import as_word
from monitor.sources.tabular.opening import LONGEST_ROW, MOST_COLUMNS, Source, Text, split_lines

LARGEST_EXACT_FLOAT = 2**53
_SPREAD_OUT = re.compile(r"\s*(?:(?P<array>\[)\s*(?:[{\]]|\Z)|\{[ \t]*[\r\n])")
_NEXT_VALUE = re.compile(r"[^\s,]")


class Messages(NamedTuple):
    raw: list[bytes]
    lines: Sequence[int]  # where each starts in the file


class JsonRows:
    def __init__(self, source: Source, encoding: str) -> None:
        self._text = Text(source, encoding)
        self._start = self._text.characters().removeprefix("\ufeff")
        if "\0" in self._start[:4]:
            raise self._text.refusal(1)
        self._opening = _SPREAD_OUT.match(self._start)
        self.is_array = bool(self._opening and self._opening["array"])

    def __iter__(self) -> Iterator[Messages]:
        return self._values() if self._opening else self._lines()

    def as_frame(self, blocks: Iterable[Messages]) -> pl.DataFrame:
        """A column of mixed or nested values becomes text, with each value spelt as a word."""
        records = [record for messages in blocks for record in map(self._decode, *messages)]
        names = dict.fromkeys(chain.from_iterable(records))
        if not names:
            raise InputError(f"{self._text.name} is empty: it has no records.")
        if len(records) == 1 and any(isinstance(value, list) and len(value) > 1 for value in records[0].values()):
            raise InputError(f"{self._text.name} is one object that holds lists. Save it as an array of records.")
        if len(names) > MOST_COLUMNS:
            raise InputError(f"{self._text.name} has {len(names):,} different keys, and the limit is {MOST_COLUMNS:,}.")
        try:
            return pl.DataFrame({name: _as_series([record.get(name) for record in records]) for name in names})
        except UnicodeEncodeError as error:
            raise InputError(f"{self._text.name}: {error.object!r:.60} holds half of a character. Mend it.") from None

    def _decode(self, message: bytes, line: int) -> dict[str, Any]:
        try:
            try:
                record = msgspec.json.decode(message)
            except msgspec.DecodeError:  # Python writes NaN, which is not JSON
                record = json.loads(message.decode())
        except UnicodeDecodeError:
            raise self._text.refusal(line) from None
        except (ValueError, RecursionError) as error:
            raise self._invalid(line, error) from None
        if not isinstance(record, dict):
            raise InputError(f"{self._text.name}, line {line}: a record must be a JSON object, not {record!r:.60}.")
        return record

    def _lines(self) -> Iterator[Messages]:
        first_line = 1
        start = split_lines(self._start + self._text.line())
        for raw in chain([start], iter(self._text.encoded_lines, [])):
            lines: Sequence[int] = range(first_line, first_line + len(raw))
            first_line += len(raw)
            if not all(raw):
                lines = [line for line, message in zip(lines, raw, strict=True) if message]
                raw = list(filter(None, raw))
            yield Messages(raw, lines)

    def _values(self) -> Iterator[Messages]:
        """The standard library's decoder says where each value ends, so the file need not fit in memory."""
        find_end, text, line = json.JSONDecoder().raw_decode, self._start, 1
        counted, place, open_array = 0, text.find("[") + 1 if self.is_array else 0, self.is_array
        while True:
            further, raw, lines = self._text.characters(), [], []
            while found := _NEXT_VALUE.search(text, place):
                place = found.start()
                if self.is_array and text[place] == "[]"[open_array]:  # pages of an export follow one another
                    place, open_array = place + 1, not open_array
                    continue
                line, counted = line + text.count("\n", counted, place), place
                try:
                    _, end = find_end(text, place)
                except (ValueError, RecursionError) as error:
                    if further and len(text) - place < LONGEST_ROW:
                        break  # the value may go on in the next block
                    raise self._invalid(line + text.count("\n", place, getattr(error, "pos", 0)), error) from None
                raw.append(text[place:end].encode(errors="surrogateescape"))
                lines.append(line)
                place = end
            yield Messages(raw, lines)
            if not further:
                break
            line += text.count("\n", counted, place)
            text, place, counted = text[place:] + further, 0, 0
        if open_array:
            raise InputError(f"{self._text.name} ends before its array's closing ']'. The file was cut short.")

    def _invalid(self, line: int, error: Exception) -> InputError:
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", error)
        return InputError(f"{self._text.name}, line {line}: not valid JSON ({problem}). Mend or delete the record.")


def _as_series(values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bool} or kinds == {float}:
        return pl.Series(values)
    if kinds in ({int}, {int, float}) and not any(type(at) is int and abs(at) > LARGEST_EXACT_FLOAT for at in values):
        return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.Int64)
    return pl.Series(values if kinds == {str} else list(map(as_word, values)), dtype=pl.String)
