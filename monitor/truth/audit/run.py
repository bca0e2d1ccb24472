"""Reads an audit's files and asks its four questions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from filters.errors import InputError
from filters.settings import Columns
from monitor.accuracy.evaluation import losses
from monitor.setup.reference import read_reference
from monitor.setup.roles import require_columns
from monitor.sources.tables import ReadOptions
from monitor.truth.audit.consistency import check_consistency
from monitor.truth.audit.coverage import Live, check_coverage
from monitor.truth.audit.leakage import HeldOut, check_leakage
from monitor.truth.audit.size import Measured, Wanted, check_size
from monitor.truth.duplicates import connect, find_links
from monitor.truth.events import Answer, AuditSummary, Event
from monitor.truth.examples import Examples, InputChoice, labeller_column
from monitor.truth.labelled import Labels
from monitor.truth.manifest import MANIFEST, Manifest
from monitor.truth.shares import DEFAULT_SIMILARITY


@dataclass(frozen=True)
class AuditRequest:
    columns: Columns
    inputs: InputChoice
    wanted: Wanted
    labeller: str | None = None
    tests: tuple[Path, ...] = ()
    live: Path | Live | None = None
    similarity: float | None = None


def audit_file(file: Path, request: AuditRequest, reading: ReadOptions) -> list[Event]:
    """`file` may be a split's folder. Its first set is then audited, and the others are the test data."""
    split, given, test_files = Manifest.load(file), request.columns, list(request.tests)
    if split:
        given = given.model_copy(update={"label": given.label or split.label, "id": given.id or split.id})
        file, *others = (file / name for name in split.files[: len(split.shares)])
        test_files = others + test_files
    elif file.is_dir():
        raise InputError(f"{file} has no {MANIFEST}. Give a labelled file, or a folder that `truth split` wrote.")
    reading = request.inputs.reading(reading, given, request.labeller)
    as_split = split.inputs if split and request.inputs == InputChoice() else None
    whole = request.inputs.mentioned(given, *(as_split.names if as_split else ()))
    records = read_reference(file, reading, whole)
    columns = request.inputs.roles(records, file, given)
    labeller = request.labeller or labeller_column(records)
    inputs = as_split or request.inputs.resolve(records, columns, labeller)
    if not inputs.names:
        raise InputError(f"{file} has no input to audit. Name one with --text or --input.")
    require_columns(records, [labeller, *inputs.names], file)
    examples, labels = (
        Examples(records, inputs),
        Labels.read(records, columns, file),
    )

    reading = reading.expecting(records.columns)
    tests = [HeldOut(str(path), read_reference(path, reading, whole)) for path in test_files]
    for test in tests:
        require_columns(test.records, inputs.names, test.name)
    live = _read_live(request.live, columns, reading, whole) if isinstance(request.live, Path) else request.live
    similarity = request.similarity or (split.similarity if split else DEFAULT_SIMILARITY)
    links = find_links(examples, similarity)
    tested = (
        Measured.of(tests[0].name, Examples(tests[0].records, inputs).keys)
        if tests
        else Measured.of(file, examples.keys[labels.known])
    )
    errors = losses(records, columns, labels.task) if columns.prediction else None
    ids, labellers = (records.words(name).series() if name else None for name in (columns.id, labeller))
    events = [
        *check_coverage(examples, labels, live),
        *check_consistency(examples, labels, links, ids, labellers),
        *check_size(labels, connect(len(examples), links), tested, errors, request.wanted),
        *check_leakage(examples, tests, columns.id, similarity),
    ]
    problems = [event.question for event in events if isinstance(event, Answer) and event.state == "problem"]
    return [*events, AuditSummary(len(examples), int(labels.known.sum()), inputs.names, problems)]


def _read_live(file: Path, ours: Columns, reading: ReadOptions, whole: list[str | None]) -> Live:
    records = read_reference(file, reading, whole)
    theirs = InputChoice().roles(records, file, Columns())
    outcomes = ours.prediction, theirs.prediction, ours.label, theirs.label
    return Live(records, np.ones(len(records)), next((name for name in outcomes if name in records.columns), None))
