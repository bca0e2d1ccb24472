"""Ids as 64-bit hashes, by which labels find their records. They are stored, so the hash must never change."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Hashes = NDArray[np.int64]

NO_HASH = 0  # of a record that was erased


def hash_ids(ids: Sequence[str]) -> Hashes:
    """Signed, as SQL's integers are."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, ids)), np.uint64, len(ids)).view(np.int64)


def hash_id(record_id: str) -> int:
    return int(hash_ids([record_id])[0])
