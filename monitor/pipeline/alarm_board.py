"""The alarms that are up. Each fires once, and resolves once."""

from msgspec.structs import replace

from monitor.alarms import Alarm
from monitor.events import RaisedAlarm


class AlarmBoard:
    def __init__(self, up: list[RaisedAlarm]) -> None:
        self.up = up

    def post(self, alarm: Alarm, history: bool, timed: bool) -> RaisedAlarm | None:
        """The step to announce, if any. A check that was restarted may disagree with the board about what is up."""
        earlier = next((up for up in self.up if (up.alarm.kind, up.alarm.version) == (alarm.kind, alarm.version)), None)
        if earlier:
            self.up.remove(earlier)
        if alarm.state == "resolved":
            return earlier and RaisedAlarm(alarm, history, timed)
        # An alarm that has woken somebody stays in sight while a backlog is read.
        history = history and (earlier is None or earlier.history)
        self.up.append(RaisedAlarm(replace(alarm, state="updated" if earlier else "firing"), history, timed))
        return self.up[-1]

    def endings(self, version: str, why: str, record: int, clock: float) -> list[Alarm]:
        """The steps that would resolve all of a version's alarms."""
        its_own = [up.alarm for up in self.up if up.alarm.version == version]
        return [replace(alarm, state="resolved", record=record, time=clock, message=why) for alarm in its_own]

    def leave_history(self) -> None:
        self.up[:] = [replace(up, history=False) for up in self.up]
