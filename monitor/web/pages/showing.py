"""Stored records in the shape that the templates show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from filters.values import as_word
from monitor.store.browsing import Shelf
from monitor.web.pages.visit import Visit

MOST_COLUMNS = 8


class Stored(Protocol):
    @property
    def key(self) -> int: ...
    @property
    def content(self) -> bytes: ...


@dataclass(frozen=True)
class Value:
    name: str
    kind: str  # the field's type
    text: str | None
    image: str | None  # its address


@dataclass(frozen=True)
class Shown:
    stored: Stored
    url: str
    values: list[Value]  # none, if the message is unreadable
    prediction: str | None


def leading_inputs(visit: Visit, first: Sequence[str] = ()) -> list[str]:
    """As many as a table has room for: the named ones, then images and texts, then the rest."""
    assumptions, inputs = visit.model.settings.assumptions, visit.bench.inputs
    names = [*first, *assumptions.of_type("image"), *assumptions.of_type("text"), *inputs]
    return [name for name in dict.fromkeys(names) if name in inputs][:MOST_COLUMNS]


def show(visit: Visit, shelf: Shelf, stored: Sequence[Stored], names: Sequence[str]) -> list[Shown]:
    decoded, shown = visit.model.reread([record.content for record in stored]), []
    predictions = decoded.records.texts(visit.model.columns.prediction or "")
    for row, record in enumerate(stored):
        path = f"/records/{shelf}/{record.key}"
        fields = {name: decoded.records.column(name)[row] for name in names if row not in decoded.faults}
        shown.append(Shown(record, visit.url(path), values_of(visit, fields, f"{path}/image"), predictions[row]))
    return shown


def show_unfit(visit: Visit, entries: Sequence[Stored]) -> list[Shown]:
    """A reason quotes a number or a category, so only an image or a text is shown beside it."""
    return show(visit, "unfit", entries, visit.model.settings.assumptions.of_type("image", "text")[:1])


def values_of(visit: Visit, fields: dict[str, object], image_path: str) -> list[Value]:
    rules, values = visit.model.settings.assumptions.fields, []
    for name, raw in fields.items():
        text, kind = as_word(raw), rules[name].type
        values.append(Value(name, kind, text, visit.url(image_path, field=name) if text and kind == "image" else None))
    return values
