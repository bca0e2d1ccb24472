"""A daemon that reads Kafka, and what its store holds."""

from monitor.events import RaisedAlarm
from monitor.report import Overview
from monitor.store import judgements, unfit
from monitor.store.database import Store
from tests.support.daemon import RunningDaemon, wait_until
from tests.support.loans import as_messages, traffic, with_impossible_ages

UNFIT_EVERY = 50
QUICK_TAKEOVER = {"session_timeout_ms": 3_000, "heartbeat_interval_ms": 500}


def messages(count, first=0, **changes):
    """Every 50th has an impossible age."""
    return as_messages(with_impossible_ages(traffic(count, first=first, **changes), UNFIT_EVERY))


def impossible_ids(count, first=0):
    return [f"r{number}" for number in range(first, first + count, UNFIT_EVERY)]


class Deployment:
    def __init__(self, folder, address, state):
        self.folder, self.state, self.store = folder, state, Store(state).open("create")
        self.group = f"group-{folder.path.parent.name}"
        self.configure_kafka(servers=address, group=self.group, client=QUICK_TAKEOVER)

    def configure_kafka(self, **settings):
        self.folder.edit(lambda file: file.update(kafka=dict(file.get("kafka") or {}) | settings), model=None)

    def configure(self, **settings):
        self.folder.edit(lambda model: model.update(settings))

    def daemon(self, *flags, **options):
        return RunningDaemon(self.folder.path, "--state", self.state, *flags, **options)

    def overview(self):
        return Overview.read(self.store, "default")

    def total(self, name="records"):
        return self.overview().totals[name]

    def wait_for(self, records):
        """Until so many are stored and judged, and no more."""
        wait_until(lambda: self.overview().report.records >= records, seconds=120)
        assert (self.total(), self.overview().report.records) == (records, records)

    def unfit_log(self, **search):
        with self.store.reading("default") as scope:
            return unfit.page(scope, unfit.Search(**search), limit=10**7)

    def impossible_ages(self):
        """The ids that are logged for it, each as often as it is."""
        return sorted(
            (entry.id for entry in self.unfit_log(assumption="range", field="age")), key=lambda id: int(id[1:])
        )

    def alarms(self, kind="data_drift"):
        with self.store.reading("default") as scope:
            steps = judgements.latest_alarms(scope, RaisedAlarm, 1_000).values()
        return [step for step in steps if step.alarm.kind == kind and step.alarm.state == "firing"]
