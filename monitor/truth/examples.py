"""A labelled file as the ground-truth tools see it: which columns are the input, and when two inputs are the same."""

from collections.abc import Collection, Container
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from filters.errors import InputError
from filters.privacy import mask_cards
from filters.records import Records
from filters.rules.inference import infer
from filters.settings import Columns
from filters.values import as_word
from filters.wording import listed
from monitor.setup.roles import Provenance, complete_roles, require_columns
from monitor.sources.tabular.options import ReadOptions

LABELLER_NAMES = ("labeller", "labeler", "annotator")
NEVER_INPUTS = (*LABELLER_NAMES, *Provenance, "fold", "split")
INSPECTED_ROWS = 20_000
SHOWN_CHARACTERS = 120
HASHED_AT_ONCE = 1 << 15
_IMAGE = r"(?i)^data:image/|\.(png|jpe?g|gif|bmp|tiff?|webp)$"


class Inputs(Struct, frozen=True):
    text: list[str] = []
    numeric: list[str] = []
    categorical: list[str] = []
    sensitive: list[str] = []  # columns whose values are never shown

    @property
    def names(self) -> list[str]:
        return [*self.text, *self.numeric, *self.categorical]

    def within(self, columns: Container[str]) -> Self:
        kinds = self.text, self.numeric, self.categorical, self.sensitive
        return type(self)(*([name for name in names if name in columns] for names in kinds))


@dataclass(frozen=True)
class InputChoice:
    """What the user said. With no `text` or `named` columns, the input is every column that has no other role."""

    text: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()

    def mentioned(self, given: Columns, *others: str | None) -> list[str | None]:
        """Every column that the user named. One that holds objects is not taken apart."""
        return [*role_names(given), *others, *self.text, *self.named, *self.ignored]

    def reading(self, options: ReadOptions, given: Columns, *others: str | None) -> ReadOptions:
        names = [*role_names(given), *others, *self.named, *self.ignored]
        return options.expecting(names, text=[*self.text, given.id], time=given.time)

    def roles(self, records: Records, origin: object, given: Columns) -> Columns:
        """The given roles, and those that the columns' names suggest."""
        if not len(records):
            raise InputError(f"{origin} has no rows.")
        chosen = [*self.text, *self.named, *self.ignored]
        require_columns(records, [*role_names(given), *chosen], origin)
        return complete_roles(records, given, chosen)[0]

    def resolve(self, records: Records, columns: Columns, *others: str | None) -> Inputs:
        taken = {*role_names(columns), *others, *self.ignored}
        free = [name for name in records.columns if name not in taken and name.lower() not in NEVER_INPUTS]
        inspected = records.take(np.arange(min(len(records), INSPECTED_ROWS)))
        inputs = Inputs(text=list(dict.fromkeys(self.text)))
        for name in dict.fromkeys(self.named if self.text or self.named else free):
            if name in self.text:
                continue
            inferred, words = infer(inspected, name), inspected.words(name).series()
            kind = inferred.type
            inputs.sensitive.extend([name] * inferred.sensitive)
            if kind in ("number", "integer") or (kind == "counter" and self.named):
                inputs.numeric.append(name)
            elif kind == "text" or (kind == "identifier" and _most(words.str.contains(r"\w \w"))):
                inputs.text.append(name)
            elif kind in ("category", "nested", "image") or self.named or _most(words.str.contains(_IMAGE)):
                inputs.categorical.append(name)
        return inputs


@dataclass(frozen=True)
class Examples:
    records: Records
    inputs: Inputs

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def plain(self) -> Records:
        """The inputs without the differences that do not make another example: letter case, spacing, punctuation."""
        columns = {name: pl.Series(self.records.numbers(name).values) for name in self.inputs.numeric}
        columns |= {name: folded(spelt(self.records, name)) for name in self.inputs.categorical}
        for name in self.inputs.text:
            words = folded(spelt(self.records, name)).fill_null("")
            columns[name] = words.str.replace_all("['\u2019]", "").str.replace_all(r"[\p{P}\s]+", " ").str.strip_chars()
        return Records(columns, len(self))

    @cached_property
    def texts(self) -> pl.Series:
        """Each row's plain text columns as one."""
        parts = [pl.lit(spelt(self.plain, name)) for name in self.inputs.text]
        return pl.select(pl.concat_str(parts, separator=" ").str.strip_chars()).to_series()

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """Equal for duplicates, in any file."""
        return fingerprints(self.plain, self.inputs.numeric, [*self.inputs.text, *self.inputs.categorical])

    def shown(self, row: int) -> str:
        """A row's input, short enough for a table and without card numbers."""
        names = [name for name in self.inputs.names if name not in self.inputs.sensitive]
        words = [as_word(self.records.column(name)[int(row)]) or "" for name in names]
        whole = words[0] if len(names) == 1 else ", ".join(map("{}={}".format, names, words))
        return mask_cards(whole[: 2 * SHOWN_CHARACTERS])[:SHOWN_CHARACTERS] + "..." * (len(whole) > SHOWN_CHARACTERS)

    def joined(self, other: Records) -> Self:
        """These examples' inputs, followed by the same columns of other records."""
        parts = self.records, other
        columns = {
            name: pl.concat(
                pl.Series(part.numbers(name).values) if name in self.inputs.numeric else part.words(name).series()
                for part in parts
            )
            for name in self.inputs.names
        }
        return type(self)(Records(columns, len(self) + len(other)), self.inputs)


def role_names(columns: Columns) -> list[str]:
    return [name for _, name in columns if name]


def require_role(records: Records, origin: object, columns: Columns, role: str) -> str:
    name: str | None = getattr(columns, role)
    if not name:
        raise InputError(f"Name the column of {role}s with --{role}. {origin} has: {listed(list(records.columns))}.")
    return name


def spelt(records: Records, name: str) -> pl.Series:
    """A column's words, without a search for the distinct ones where it holds text or whole numbers."""
    column = records.column(name)
    if isinstance(column, pl.Series) and (column.dtype == pl.String or column.dtype.is_integer()):
        return column.cast(pl.String)
    return records.words(name).series()


def fingerprints(plain: Records, numeric: Collection[str], other: Collection[str]) -> NDArray[np.uint64]:
    """In slices, since a table of all the distinct words would outgrow the processor's cache."""
    columns, hashes = {name: plain.column(name) for name in (*numeric, *other)}, np.empty(len(plain), np.uint64)
    for start in range(0, len(plain), HASHED_AT_ONCE):
        some = slice(start, start + HASHED_AT_ONCE)
        part = Records({name: column[some] for name, column in columns.items()}, len(hashes[some]))
        hashes[some] = part.fingerprints(numeric, other)
    return hashes


def folded(words: pl.Series) -> pl.Series:
    return words.str.normalize("NFKC").str.to_lowercase().str.strip_chars().replace("", None)


def labeller_column(records: Records) -> str | None:
    return next((name for name in records.columns if name.lower() in LABELLER_NAMES), None)


def _most(passed: pl.Series) -> bool:
    return bool(passed.sum() > passed.count() / 2)
