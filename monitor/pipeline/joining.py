"""Bringing labels and their records together, whichever comes first."""

from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from monitor.formats.labels import ORIGINS, SAMPLED_ORIGINS
from monitor.ids import hash_ids
from monitor.store import kept, labels, ledger
from monitor.store.scope import Scope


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


def join_late(scope: Scope, state: JoinState, arrivals: pl.DataFrame) -> LateLabels | None:
    """Store each label with its record, or to wait for it. Returns those that found theirs."""
    hashes = hash_ids(arrivals["id"].to_list())
    arrivals = _numbered(state, arrivals).hstack([pl.Series("id_hash", hashes)])
    arrivals = arrivals.hstack([pl.Series("sequence", ledger.find(scope, hashes))])
    unmatched, matched = (arrivals.filter(test) for test in (pl.col("sequence") == 0, pl.col("sequence") > 0))
    labels.hold(scope, unmatched)
    state.waiting += unmatched.height

    served = ledger.fetch(scope, matched["sequence"].to_numpy())
    in_time = np.isin(matched["sequence"].to_numpy(), [] if served is None else served["sequence"].to_numpy())
    labels.keep(scope, matched.filter(~in_time))
    state.too_late += int((~in_time).sum())
    if served is None or not served.height:
        return None
    # In the records' order: a file sorted by class would otherwise look like a burst of errors.
    new = matched.filter(in_time).sort("sequence", "serial")
    old = labels.given_for(scope, served["sequence"].to_numpy())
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
