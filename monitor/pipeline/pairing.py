"""Making one record of inputs and a prediction that come as separate events, in either order."""

import json
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from filters.records import Records
from filters.verdicts import Reason
from monitor.formats.decoded import Decoded
from monitor.formats.json_text import write_json
from monitor.ids import hash_ids
from monitor.pipeline.model import Model
from monitor.store import halves
from monitor.store.halves import Exchange
from monitor.store.scope import Scope

UNPAIRED = "paired"
RELEASED_AT_ONCE = 10_000


class _Half(msgspec.Struct):
    has_inputs: bool
    values: dict[str, Any]
    settled: list[Reason] | None = None  # of its sensitive fields, once they are gone from `values`


def pair(model: Model, scope: Scope, decoded: Decoded) -> tuple[Decoded, Exchange]:
    """The batch's whole records, each in the place of the event that completed it."""
    records, ids = decoded.records, decoded.records.texts(model.columns.id or "")
    hashes = hash_ids([name or "" for name in ids]).tolist()
    stored = halves.find(scope, sorted(set(hashes)))
    waiting = {key: _stored_half(data) for key, data in stored.items()}
    inputs, names = model.settings.assumptions.fields.keys(), list(records.columns)
    outputs = {model.columns.prediction, model.columns.confidence, model.columns.score}

    whole: dict[int, _Half] = {}
    merged = set()
    for row, cells in enumerate(zip(*records.columns.values(), strict=True)):
        values = {name: cell for name, cell in zip(names, cells, strict=True) if cell is not None}
        half = _Half(not inputs.isdisjoint(values), values)
        if not ids[row] or half.has_inputs != outputs.isdisjoint(values):  # it has both sides, or neither
            whole[row] = half
        elif (other := waiting.pop(hashes[row], None)) and other.has_inputs != half.has_inputs:
            first, second = (half, other) if half.has_inputs else (other, half)
            whole[row] = _Half(True, second.values | first.values, first.settled)
            merged.add(row)
        else:  # a repeated event replaces the earlier one
            waiting[hashes[row]] = half

    rows, made = list(whole), _as_decoded(model, list(whole.values()))
    paired = replace(
        made,
        message=decoded.message[rows],
        content=lambda place: made.content(place) if rows[place] in merged else decoded.content(rows[place]),
        faults={place: decoded.faults[row] for place, row in enumerate(rows) if row in decoded.faults},
        tombstones=decoded.tombstones,
    )
    return paired, Exchange(list(stored), dict(zip(waiting, _storable(model, list(waiting.values())), strict=True)))


def give_up(model: Model, scope: Scope, waited_seconds: float) -> tuple[Decoded, Exchange]:
    """Halves whose other half never came, as unfit records. What they lack says nothing of the stream's columns."""
    stored = halves.older_than(scope, waited_seconds, RELEASED_AT_ONCE)
    alone = [_stored_half(data) for data in stored.values()]
    for half in alone:
        missing = "prediction" if half.has_inputs else "inputs"
        half.settled = [*(half.settled or ()), Reason(UNPAIRED, None, f"the event with its {missing} never came")]
    return replace(_as_decoded(model, alone), names=()), Exchange(list(stored), {})


def _as_decoded(model: Model, rows: list[_Half]) -> Decoded:
    return Decoded(
        Records.from_rows([half.values for half in rows], model.column_names),
        np.arange(len(rows)),
        lambda row: write_json(rows[row].values),
        names=[name for name in rows[0].values if name in model.column_names] if rows else [],
        settled={row: half.settled for row, half in enumerate(rows) if half.settled is not None},
    )


def _storable(model: Model, waiting: list[_Half]) -> list[bytes]:
    """Sensitive fields are checked now, since they may not wait in the store."""
    sensitive = model.settings.assumptions.sensitive
    reasons = model.check(_as_decoded(model, waiting)).reasons if sensitive else {}
    stored = []
    for row, half in enumerate(waiting):
        settled = (
            [reason for reason in reasons.get(row, ()) if reason.field in sensitive]
            if half.settled is None
            else half.settled
        )
        stored.append(write_json(_Half(half.has_inputs, model.redactor.values(half.values), settled)))
    return stored


def _stored_half(data: bytes) -> _Half:
    return msgspec.convert(json.loads(data), _Half)
