"""What an alarm is, and how a model's budget of false alarms is shared among the kinds."""

from typing import Literal

import msgspec

Kind = Literal["data_drift", "unfit_rate", "accuracy_decay", "concept_drift"]
Health = Literal["ok", "firing", "short_of_data", "failed"]

YEAR = 365.25 * 86_400

BUDGET_SHARES: dict[Kind, float] = {"data_drift": 0.5, "unfit_rate": 0.1, "accuracy_decay": 0.1, "concept_drift": 0.3}


class Alarm(msgspec.Struct, frozen=True, kw_only=True):
    """One step in an alarm's life. At most one alarm of a kind is up for a model version."""

    kind: Kind
    state: Literal["firing", "updated", "resolved"]
    version: str
    record: int  # how many records had been read
    time: float  # the model's clock then, in epoch seconds
    began_record: int  # the best guess of where the change began
    began_time: float
    fields: list[str]  # the likely causes, likeliest first
    message: str
