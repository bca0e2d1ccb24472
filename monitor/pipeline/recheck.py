"""Checking logged records again, after a rule has changed."""

import dataclasses

import msgspec

from monitor.events import UnfitRecord
from monitor.pipeline.findings import READABLE
from monitor.pipeline.model import Model


def recheck(model: Model, entries: list[UnfitRecord]) -> list[UnfitRecord]:
    """Each entry with today's reasons. What was not stored, such as a sensitive field, keeps its verdict."""
    sensitive = model.settings.assumptions.sensitive
    settled = {
        row: [reason for reason in entry.reasons if reason.field in sensitive] for row, entry in enumerate(entries)
    }
    stored = dataclasses.replace(model.reread([entry.content for entry in entries]), settled=settled)
    reasons = model.check(stored).reasons
    return [
        entry
        if entry.reasons[0].assumption == READABLE
        else msgspec.structs.replace(entry, reasons=reasons.get(row, []))
        for row, entry in enumerate(entries)
    ]
