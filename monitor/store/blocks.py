"""Records that intake has stored and the judge has yet to read, as blocks of columns."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import sqlalchemy as sql
from numpy.typing import NDArray

from filters.archive import pack, unpack
from filters.arrays import Integers
from monitor.ids import NO_HASH, Hashes
from monitor.store import frames
from monitor.store.schema import blocks
from monitor.store.scope import Scope, chunks

MOST_BLOCKS_AT_ONCE = 2_000
TELLING_COLUMNS = ("id", "label", "prediction", "segment")

Codes = NDArray[np.uint8]


@dataclass(frozen=True)
class Block:
    """One row a record, in order of their `clock`."""

    frame: pl.DataFrame
    codes: Codes  # drift's bins, padded to the widest baseline

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        width = max(part.codes.shape[1] for part in parts)
        codes = np.concatenate([widened(part.codes, width) for part in parts])
        return cls(pl.concat([part.frame for part in parts], how="diagonal_relaxed", rechunk=True), codes)

    def __len__(self) -> int:
        return self.frame.height

    def __getitem__(self, rows: slice | Integers) -> "Block":
        return Block(self.frame[rows], self.codes[rows] if isinstance(rows, slice) else self.codes.take(rows, axis=0))


def widened(codes: Codes, width: int) -> Codes:
    return codes if codes.shape[1] == width else np.pad(codes, ((0, 0), (0, width - codes.shape[1])))


def add(scope: Scope, block: Block) -> int:
    """Returns the block's number, which no other block has had."""
    return int(scope.insert(blocks, **_columns(block)))


def waiting(scope: Scope, until: float = math.inf) -> int:
    """How many records are in blocks that start by this time."""
    return int(
        scope.value(scope.select(blocks, sql.func.sum(blocks.c.records)).where(blocks.c.first_clock <= until)) or 0
    )


def take(scope: Scope, watermark: float, most_bytes: int) -> Block | None:
    """Remove the earliest records, none later than the watermark, and return them in order of time."""
    size = sql.func.length(blocks.c.data).label("size")
    query = scope.select(blocks, "number", "first_clock", size).where(blocks.c.first_clock <= watermark)
    heads = scope.rows(query.order_by(blocks.c.first_clock, blocks.c.number).limit(MOST_BLOCKS_AT_ONCE + 1))
    if not heads:
        return None
    starts, sizes = np.array([head.first_clock for head in heads]), np.array([head.size for head in heads])
    room = min(int(sizes.cumsum().searchsorted(most_bytes)) + 1, MOST_BLOCKS_AT_ONCE)
    if room < len(heads):
        # The blocks of many partitions may all start at about one time. Then take the first part of each.
        clock = _stored(scope, heads[0].number).frame["clock"]
        share = most_bytes / max(sizes[starts < clock[-1]].sum(), most_bytes)
        reach = min(clock[int(share * (len(clock) - 1))], watermark)
        watermark = float(max(starts[room], min(reach, starts[MOST_BLOCKS_AT_ONCE:].min(initial=math.inf))))
        room = max(room, int(starts.searchsorted(watermark)))

    parts, finished = [], []
    numbers = [head.number for head in heads[:room]]
    for number, data in sorted(scope.matching(scope.select(blocks, "number", "data"), blocks.c.number, numbers)):
        block = _block(data)
        ready = int((block.frame["clock"] <= watermark).sum())
        parts.append(block[:ready])
        if ready < len(block):
            scope.update(blocks, blocks.c.number == number, **_columns(block[ready:]))
        else:
            finished.append(number)
    for some in chunks(finished):
        scope.delete(blocks, blocks.c.number.in_(some))
    return _merged(parts)


def erase(scope: Scope, hashes: Hashes) -> int:
    """Blank what tells these records from others. They keep their places, since they have been counted."""
    erased = 0
    for (number,) in scope.rows(scope.select(blocks, "number")):
        block = _stored(scope, number)
        if len(rows := np.flatnonzero(np.isin(block.frame["id_hash"].to_numpy(), hashes))):
            told = [column for column in block.frame if column.name.partition(":")[0] in TELLING_COLUMNS]
            blanks = [frames.blanked(column, rows.tolist()) for column in told]
            blanks += [block.frame[name].scatter(rows, NO_HASH) for name in ("id_hash", "fingerprint")]
            blank = Block(block.frame.with_columns(blanks), block.codes)
            scope.update(blocks, blocks.c.number == number, **_columns(blank))
            erased += len(rows)
    return erased


def _stored(scope: Scope, number: int) -> Block:
    return _block(scope.value(scope.select(blocks, "data").where(blocks.c.number == number)))


def _block(data: bytes) -> Block:
    frame, codes = unpack(data, tuple[bytes, Codes])
    return Block(frames.from_bytes(frame), codes)


def _merged(parts: list[Block]) -> Block:
    if len(parts) == 1:
        return parts[0]
    whole = Block.joined(parts)
    clock = whole.frame["clock"]
    return whole if clock.is_sorted() else whole[np.argsort(clock.to_numpy(), kind="stable")]


def _columns(block: Block) -> dict[str, object]:
    data = pack((frames.to_bytes(block.frame, "lz4"), block.codes))
    return {"first_clock": block.frame["clock"].min(), "records": len(block), "data": data}
