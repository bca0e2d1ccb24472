"""What the daemon's threads share: the store, each model's pipeline, and how its sources are faring."""

import logging
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from filters.errors import InputError
from monitor.config import Project
from monitor.events import Event
from monitor.formats.decoded import Messages
from monitor.formats.labels import Labels, read_labels
from monitor.formats.pieces import in_one_piece
from monitor.pipeline.delivery import Delivery, StaleError
from monitor.pipeline.intake import Intake
from monitor.pipeline.judge import Judge
from monitor.pipeline.model import Model, Screened
from monitor.store.database import Store
from monitor.store.scope import Scope
from monitor.store.streams import Totals

MOST_BACKLOG = 200_000  # of records and labels that the judge could read
POSTED_RECORDS, POSTED_LABELS = "http", "http labels"  # the names of their streams
FAULTS_SHOWN = 20

log = logging.getLogger(__name__)


@dataclass
class Watched:
    """One model in a running daemon. Its pipeline is replaced when its settings change; its counts go on."""

    intake: Intake
    judge: Judge
    has_work: threading.Event
    handled: Counter[str] = field(default_factory=Counter)  # by this process: records, unfit, labels ...
    refusals: Counter[tuple[str, str]] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)  # by stage
    backlog: int = 0  # records and labels that the judge could read now
    counting: threading.Lock = field(default_factory=threading.Lock)

    @property
    def model(self) -> Model:
        return self.intake.model

    @property
    def is_congested(self) -> bool:
        """Kafka is not read while the judge is this far behind, so that alarms keep up with the totals."""
        return self.backlog > MOST_BACKLOG

    def screen(self, messages: Messages) -> Screened:
        intake = self.intake
        return intake.screen(in_one_piece(intake.model.decoder, messages))

    def read_labels(self, messages: Messages) -> Labels:
        model = self.model
        return read_labels(in_one_piece(model.label_decoder, messages), model.columns)

    def take(self, screened: Screened, delivery: Delivery) -> list[Event]:
        added, events = self.intake.take(screened, delivery)
        self._count(added)
        return events

    def take_labels(self, labels: Labels, delivery: Delivery, within: Scope | None = None) -> None:
        self.intake.take_labels(labels, delivery, within)
        with self.counting:
            self.handled.update(labels=labels.rows.height, bad_labels=len(labels.faults))
        self.has_work.set()

    def take_posted(self, messages: Messages) -> Screened:
        """Records that come straight to the daemon, and have just arrived."""
        count = len(messages.values)
        while True:
            screened = self.screen(messages)
            with suppress(StaleError):  # a record's other half came at the same moment, and is there now
                self.take(screened, Delivery(POSTED_RECORDS, count, np.full(count, self.intake.store.clock())))
                return screened

    def take_unpaired(self) -> None:
        if self.model.settings.messages.come_in_halves:
            with suppress(StaleError):  # another replica was first
                self._count(self.intake.take_unpaired(self.model.settings.messages.pair_within)[0])

    def take_posted_labels(self, messages: Messages) -> Labels:
        """All of them, or none: the sender is there to mend its mistake."""
        labels = self.read_labels(messages)
        if faults := sorted(labels.faults.items())[:FAULTS_SHOWN]:
            raise InputError("Nothing was stored. " + "; ".join(f"label {row + 1}: {fault}" for row, fault in faults))
        self.take_labels(labels, Delivery(POSTED_LABELS, len(messages.values)))
        return labels

    def count_error(self, stage: str) -> None:
        with self.counting:
            self.errors[stage] += 1

    def _count(self, added: Totals) -> None:
        with self.counting:
            self.handled.update(added.counts)
            self.refusals.update(added.refusals)
        if added["records"]:
            self.has_work.set()


class Service:
    def __init__(self, project: Project, store: Store) -> None:
        self.project, self.store = project, store
        self.stopping, self.has_work = threading.Event(), threading.Event()
        self.troubles: dict[str, str] = {}  # by part, such as "store" or "kafka/MODEL": why it is not working
        self.settings_are_valid = True
        self.models = {name: Watched(*self._pipeline(project, name), self.has_work) for name in project.settings.models}

    def watched(self, name: str | None) -> Watched:
        return self.models[self.project.model_name(name)]

    def report(self, part: str, trouble: str | None) -> None:
        """Say how a part is faring. Only changes are logged."""
        if trouble is None:
            if self.troubles.pop(part, None):
                log.info("%s is working", part)
        elif self.troubles.get(part) != trouble:
            self.troubles[part] = trouble
            log.warning("%s: %s", part, trouble)

    def reload(self, project: Project) -> None:
        """Take up changed rules and baselines, for all models or none."""
        old, new = self.project.settings, project.settings
        before, after = self.project.fixed_at_start(), project.fixed_at_start()
        if fixed := [key for key in before | after if before.get(key) != after.get(key)]:
            raise InputError(f"A change to {', '.join(fixed)} needs a restart.")
        changed = [
            name for name in new.models if (old.models[name], old.retention) != (new.models[name], new.retention)
        ]
        pipelines = {name: self._pipeline(project, name) for name in changed}
        for name, (intake, judge) in pipelines.items():
            self.models[name].intake, self.models[name].judge = intake, judge
            log.info("%s: took up the changed settings", name)
        self.project = project

    def _pipeline(self, project: Project, name: str) -> tuple[Intake, Judge]:
        model = Model(name, project.settings.models[name], project.folder)
        model.refuse_unfitting_settings()
        return Intake(model, self.store), Judge(model, self.store, project.settings.retention)
