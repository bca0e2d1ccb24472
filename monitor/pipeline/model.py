"""One watched model, loaded: its settings, and a baseline and gate for each of its versions."""

from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from filters.arrays import Integers, Mask
from filters.assumptions import Assumptions
from filters.errors import InputError
from filters.gate import Gate
from filters.records import Records
from filters.verdicts import Reason, Verdicts
from monitor import baseline
from monitor.accuracy.tally import Tally
from monitor.accuracy.tracker import Tracker, TrackerState
from monitor.config import ModelSettings
from monitor.drift.watch import DriftWatch, WatchState, check_names
from monitor.formats.choosing import decoders
from monitor.formats.decoded import Decoded, Messages
from monitor.pipeline.findings import READABLE, merged, mistyped_roles, overruled, sparing_predictions
from monitor.pipeline.poison import despite_poison
from monitor.pipeline.redaction import Redactor
from monitor.store.blocks import Block
from monitor.store.halves import Exchange
from monitor.store.scope import storable

LONGEST_VERSION = 64


@dataclass(frozen=True)
class Screened:
    """All that is known of a batch before it is stored."""

    decoded: Decoded
    verdicts: Verdicts
    block: Block
    novel: Mask  # worth a place in the harvest's pool
    exchange: Exchange | None = None  # where records come as separate events


class _Part(NamedTuple):
    """The rows of a batch that one baseline judges."""

    version: str
    rows: Integers
    records: Records
    verdicts: Verdicts


class Model:
    def __init__(self, name: str, settings: ModelSettings, folder: Path, oracle: str | None = None) -> None:
        """`oracle` names a column of right answers, which only the sampler's picks may reveal."""
        self.name, self.settings, self.folder, self.oracle = name, settings, folder, oracle
        self.columns, assumptions = settings.columns, settings.assumptions
        self.baselines = {version: baseline.load(folder / file) for version, file in settings.baselines.items()}
        if (task := self.baselines[settings.newest_version].accuracy.task) != settings.task:
            raise InputError(
                f"task is {settings.task}, but the baseline is for {task}. Run `init --force --task {settings.task}`."
            )
        learned_from = [name for learned in self.baselines.values() for name in learned.inputs]
        if exposed := sorted({*learned_from} & {*assumptions.sensitive}):
            raise InputError(
                f"{', '.join(exposed)} is marked sensitive, but a baseline has learned its values. Learn it again with "
                f"`driftgate baseline add REFERENCE --version NAME`, and delete the old file from {baseline.FOLDER}/."
            )
        self.gates = {
            version: Gate(assumptions, learned.gate, self.columns, folder)
            for version, learned in self.baselines.items()
        }
        self.baseline, self.gate = self.baselines[settings.newest_version], self.gates[settings.newest_version]
        roles = [column for _, column in self.columns if column]
        self.column_names = list(
            dict.fromkeys([*assumptions.columns_read, *learned_from, *roles, *filter(None, [oracle])])
        )
        self.decoder, self._stored_decoder, self.label_decoder = decoders(
            settings.messages, self.column_names, assumptions, self.columns, folder
        )
        self.redactor = Redactor(assumptions, self.columns, settings.messages.paths, oracle)

    def drift_watch(self, version: str, state: WatchState | None) -> DriftWatch:
        """Versions that may serve side by side share the model's budget of false alarms."""
        settings = self.settings
        budget = settings.false_alarms_per_year / (len(self.baselines) if self.columns.version else 1)
        return DriftWatch(
            self.baselines[version].drift,
            settings.drift,
            version=version,
            segments=settings.segments,
            false_alarms_per_year=budget,
            state=state,
        )

    def tracker(self, state: TrackerState | None, tallies: MutableMapping[int, Tally]) -> Tracker:
        return Tracker(
            {version: learned.accuracy for version, learned in self.baselines.items()},
            self.settings.accuracy,
            segments=self.settings.segments,
            false_alarms_per_year=self.settings.false_alarms_per_year,
            state=state,
            tallies=tallies,
        )

    def refuse_unfitting_settings(self) -> None:
        """Raise now what the judge would raise later, such as a segment that the baseline does not know."""
        check_names(self.baseline.drift, self.settings.drift, self.settings.segments)
        self.tracker(None, {})

    def reread(self, contents: Sequence[bytes]) -> Decoded:
        """Records from the content that the store has kept of them."""
        return self._stored_decoder.decode(Messages(contents))

    def questions(self, contents: Sequence[bytes]) -> list[dict[str, Any]]:
        """Stored records as a labeller should see them: their inputs, and nothing that gives the prediction away."""
        records, names = self.reread(contents).records, self.settings.assumptions.stored
        return [{name: records.columns[name][row] for name in names} for row in range(len(records))]

    def check(self, decoded: Decoded) -> Verdicts:
        """The filter alone."""
        if not len(decoded.records):
            return Verdicts(0, [], np.zeros(0))
        verdicts = despite_poison(lambda batch: _verdicts(list(self._parts(batch))), decoded)
        if self.settings.messages.come_in_halves:
            return sparing_predictions(verdicts, decoded.records, self.settings)
        return verdicts

    def screen(self, decoded: Decoded) -> Screened:
        """The filter, and what drift and accuracy need to know of each record."""
        if not len(decoded.records):
            nothing = Block(pl.DataFrame(), np.zeros((0, 0), np.uint8))
            return Screened(decoded, self.check(decoded), nothing, np.zeros(0, bool))
        return despite_poison(self._screen, decoded)

    def _screen(self, decoded: Decoded) -> Screened:
        records, parts = decoded.records, list(self._parts(decoded))
        verdicts, described, novel = _verdicts(parts), [], np.zeros(len(records), bool)
        for version, rows, its_records, its_verdicts in parts:
            learned = self.baselines[version]
            frame = learned.accuracy.describe(its_records, self.columns, its_verdicts)
            frame.insert_column(0, _repeated("baseline", self.settings.baselines[version], len(rows)))
            described.append(Block(frame, learned.drift.encode(its_records, its_verdicts)))
            novel[rows] = (its_verdicts.novelty > learned.novel_above) | ~its_verdicts.fit
        novel[list(decoded.faults)] = False

        block = described[0]
        if len(parts) > 1:
            block = Block.joined(described)[np.argsort(np.concatenate([part.rows for part in parts]))]
        columns = [
            self._versions(records),
            pl.Series("fit", verdicts.fit),
            pl.Series("fingerprint", fingerprints(records, self.settings.assumptions).view(np.int64)),
            *(records.words(name).series().alias(f"segment:{name}") for name in self.settings.segments),
        ]
        return Screened(decoded, verdicts, Block(block.frame.hstack(columns), block.codes), novel)

    def _versions(self, records: Records) -> pl.Series:
        newest = self.settings.newest_version
        if not self.columns.version:
            return _repeated("version", newest, len(records))
        words = records.words(self.columns.version)
        names = [storable(name[:LONGEST_VERSION]) if name else newest for name in words.distinct]
        return pl.Series("version", names, pl.String).gather(words.codes)

    def _parts(self, decoded: Decoded) -> Iterator[_Part]:
        """A version that has no baseline is gated by the newest."""
        records, versions = decoded.records, list(self.baselines)
        chosen = np.full(len(records), len(versions) - 1)
        if self.columns.version and len(versions) > 1:
            places = {version: place for place, version in enumerate(versions)}
            chosen = records.words(self.columns.version).each(lambda name: places.get(name or "", len(places) - 1), int)
        for place in np.flatnonzero(np.bincount(chosen)).tolist():
            rows = np.flatnonzero(chosen == place)
            some = records if len(rows) == len(records) else records.take(rows)
            yield _Part(versions[place], rows, some, self._judge(self.gates[versions[place]], some, rows, decoded))

    def _judge(self, gate: Gate, records: Records, rows: Integers, decoded: Decoded) -> Verdicts:
        """`records` are these `rows` of the batch."""

        def here(reasons: dict[int, list[Reason]]) -> dict[int, list[Reason]]:
            places = np.flatnonzero(np.isin(rows, list(reasons))).tolist() if reasons else []
            return {place: reasons[rows[place]] for place in places}

        verdicts, sensitive = gate.judge(records), self.settings.assumptions.sensitive
        findings = [*verdicts.findings, *mistyped_roles(records, self.settings)]
        findings = overruled(findings, here(decoded.settled), lambda finding: finding.field in sensitive)
        # An unreadable message has one reason, and not one for each field that it seems to lack.
        faults = {row: [Reason(READABLE, None, self.redactor.fault(why))] for row, why in decoded.faults.items()}
        findings = overruled(findings, here(faults), lambda _: True)
        return replace(verdicts, findings=[finding for finding in findings if len(finding.rows)])


def fingerprints(records: Records, assumptions: Assumptions) -> Integers:
    """Equal for records whose inputs are equal, whatever their ids and dates."""
    return records.fingerprints(assumptions.numeric, assumptions.of_type("category", "text", "image"))


def _repeated(name: str, text: str, count: int) -> pl.Series:
    return pl.Series(name, [text]).new_from_index(0, count)


def _verdicts(parts: list[_Part]) -> Verdicts:
    return merged([(part.rows, part.verdicts) for part in parts], sum(len(part.rows) for part in parts))
