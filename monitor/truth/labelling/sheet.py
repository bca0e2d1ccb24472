"""A spreadsheet of records to label, and the answers that come back in it."""

import re
from collections.abc import Sequence
from mimetypes import guess_extension
from pathlib import Path

import polars as pl

from filters.errors import InputError
from filters.records import Records
from monitor.durations import DAY
from monitor.pipeline.images import image_of
from monitor.sources.tables import ReadOptions, read_table, write_table
from monitor.sources.tabular.writing import replacing
from monitor.store import examples, kept
from monitor.store.examples import Decision
from monitor.store.scope import Scope
from monitor.truth.labelling.answers import Answers, person
from monitor.truth.labelling.bench import Bench
from monitor.truth.labelling.columns import columns_of, typed
from monitor.truth.labelling.decisions import SET_ASIDE, Decided, decide
from monitor.truth.labelling.grouping import Grouping

HELD_SECONDS = 120 * DAY
MOST_ROWS = 100_000
ANSWERS = ("label", "set_aside", "labeller")
OWN_COLUMNS = ("group", "telling_words", *ANSWERS, "prediction", "repeats", "id", "key")

_KEY = re.compile(r"k[0-9a-f]{16}")  # a spreadsheet would round the bare number


def write_sheet(bench: Bench, grouping: Grouping, keys: Sequence[int], path: Path) -> int:
    """Group by group, so that one label can be filled down. The records stay in the pool until the sheet is back."""
    with bench.writing() as scope:
        kept.hold_novel(scope, keys, HELD_SECONDS)
        pool = kept.novel_by_key(scope, keys)
    group_of = grouping.group_of
    chosen = sorted((pool[key] for key in keys if key in pool), key=lambda record: group_of[record.key].number)
    records, names = bench.records(chosen), [_spelt_key(record.key) for record in chosen]
    inputs = {column.name: column for column in columns_of(records, bench.inputs)}
    for field in bench.model.settings.assumptions.of_type("image"):
        files = [_write_image(bench, field, *pair, path) for pair in zip(records.texts(field), names, strict=True)]
        inputs[field] = typed(field, files)
    columns = [
        typed("group", [group_of[record.key].number for record in chosen]),
        typed("telling_words", [", ".join(group_of[record.key].words) for record in chosen]),
        *(column.alias(_input_name(name)) for name, column in inputs.items()),
        *(typed(name, [None] * len(chosen)) for name in ANSWERS),
        typed("prediction", list(records.column(bench.model.columns.prediction or ""))),
        typed("repeats", [record.repeats for record in chosen]),
        typed("id", [record.id for record in chosen]),
        typed("key", names),
    ]
    write_table(pl.DataFrame(columns), path)
    return len(chosen)


def import_sheet(bench: Bench, path: Path, reading: ReadOptions, who: str) -> Decided:
    """All of its answers or none, as a version of their own. Only the answers are read: the records are the store's."""
    is_numeric = bench.model.settings.task == "regression"
    as_written = [name for name in (*OWN_COLUMNS, *map(_input_name, bench.inputs)) if name != "label" or not is_numeric]
    sheet = Records.from_frame(read_table(path, reading.expecting(OWN_COLUMNS, text=as_written)))
    if not ({"key", "id"} & {*sheet.columns} and {"label", "set_aside"} & {*sheet.columns}):
        found = ", ".join(list(sheet.columns)[:20]) or "none"
        raise InputError(f"The answers need the columns key (or id) and label, and {path.name} has: {found}.")
    if len(sheet) > MOST_ROWS:
        raise InputError(f"{path.name} has {len(sheet):,} rows, and a sheet of answers may have {MOST_ROWS:,}.")
    with bench.writing() as scope:
        answers = bench.answers(scope)
        decisions = _decisions(scope, sheet, answers, who, path.name)
        decided = decide(bench, scope, decisions, answers.new_classes)
        if decided.labelled:
            examples.close_version(scope, decided.version, who)
    return decided


def keys_by_id(scope: Scope, ids: Sequence[str]) -> dict[str | None, int]:
    """Of records in the pool, and of those that have left it by a decision."""
    return {record.id: record.key for record in (*examples.harvested_by_id(scope, ids), *kept.novel_by_id(scope, ids))}


def _decisions(scope: Scope, sheet: Records, answers: Answers, who: str, origin: str) -> dict[int, Decision]:
    by_id, found = keys_by_id(scope, list(filter(None, sheet.texts("id")))), dict[int, Decision]()
    rows = zip(*map(sheet.texts, ("key", "id", *ANSWERS)), strict=True)
    for row, (spelt_key, record_id, label, set_aside, labeller) in enumerate(rows, start=1):
        try:
            if (decision := _decision(answers, label, set_aside, labeller or who)) is None:
                continue
            key = _read_key(spelt_key) if spelt_key else by_id.get(record_id)
            if key is None:
                raise InputError(f"No record in the pool has the id {record_id!r}.")
            if (found.setdefault(key, decision).outcome, found[key].label) != (decision.outcome, decision.label):
                raise InputError("An earlier row has another answer for the same record.")
        except InputError as error:
            raise InputError(f"{origin}, record {row}: {error} Nothing was imported.") from None
    return found


def _decision(answers: Answers, label: str | None, set_aside: str | None, labeller: str) -> Decision | None:
    reason = (set_aside or "").strip().lower().replace("_", " ").replace("-", " ")
    if label and label.strip():
        if reason:
            raise InputError("It has a label and is set aside too. Clear one of the two.")
        return Decision("labelled", answers.spelt(label), person(labeller), "person")
    if reason and reason not in SET_ASIDE:
        raise InputError(f"set_aside is {set_aside!r}. Write {' or '.join(map(repr, SET_ASIDE))}, or leave it empty.")
    return Decision(SET_ASIDE[reason], None, person(labeller), "person") if reason else None


def _input_name(name: str) -> str:
    return f"input_{name}" if name.lower() in OWN_COLUMNS else name


def _spelt_key(key: int) -> str:
    return "k" + key.to_bytes(8, signed=True).hex()


def _read_key(text: str) -> int:
    if not _KEY.fullmatch(text := text.strip().lower()):
        raise InputError(f"The key is {text[:40]!r}. Leave that column as it was written.")
    return int.from_bytes(bytes.fromhex(text[1:]), signed=True)


def _write_image(bench: Bench, field: str, value: str | None, name: str, sheet: Path) -> str | None:
    """No cell holds an image, so each goes in a folder beside the sheet. Returns its path from there."""
    if (image := image_of(bench.model, field, value)) is None:
        return None
    place = bench.inputs.index(field) + 1
    file = Path(f"{sheet.name.partition('.')[0]}-images", f"{name}-{place}{guess_extension(image[1]) or ''}")
    with replacing(sheet.parent / file) as written:
        written.write(image[0])
    return file.as_posix()
