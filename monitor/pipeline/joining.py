"""Bringing labels and their records together, whichever comes first."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from monitor.formats.labels import ORIGINS, SAMPLED_ORIGINS
from monitor.ids import hash_ids
from monitor.store import kept, labels, ledger
from monitor.store.scope import Scope

JOINED_AT_ONCE = 50_000


class JoinState(msgspec.Struct):
    serial: int = 0  # labels received, repeats included
    waiting: int = 0
    given_up: int = 0
    too_late: int = 0


class LateLabels(NamedTuple):
    served: pl.DataFrame
    old: pl.DataFrame
    new: pl.DataFrame


def labels_on_arrival(scope: Scope, state: JoinState, records: pl.DataFrame) -> pl.DataFrame:
    """The labels that came before these records or inside them, stored, in the records' order."""
    parts = [labels.NO_ANSWERS]
    if state.waiting:
        early = labels.release(scope, records["id_hash"].to_numpy(), state.waiting)
        state.waiting -= early.height
        places = records.select("id_hash", "sequence").unique("id_hash", keep="first")
        parts.append(early.join(places, "id_hash").select(labels.NO_ANSWERS.columns))
    if "label" in records.columns:
        carried = records.select("sequence", "id", "label").drop_nulls("label")
        carried = carried.with_columns(labeller=pl.lit(""), origin=pl.lit(ORIGINS[0]))
        parts.append(_numbered(state, carried).select(labels.NO_ANSWERS.columns))
    answers = pl.concat(parts)
    if answers.height:
        answers = answers.sort("sequence", "serial")
        _keep(scope, answers, records[answers["sequence"] - records["sequence"][0]])
    return answers


def join_late(scope: Scope, state: JoinState, arrivals: pl.DataFrame) -> Iterator[LateLabels]:
    """Store each label with its record, or to wait for it. Yields those that found theirs, a part at a time.

    They come in the records' order. Each page of the ledger is then read once, and a file that is sorted by class
    does not look like a burst of errors.
    """
    hashes = np.concatenate([hash_ids(part["id"].to_list()) for part in arrivals.iter_slices(JOINED_AT_ONCE)])
    sequences = ledger.find(scope, hashes)
    arrivals = _numbered(state, arrivals).hstack([pl.Series("id_hash", hashes), pl.Series("sequence", sequences)])
    order = np.argsort(sequences, kind="stable")
    for start in range(0, len(order), JOINED_AT_ONCE):
        part = arrivals[order[start : start + JOINED_AT_ONCE]]
        unmatched = int((part["sequence"].to_numpy() == labels.NO_RECORD).sum())
        labels.hold(scope, part[:unmatched])
        state.waiting += unmatched
        if late := _join_found(scope, state, part[unmatched:]):
            yield late


def _join_found(scope: Scope, state: JoinState, found: pl.DataFrame) -> LateLabels | None:
    served = ledger.fetch(scope, found["sequence"].to_numpy())
    in_time = np.isin(found["sequence"].to_numpy(), [] if served is None else served["sequence"].to_numpy())
    labels.keep(scope, found.filter(~in_time))
    state.too_late += int((~in_time).sum())
    if served is None or not served.height:
        return None
    new, old = found.filter(in_time), labels.given_for(scope, served["sequence"].to_numpy())
    picked = served.select("sequence", "picked")
    _keep(scope, new, new.select("sequence", "id_hash").join(picked, "sequence", maintain_order="left"))
    return LateLabels(served, old, new)


def give_up(scope: Scope, state: JoinState, waited_seconds: float) -> None:
    count = labels.give_up(scope, waited_seconds)
    state.waiting, state.given_up = state.waiting - count, state.given_up + count


def _numbered(state: JoinState, arrivals: pl.DataFrame) -> pl.DataFrame:
    serials = pl.Series("serial", state.serial + np.arange(arrivals.height))
    state.serial += arrivals.height
    return arrivals.hstack([serials])


def _keep(scope: Scope, answers: pl.DataFrame, records: pl.DataFrame) -> None:
    labels.keep(scope, answers)
    # A harvested or volunteered label is no answer to the sampler's request.
    asked = records.filter("picked", answers["origin"].is_in(SAMPLED_ORIGINS))
    kept.mark_answered(scope, asked["id_hash"].to_list(), asked["sequence"].to_list())
