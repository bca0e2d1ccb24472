"""What all work on one model's labels and ground truth shares."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from filters.assumptions import FieldRules
from filters.records import Records
from monitor.formats.labels import Labels
from monitor.pipeline.delivery import Delivery
from monitor.pipeline.model import Model
from monitor.store import examples, labels, streams
from monitor.store.database import Store
from monitor.store.kept import Kept
from monitor.store.scope import Scope
from monitor.truth.labelling.answers import Answers

STREAM = "labelling"


class Said(NamedTuple):
    id: str | None
    labeller: str
    label: str | None  # None is a skip, or takes an earlier label back
    origin: str


@dataclass(frozen=True)
class Bench:
    model: Model
    store: Store
    take_labels: Callable[[Labels, Delivery, Scope], None]

    @property
    def inputs(self) -> list[str]:
        return self.model.settings.assumptions.stored

    @property
    def input_rules(self) -> dict[str, FieldRules]:
        return {name: self.model.settings.assumptions.fields[name] for name in self.inputs}

    def reading(self) -> AbstractContextManager[Scope]:
        return self.store.reading(self.model.name)

    @contextmanager
    def writing(self) -> Iterator[Scope]:
        """One change at a time, whichever replica or command makes it."""
        with self.store.writing(self.model.name) as scope:
            streams.lock(scope, STREAM)
            yield scope

    def answers(self, scope: Scope) -> Answers:
        task = self.model.settings.task
        added = examples.recent_labels(scope) if task == "classification" else []
        return Answers(task, self.model.baseline.accuracy.classes, added)

    def records(self, kept: Sequence[Kept]) -> Records:
        return self.model.reread([record.content for record in kept]).records

    def tell_accuracy(self, scope: Scope, said: Sequence[Said]) -> None:
        """In the caller's transaction, so that accuracy and the ground truth never disagree."""
        if said:
            rows = pl.DataFrame(list(map(tuple, said)), labels.FIELDS, orient="row")
            self.take_labels(Labels(rows, {}), Delivery(STREAM, len(said)), scope)
