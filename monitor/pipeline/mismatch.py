"""Noticing that live records do not have the reference's columns."""

from filters.privacy import quote
from filters.wording import listed
from monitor.formats.decoded import Decoded
from monitor.pipeline.model import Model

MOST_NAMED = 10


def column_notes(model: Model, decoded: Decoded, roles: bool = True) -> list[str]:
    """A column counts as absent when the first record lacks it and no other in the batch has a value for it."""
    if not decoded.names:
        return []
    names, fields = set(decoded.names), model.settings.assumptions.fields
    needed = [name for name, rules in fields.items() if rules.required]
    needed += [
        column for role, column in model.columns if roles and column in model.baseline.columns and role != "label"
    ]
    absent = [name for name in needed if name not in names and not decoded.records.has_any(name)]
    extra = sorted(names - {*model.baseline.columns, *model.column_names})
    notes = [f"Records lack columns that the reference has: {_listed(absent)}."] if absent else []
    return notes + (
        [f"Records have columns that the reference lacks, which are ignored: {_listed(extra)}."] if extra else []
    )


def _listed(names: list[str]) -> str:
    return listed([quote(name, sensitive=False) for name in names], MOST_NAMED)
