import math

import numpy as np
import polars as pl
import pytest

from monitor.store import blocks
from monitor.store.database import Store

PARTITIONS, RECORDS = 12, 1_000
LAYOUTS = {
    "interleaved": lambda partition: np.arange(RECORDS) * PARTITIONS + partition,
    "one after another": lambda partition: np.arange(RECORDS) + partition * RECORDS,
    "all at one time": lambda _: np.zeros(RECORDS),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_steps_keep_the_order_and_are_neither_tiny_nor_huge(tmp_path, layout):
    random, steps = np.random.default_rng(0), []
    with Store(str(tmp_path)).open("create") as store, store.writing("model") as scope:
        for partition in range(PARTITIONS):
            frame = pl.DataFrame({"clock": LAYOUTS[layout](partition).astype(float)})
            blocks.add(scope, blocks.Block(frame, random.integers(0, 256, (RECORDS, 100), np.uint8)))
        while (step := blocks.take(scope, math.inf, most_bytes=200 * RECORDS)) is not None:
            steps.append(step.frame["clock"])
    assert pl.concat(steps).is_sorted()
    assert sum(map(len, steps)) == PARTITIONS * RECORDS
    assert len(steps) <= PARTITIONS
    assert max(map(len, steps)) <= 3 * RECORDS
