"""The stored steps of alarms, gathered into one story for each alarm."""

from dataclasses import dataclass

from monitor.alarms import Alarm
from monitor.events import RaisedAlarm
from monitor.store import judgements
from monitor.store.scope import Scope

MOST_STEPS = 2_000


@dataclass(frozen=True)
class Episode:
    number: int  # of its first step
    steps: list[RaisedAlarm]

    @property
    def timed(self) -> bool:
        return self.steps[0].timed

    @property
    def fired(self) -> Alarm:
        return self.steps[0].alarm

    @property
    def resolved(self) -> Alarm | None:
        return self.steps[-1].alarm if self.steps[-1].alarm.state == "resolved" else None

    @property
    def causes(self) -> Alarm:
        """The last step that names them."""
        return next((step.alarm for step in reversed(self.steps) if step.alarm.state != "resolved"), self.fired)


def latest_episodes(scope: Scope) -> list[Episode]:
    """Those that are still up, and then the others, newest first."""
    episodes, up = [], dict[tuple[str, str], Episode]()
    for number, step in judgements.latest_alarms(scope, RaisedAlarm, MOST_STEPS).items():
        about = step.alarm.kind, step.alarm.version
        if about not in up:
            up[about] = Episode(number, [])
            episodes.append(up[about])
        up[about].steps.append(step)
        if step.alarm.state == "resolved":
            del up[about]
    return sorted(episodes, key=lambda episode: (episode.resolved is not None, -episode.number))
