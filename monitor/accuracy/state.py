"""All that the tracker remembers beside the windows' tallies."""

from msgspec import Struct, field

from filters.arrays import Floats
from monitor.accuracy.sample import Sample
from monitor.accuracy.settings import Task
from monitor.accuracy.supply import Supply
from monitor.accuracy.timeline import Timeline
from monitor.accuracy.watch import WatchState
from monitor.alarms import Alarm


class VersionState(Struct):
    expected: Floats  # that of the baseline by whose strata the timeline counts
    trusted: bool  # the baseline is the version's own
    timeline: Timeline
    watch: WatchState = field(default_factory=WatchState)
    retired: bool = False


class Due(Struct):
    """A window whose silence has lasted long enough, and the moment at which it had."""

    window: int
    at: int
    at_clock: float


class TrackerState(Struct):
    task: Task
    silent_class: str | None  # and the predictions that it does not apply to: these decide what the sums mean
    never_for: list[str]
    first_record: int = 1  # the sums of earlier records meant something else
    records: int = 0
    clock: float = 0.0
    window: int = -1  # the open one
    versions: dict[str, VersionState] = {}
    sample: Sample = field(default_factory=Sample)
    supply: Supply = field(default_factory=Supply)
    names: dict[int, str] = {}  # of the codes in the sample and the journals
    waiting_window: int = 0  # the first whose silence has not lasted long enough
    due: list[Due] = []
    endings: list[Alarm] = []  # of alarms that new settings or baselines made void, still to be announced

    @property
    def suspicious(self) -> bool:
        return any(version.watch.suspicion.raised for version in self.versions.values())
