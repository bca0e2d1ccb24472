"""The table reader's speed and memory, on made-up records of 20 fields.

python -m benchmarks.table_files [--rows N]     reads each form at N rows and at ten times as many (Linux only)
"""

import argparse
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from monitor.sources.tables import read_batches, write_table

DAY_FIRST = "%d/%m/%Y %H:%M:%S"
FORMS: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    "plain.csv": lambda frame, path: frame.write_csv(path),
    "quoted.csv.gz": write_table,
    "european.csv": lambda frame, path: frame.write_csv(
        path, separator=";", decimal_comma=True, datetime_format=DAY_FIRST
    ),
    "line-breaks.csv": lambda frame, path: frame.with_columns(pl.col("word0") + "\n.").write_csv(path),
    "lines.jsonl": write_table,
    "array.json": write_table,
    "table.parquet": write_table,
}


def records(count: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    numbers = {f"number{place}": random.normal(50, 20, count).round(3) for place in range(12)}
    words = {
        f"word{place}": pl.Series(["red", "green", "blue"]).gather(random.integers(3, size=count)) for place in range(6)
    }
    times = (1.7e12 + 1000 * np.arange(count)).astype("datetime64[ms]")
    return pl.DataFrame({"id": np.arange(count), "time": times, **numbers, **words})


def read(path: Path) -> tuple[float, int]:
    """Microseconds of processor time a record, and the process's peak memory in megabytes."""
    start = time.process_time()
    count = sum(len(piece.rows) for piece in read_batches(path))
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return (time.process_time() - start) / count * 1e6, int(peak) // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    rows = parser.parse_args().rows
    os.environ["POLARS_MAX_THREADS"] = "1"
    frames = records(rows), records(10 * rows)
    for name, write in FORMS.items():
        for frame in frames:
            with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                write(frame, Path(folder, name))
                cost, peak = fresh.submit(read, Path(folder, name)).result()
            print(f"{name:16} {frame.height:>10,} rows  {cost:5.2f} us a row  {peak:4} MB", flush=True)


if __name__ == "__main__":
    main()
