"""Reading a reference, whose records may be nested or give a chance for each class."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filters.errors import InputError
from filters.records import Records
from filters.settings import Columns
from monitor.config import ModelSettings
from monitor.formats.layout import Layout, flattened
from monitor.formats.probabilities import Probabilities
from monitor.setup.roles import USUAL_NAMES, require_columns
from monitor.sources.files import expecting
from monitor.sources.tables import ReadOptions, read_examples


def read_reference(path: Path, options: ReadOptions, whole: Collection[str | None]) -> Records:
    return by_fields(Records.from_frame(read_examples(path, options)), whole)


def by_fields(table: Records, whole: Collection[str | None]) -> Records:
    """Nested fields become columns such as `customer.age`. An extraction's answers are objects, and stay whole."""
    holders = _holders(whole)
    fields = flattened(table, {*whole, *USUAL_NAMES["prediction"], *USUAL_NAMES["label"]} - holders).columns
    # An object that is named beside some of its fields stands for the others.
    named = {name: column for name, column in table.columns.items() if name in holders and name in whole}
    rest = {name: column for name, column in fields.items() if name in whole or name.partition(".")[0] not in named}
    return Records(rest | named, len(table))


def read_model_reference(path: Path, options: ReadOptions, settings: ModelSettings) -> Records:
    """For a model that is set up: the same columns as its live records give."""
    messages, roles = settings.messages, [column for _, column in settings.columns if column]
    records = read_reference(path, expecting(options, settings), [*roles, messages.probabilities])
    renamed = {".".join(path): name for name, path in Layout(messages.paths, messages.paths).paths.items()}
    records = Records({renamed.get(name, name): column for name, column in records.columns.items()}, len(records))
    if not messages.probabilities:
        return records
    chances = Probabilities(messages.probabilities, messages.classes, settings.columns)
    return chances.complete(records)


@dataclass(frozen=True)
class Chances:
    """What `init --probabilities` makes of a reference."""

    roles: Columns
    reader: Probabilities | None = None

    @classmethod
    def of(cls, reference: Records, source: str | None, classes: str | None, roles: Columns) -> Self:
        if source is None:
            return cls(roles)
        names = [name.strip() for name in classes.split(",")] if classes else []
        if source.endswith("*") and not names:
            names = [column.removeprefix(source[:-1]) for column in reference.columns if column.startswith(source[:-1])]
            if not names:
                raise InputError(f"--probabilities is '{source}', but no column starts with '{source[:-1]}'.")
        needed = {"prediction": roles.prediction or "prediction"}
        roles = roles.model_copy(
            update=needed | ({} if roles.score else {"confidence": roles.confidence or "confidence"})
        )
        reader = Probabilities(source, names, roles)
        require_columns(reference, reader.columns, "The reference")
        return cls(roles, reader)

    @property
    def columns(self) -> list[str]:
        return self.reader.columns if self.reader else []

    @property
    def settings(self) -> dict[str, Any]:
        return {"probabilities": self.reader.source, "classes": list(self.reader.classes)} if self.reader else {}

    def completed(self, reference: Records) -> Records:
        return self.reader.complete(reference) if self.reader else reference


def _holders(columns: Iterable[str | None]) -> set[str]:
    """The columns inside which these lie."""
    return {column.partition(".")[0] for column in columns if column and "." in column}
