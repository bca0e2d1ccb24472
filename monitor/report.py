"""What is known of a model. The judge stores a `Report`; metrics, pages and commands read an `Overview`."""

from dataclasses import dataclass
from typing import Self, get_args

import msgspec
from msgspec.structs import replace

from monitor.accuracy.report import AccuracyReport
from monitor.alarms import Alarm, Health, Kind
from monitor.drift.report import DriftReport
from monitor.events import RaisedAlarm
from monitor.store import judgements, kept, streams
from monitor.store.database import Store
from monitor.store.streams import Stream, Totals

KINDS: tuple[Kind, ...] = get_args(Kind)


class VersionReport(msgspec.Struct, frozen=True):
    records: int
    drift: DriftReport | None  # None for a version that has no baseline


class Report(msgspec.Struct, frozen=True, kw_only=True):
    judged_at: float = 0
    records: int = 0  # judged
    waiting: int = 0  # stored, but not judged yet
    clock: float | None = None  # None where records have no time
    catching_up: bool = False
    alarms: list[RaisedAlarm] = []  # the latest step of each one that is up
    failures: dict[Kind, str] = {}
    versions: dict[str, VersionReport] = {}
    accuracy: AccuracyReport | None = None
    labels_waiting: int = 0  # for their records
    labels_given_up: int = 0
    labels_too_late: int = 0

    @property
    def labels(self) -> int:
        return self.accuracy.counts.labelled if self.accuracy else 0

    @property
    def labels_unmatched(self) -> int:
        return self.labels_waiting + self.labels_given_up

    @property
    def firing(self) -> list[Alarm]:
        """An alarm from a backlog wakes nobody, unless it is still up once the backlog is read."""
        return [raised.alarm for raised in self.alarms if not (raised.history and self.catching_up)]

    @property
    def standing(self) -> list[RaisedAlarm]:
        """Each alarm that is up, as firing and with its latest causes."""
        return [replace(raised, alarm=replace(raised.alarm, state="firing")) for raised in self.alarms]

    def health(self, kind: Kind) -> Health:
        if any(alarm.kind == kind for alarm in self.firing):
            return "firing"
        if kind in self.failures:
            return "failed"
        checks = [self.accuracy, *(version.drift for version in self.versions.values())]
        states = {check.health.get(kind) for check in checks if check}
        return "failed" if "failed" in states else "ok" if "ok" in states and not self.catching_up else "short_of_data"


@dataclass(frozen=True)
class Overview:
    model: str
    totals: Totals
    streams: list[Stream]
    report: Report
    open_requests: int
    harvest_pool: int

    @classmethod
    def read(cls, store: Store, model: str) -> Self:
        with store.reading(model) as scope:
            sources = streams.everything(scope)
            totals = sum((stream.totals for stream in sources), Totals())
            report = judgements.report(scope, Report) or Report()
            return cls(model, totals, sources, report, kept.count_open_requests(scope), kept.count_novel(scope))

    @property
    def notes(self) -> list[str]:
        totals, report = self.totals, self.report
        counts = {
            "Messages that could not be read: {}.": totals["unreadable"],
            "Tombstones passed over: {}.": totals["tombstones"],
            "Messages that expired from Kafka before they were read: {}.": totals["expired"],
            "Messages still to be read from Kafka: {}.": sum(stream.lag for stream in self.streams),
            "Records stored, but not judged yet: {}.": totals["records"] - report.records,
            "Records that wait for a label: {}. See `driftgate labels export`.": self.open_requests,
            "Labels that match no record: {}. See `driftgate labels unmatched`.": report.labels_unmatched,
            "Labels that came after their record had expired: {}.": report.labels_too_late,
            "Label messages that could not be read: {}.": totals["bad_labels"],
        }
        notes = [note.format(f"{count:,}") for note, count in counts.items() if count > 0]
        notes += ["It is reading a backlog. Alarms from the past are shown as history."] * report.catching_up
        unknown = [name for name, version in report.versions.items() if version.drift is None]
        notes += [
            f"Version '{name}' has no baseline, so its drift is not watched: `driftgate baseline add`."
            for name in unknown
        ]
        return notes + totals.notes + (report.accuracy.notes if report.accuracy else [])
