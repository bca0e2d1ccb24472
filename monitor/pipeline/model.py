"""One watched model, loaded: its settings, and a baseline and gate for each of its versions."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from filters.arrays import Integers, Mask
from filters.assumptions import Assumptions
from filters.errors import InputError
from filters.gate import Gate
from filters.records import Records
from filters.verdicts import Finding, Verdicts
from monitor import baseline
from monitor.config import ModelSettings
from monitor.formats.decoded import Decoded, Decoder, Messages
from monitor.formats.flat_json import FlatJson
from monitor.formats.labels import label_columns
from monitor.pipeline.redaction import Redactor
from monitor.store.blocks import Block
from monitor.store.scope import storable

READABLE = "readable"
LONGEST_VERSION = 64

Result = TypeVar("Result")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Screened:
    """All that is known of a batch before it is stored."""

    decoded: Decoded
    verdicts: Verdicts
    block: Block
    novel: Mask  # worth a place in the harvest's pool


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
        self.json = FlatJson(self.column_names)
        self.decoder: Decoder = self.json
        self.label_decoder: Decoder = FlatJson(label_columns(self.columns))
        self.redactor = Redactor(assumptions, self.columns, oracle)

    def reread(self, contents: Sequence[bytes]) -> Decoded:
        """Records from the content that the store has kept of them."""
        return self.json.decode(Messages(contents))

    def check(self, decoded: Decoded) -> Verdicts:
        """The filter alone."""
        if not len(decoded.records):
            return Verdicts(0, [], np.zeros(0))
        return _despite_poison(lambda batch: _merged(list(self._parts(batch)), len(batch.records)), decoded)

    def screen(self, decoded: Decoded) -> Screened:
        """The filter, and what drift and accuracy need to know of each record."""
        if not len(decoded.records):
            nothing = Block(pl.DataFrame(), np.zeros((0, 0), np.uint8))
            return Screened(decoded, self.check(decoded), nothing, np.zeros(0, bool))
        return _despite_poison(self._screen, decoded)

    def _screen(self, decoded: Decoded) -> Screened:
        records, parts = decoded.records, list(self._parts(decoded))
        verdicts, described, novel = _merged(parts, len(records)), [], np.zeros(len(records), bool)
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
            verdicts = self.gates[versions[place]].judge(some)
            verdicts = replace(verdicts, findings=[*verdicts.findings, *self._mistyped_roles(some)])
            yield _Part(versions[place], rows, some, self._with_faults(verdicts, rows, decoded.faults))

    def _mistyped_roles(self, records: Records) -> Iterator[Finding]:
        def finding(column: str, broken: Mask, expected: str) -> Finding:
            return Finding("type", column, np.flatnonzero(broken), lambda _: f"{column} is not {expected}")

        roles, findings = self.columns, []
        if roles.time and roles.time in records.columns:
            expected = "a time in ISO 8601, or in epoch seconds or milliseconds"
            findings.append(finding(roles.time, records.instants(roles.time).unreadable, expected))
        for column in (roles.confidence, roles.score, roles.prediction if self.settings.task == "regression" else None):
            if column and column in records.columns:
                numbers = records.numbers(column)
                findings.append(finding(column, numbers.unreadable | np.isinf(numbers.values), "a finite number"))
        return (finding for finding in findings if len(finding.rows))

    def _with_faults(self, verdicts: Verdicts, rows: Integers, faults: dict[int, str]) -> Verdicts:
        """An unreadable message has one reason, and not one for each field that it seems to lack."""
        if not faults:
            return verdicts
        unreadable = np.isin(rows, list(faults))
        findings = [replace(finding, rows=finding.rows[~unreadable[finding.rows]]) for finding in verdicts.findings]
        findings.append(
            Finding(READABLE, None, np.flatnonzero(unreadable), lambda row: self.redactor.fault(faults[rows[row]]))
        )
        return replace(verdicts, findings=[finding for finding in findings if len(finding.rows)])


def fingerprints(records: Records, assumptions: Assumptions) -> Integers:
    """Equal for records whose inputs are equal, whatever their ids and dates."""
    return records.fingerprints(assumptions.numeric, assumptions.of_type("category", "text", "image"))


def _repeated(name: str, text: str, count: int) -> pl.Series:
    return pl.Series(name, [text]).new_from_index(0, count)


def _merged(parts: list[_Part], size: int) -> Verdicts:
    if len(parts) == 1:
        return parts[0].verdicts

    def placed(finding: Finding, rows: Integers) -> Finding:
        return replace(
            finding, rows=rows[finding.rows], explain=lambda row: finding.explain(int(rows.searchsorted(row)))
        )

    novelty = np.zeros(size)
    for part in parts:
        novelty[part.rows] = part.verdicts.novelty
    return Verdicts(size, [placed(finding, part.rows) for part in parts for finding in part.verdicts.findings], novelty)


def _despite_poison(work: Callable[[Decoded], Result], decoded: Decoded) -> Result:
    """A record that makes the work fail becomes unreadable, so that it cannot block its partition for ever."""
    try:
        return work(decoded)
    except Exception as error:
        culprits = dict(_culprits(work, decoded.records, np.arange(len(decoded.records))))
        log.error(
            "%d records could not be checked (%s). They are logged as unfit.", len(culprits), type(error).__name__
        )
    rows = [{} if row in culprits else decoded.records.row(row) for row in range(len(decoded.records))]
    return work(replace(decoded, records=Records.from_rows(rows), faults=decoded.faults | culprits))


def _culprits(work: Callable[[Decoded], object], records: Records, rows: Integers) -> Iterator[tuple[int, str]]:
    try:
        work(Decoded(records.take(rows), rows, bytes))
    except Exception as error:
        if len(rows) == 1:
            yield int(rows[0]), f"the record could not be checked: {type(error).__name__}: {error}"
        else:
            for half in np.array_split(rows, 2):
                yield from _culprits(work, records, half)
