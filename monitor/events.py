"""What the pipeline tells its caller. These are the events of `--json`, less their spelling."""

import msgspec

from filters.verdicts import Reason
from monitor.accuracy.report import WindowEstimate
from monitor.alarms import Alarm


class UnfitRecord(msgspec.Struct, frozen=True):
    key: int  # rises in order of arrival
    id: str | None
    time: float | None
    version: str
    position: str
    reasons: list[Reason]
    content: bytes


class LabelRequest(msgspec.Struct, frozen=True):
    id: str
    probability: float


class Window(msgspec.Struct, kw_only=True):
    number: int
    first_record: int  # counted from 1
    records: int = 0
    unfit: int = 0
    timed: bool  # otherwise `start` and `end` are made up from the stated rate
    start: float
    end: float
    estimate: WindowEstimate | None = None

    @property
    def last_record(self) -> int:
        return self.first_record + self.records - 1


class RaisedAlarm(msgspec.Struct, frozen=True):
    alarm: Alarm
    history: bool  # it happened in a backlog
    timed: bool


Event = UnfitRecord | LabelRequest | Window | RaisedAlarm
