"""Which records of a batch are stored whole."""

import numpy as np

from filters.arrays import Floats, Mask
from monitor.durations import MINUTE
from monitor.events import LabelRequest, UnfitRecord
from monitor.pipeline.batch import Batch, keys
from monitor.store import kept, unfit
from monitor.store.scope import Scope

FIRST_SAMPLES = 500  # a new stream is sampled densely, so that there is something to look at
SAMPLE_INTERVAL = 2 * MINUTE
LEAST_SAMPLED_SHARE = 1 / 2_000
MOST_INTO_A_FULL_POOL = 200  # of one batch's novel records


def keep_unfit(scope: Scope, batch: Batch, block_number: int) -> list[UnfitRecord]:
    verdicts = batch.screened.verdicts
    rows = np.flatnonzero(~verdicts.fit)
    if not len(rows):
        return []
    columns = batch.stored_columns(rows, scope.now)
    columns |= {"key": keys(block_number, rows), "position": batch.positions(rows)}
    reasons = [verdicts.reasons[row] for row in rows.tolist()]
    unfit.add(scope, columns, reasons)
    heads = (columns[name] for name in ("key", "id", "time", "version", "position"))
    return list(map(UnfitRecord, *heads, reasons, columns["content"]))


def keep_requests(scope: Scope, batch: Batch, block_number: int, chance: Floats, picked: Mask) -> list[LabelRequest]:
    rows = np.flatnonzero(picked)
    if not len(rows):
        return []
    columns = batch.stored_columns(rows, scope.now)
    kept.add_requests(scope, columns | {"key": keys(block_number, rows), "probability": chance[rows].tolist()})
    return list(map(LabelRequest, columns["id"], chance[rows].tolist()))


def keep_sample(scope: Scope, batch: Batch, block_number: int) -> None:
    """Each record has a known chance, which depends on its place in the stream and never on its content."""
    clock = batch.reading.clock
    pauses = np.diff(clock, prepend=clock[0] if batch.stream.clock is None else batch.stream.clock)
    chance = np.maximum(FIRST_SAMPLES / (batch.ordinals + 1), pauses / SAMPLE_INTERVAL).clip(LEAST_SAMPLED_SHARE, 1)
    luck = np.random.default_rng(int(batch.ordinals[0])).random(len(chance))
    rows = np.flatnonzero((luck < chance) & batch.readable)
    if len(rows):
        columns = {"key": keys(block_number, rows), "weight": (1 / chance[rows]).tolist()}
        fit = batch.screened.verdicts.fit[rows].tolist()
        kept.add_samples(scope, batch.stored_columns(rows, scope.now) | columns | {"fit": fit})


def keep_novel(scope: Scope, batch: Batch) -> None:
    novelty = batch.screened.verdicts.novelty
    if not batch.screened.novel.any():
        return
    floor = kept.novelty_floor(scope)
    rows = np.flatnonzero(batch.screened.novel & (novelty >= floor))
    room = MOST_INTO_A_FULL_POOL if np.isfinite(floor) else kept.MOST_NOVEL
    prints = batch.screened.block.frame["fingerprint"].to_numpy()[rows]
    prints, firsts, repeats = np.unique(prints, return_index=True, return_counts=True)
    best = np.sort(np.argsort(-novelty[rows[firsts]], kind="stable")[:room])
    rows = rows[firsts[best]]
    if len(rows):
        columns = {"fingerprint": prints[best].tolist(), "repeats": repeats[best].tolist()}
        kept.add_novel(scope, batch.stored_columns(rows, scope.now) | columns | {"novelty": novelty[rows].tolist()})
