"""The one transaction: a batch's records, its unfit log, its picks and its source's position are stored together."""

import logging
import math
from contextlib import nullcontext
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from filters.archive import pack, unpack
from filters.arrays import Floats, Mask
from filters.records import Records
from monitor.accuracy.sampler import Sampler, SamplerState
from monitor.durations import HOUR
from monitor.events import Event
from monitor.formats.decoded import Decoded
from monitor.formats.labels import Labels, as_label_text
from monitor.ids import hash_id
from monitor.pipeline import pairing
from monitor.pipeline.batch import Batch
from monitor.pipeline.clock import Clock
from monitor.pipeline.delivery import Delivery, StaleError
from monitor.pipeline.keeping import keep_novel, keep_requests, keep_sample, keep_unfit
from monitor.pipeline.mismatch import column_notes
from monitor.pipeline.model import Model, Screened
from monitor.report import Report
from monitor.store import blocks, halves, judgements, labels, streams
from monitor.store.blocks import Block
from monitor.store.database import Store
from monitor.store.scope import Scope
from monitor.store.streams import Totals

HISTORY_AGE = HOUR  # an older record in a backlog is not worth a label
MOST_NOTES = 10
UNPAIRED = "unpaired"  # the stream of events that waited in vain

log = logging.getLogger(__name__)


class _StreamState(msgspec.Struct):
    clock: Clock = msgspec.field(default_factory=Clock)
    sampler: SamplerState | None = None


class Intake:
    def __init__(self, model: Model, store: Store) -> None:
        self.model, self.store = model, store
        self._said: set[str] = set()

    def screen(self, decoded: Decoded) -> Screened:
        """The slow part, which needs no lock."""
        if not self.model.settings.messages.come_in_halves:
            return self.model.screen(decoded)
        with self.store.reading(self.model.name) as scope:
            whole, exchange = pairing.pair(self.model, scope, decoded)
        return replace(self.model.screen(whole), exchange=exchange)

    def take_unpaired(self, waited_seconds: float) -> tuple[Totals, list[Event]]:
        """Store some of the events whose other half has not come in this time, as unfit records."""
        with self.store.reading(self.model.name) as scope:
            alone, exchange = pairing.give_up(self.model, scope, waited_seconds)
        if not exchange.taken:
            return Totals(), []
        return self.take(replace(self.model.screen(alone), exchange=exchange), Delivery(UNPAIRED, len(exchange.taken)))

    def take(self, screened: Screened, delivery: Delivery) -> tuple[Totals, list[Event]]:
        """Store all of a batch, or raise and store none. Returns what it added, its unfit records and its picks."""
        events: list[Event] = []
        added = Totals({"tombstones": screened.decoded.tombstones, "unforwarded": delivery.unforwarded})
        with self.store.writing(self.model.name) as scope:
            stream = delivery.claim(scope)
            state, clock = unpack(stream.state, _StreamState) if stream.state else _StreamState(), stream.clock
            if screened.exchange:
                if not halves.exchange(scope, screened.exchange):
                    raise StaleError("another writer had the other half of a record")
                clock = math.inf  # a stream of first halves has no time of its own, and must not hold the judge back
            if len(screened.block):
                batch = Batch(self.model, screened, delivery, stream, state.clock, scope.now)
                events = self._store(scope, batch, state)
                added += _totals(batch, scope.now)
                clock = float(batch.reading.clock[-1])
            totals = stream.totals + added
            totals.notes = totals.notes[-MOST_NOTES:]
            position = delivery.stop(stream)
            streams.save(scope, stream.name, totals, position=position, clock=clock, idle=False, state=pack(state))
        self._say_once(added.notes)
        return added, events

    def take_labels(self, arrivals: Labels, delivery: Delivery, within: Scope | None = None) -> None:
        """In a transaction of their own, or `within` the caller's."""
        with nullcontext(within) if within else self.store.writing(self.model.name) as scope:
            stream = delivery.claim(scope)
            labels.post(scope, arrivals.rows)
            totals = stream.totals + Totals({"bad_labels": len(arrivals.faults)})
            streams.save(scope, stream.name, totals, position=delivery.stop(stream))

    def _store(self, scope: Scope, batch: Batch, state: _StreamState) -> list[Event]:
        chance, picked = self._pick(scope, batch, state)
        block = batch.screened.block
        columns = [
            pl.Series("id_hash", batch.id_hashes),
            pl.Series("clock", batch.reading.clock),
            pl.Series("timed", batch.reading.timed),
            pl.Series("history", batch.in_backlog),
            pl.Series("chance", chance, pl.Float32),
            pl.Series("picked", picked),
            *self._own_labels(batch, picked),
        ]
        number = blocks.add(scope, Block(block.frame.hstack(columns), block.codes))
        keep_sample(scope, batch, number)
        keep_novel(scope, batch)
        return [*keep_unfit(scope, batch, number), *keep_requests(scope, batch, number, chance, picked)]

    def _pick(self, scope: Scope, batch: Batch, state: _StreamState) -> tuple[Floats, Mask]:
        settings, frame = self.model.settings.accuracy, batch.screened.block.frame
        chance, picked = np.zeros(frame.height), np.zeros(frame.height, bool)
        offered = batch.readable & ~(batch.in_backlog & (batch.reading.clock < scope.now - HISTORY_AGE))
        if not settings.has_budget or not offered.any():
            return chance, picked
        share = 1 / max(sum(stream.ordered for stream in streams.everything(scope)), 1)
        seed = hash_id(batch.stream.name) % 2**32
        sampler = Sampler(self.model.baseline.accuracy, settings, state.sampler, seed=seed, share=share)
        column, places = self.model.oracle or "", np.flatnonzero(offered)
        answers = Records({column: batch.screened.decoded.records.column(column)}, frame.height)
        oracle = (lambda rows: answers.take(places[rows]).texts(column)) if column else None
        report = judgements.report(scope, Report)
        suspicious = bool(report and report.accuracy and report.accuracy.suspicious)
        clock = batch.reading.clock[offered]
        chance[offered], picked[offered] = sampler.pick(frame.filter(offered), clock, suspicious, oracle)
        state.sampler = sampler.state
        return chance, picked

    def _own_labels(self, batch: Batch, picked: Mask) -> list[pl.Series]:
        """The columns `label` and `id`, where any record carries its label or the oracle is asked."""
        records, oracle, column = batch.screened.decoded.records, self.model.oracle, self.model.columns.label
        if oracle:
            rows = np.flatnonzero(picked)
            answers = pl.Series(records.take(rows).texts(oracle), dtype=pl.String)
            carried = pl.Series(dtype=pl.String).clear(len(records)).scatter(rows, answers)
        elif column and records.has_any(column):
            carried = records.words(column).series()
        else:
            return []
        return [as_label_text(carried).alias("label"), as_label_text(pl.Series("id", batch.ids, pl.String))]

    def _say_once(self, notes: list[str]) -> None:
        for note in notes:
            if note not in self._said and len(self._said) < MOST_NOTES:
                self._said.add(note)
                log.warning("%s: %s", self.model.name, note)


def _totals(batch: Batch, now: float) -> Totals:
    decoded = batch.screened.decoded
    about_messages = Totals(
        {"unreadable": len(decoded.faults)}, notes=column_notes(batch.model, decoded), last_record_at=now
    )
    return Totals.of(batch.screened.verdicts, batch.misdated) + about_messages
