"""Checking logged records again, after a rule has changed."""

from msgspec.structs import replace

from filters.verdicts import Reason
from monitor.events import UnfitRecord
from monitor.pipeline.model import READABLE, Model


def recheck(model: Model, entries: list[UnfitRecord]) -> list[UnfitRecord]:
    """Each entry with today's reasons. What was not stored, such as a sensitive field, keeps its verdict."""
    reasons = model.check(model.reread([entry.content for entry in entries])).reasons
    unstored = model.settings.assumptions.sensitive

    def today(earlier: list[Reason], now: list[Reason]) -> list[Reason]:
        if earlier[0].assumption == READABLE:
            return earlier
        return [reason for reason in now if reason.field not in unstored] + [
            reason for reason in earlier if reason.field in unstored
        ]

    return [replace(entry, reasons=today(entry.reasons, reasons.get(row, []))) for row, entry in enumerate(entries)]
