"""Memory and disk over a long stream: the daemon's pipeline and retention, with a clock that runs fast (Linux only).

python -m benchmarks.soak [--days N] [--state URL]

A day has a million records of 20 fields, and a label for one in a thousand of the day before.
"""

import argparse
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.pipeline import PER_DAY, USUAL_FIELDS, made_up, set_up
from monitor.durations import DAY
from tests.support.service import Bench

START = 1_767_571_200
BATCH, POOL, LABELLED_EVERY = 10_000, 100_000, 1_000
# A twentieth of the defaults, so that fifty days outlast them all.
RETENTION = {"predictions": "6d", "unfit": "108h", "samples": "36h", "unmatched_labels": "36h", "history": "20d"}


def megabytes_in_memory() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def soak(bench: Bench, now: list[float], days: int) -> None:
    random, pool = np.random.default_rng(0), made_up(POOL, USUAL_FIELDS, seed=1).drop("id", "time")
    bodies = pool.drop("label").select(pl.struct(pl.all()).struct.json_encode().str.slice(1)).to_series()
    print("    records  memory MB  disk MB  a CPU-second  the judge alone")
    labels: list[dict[str, object]] = []
    for day in range(days):
        started, judging, due, labels = time.process_time(), 0.0, labels, []
        for first in range(day * PER_DAY, (day + 1) * PER_DAY, BATCH):
            numbers, rows = first + np.arange(BATCH), random.integers(pool.height, size=BATCH)
            parts = pl.Series(numbers), pl.Series(START + numbers * DAY / PER_DAY), bodies.gather(rows)
            messages = pl.select(
                pl.concat_str(pl.lit('{"id":"r'), parts[0], pl.lit('","time":'), parts[1], pl.lit(","), parts[2])
            )
            now[0] = START + (first + BATCH) * DAY / PER_DAY
            bench.send(messages.to_series().cast(pl.Binary).to_list())
            judging -= time.process_time()
            bench.watched.judge.step()
            judging += time.process_time()
            picks = zip(numbers[::LABELLED_EVERY], pool["label"].gather(rows[::LABELLED_EVERY]), strict=True)
            labels += [{"id": f"r{number}", "label": label} for number, label in picks]
        if due:
            bench.label(due)
        bench.watched.judge.tidy()
        report, rate = bench.overview().report, PER_DAY / (time.process_time() - started)
        if report.failures or (report.records, report.labels) != ((day + 1) * PER_DAY, day * len(labels)):
            raise SystemExit(
                f"Wrong after day {day + 1}: {report.records} records, {report.labels} labels, {report.failures}"
            )
        sizes = f"{megabytes_in_memory():11.0f}{bench.store.size() / 1e6:9.0f}"
        print(f"{report.records:11,}{sizes}{rate:14,.0f}{PER_DAY / judging:17,.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=50)
    parser.add_argument("--state", help="an empty PostgreSQL database, instead of a temporary folder")
    options, now = parser.parse_args(), [float(START)]
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = set_up(Path(scratch, "work"), USUAL_FIELDS)
        folder.edit(lambda file: file.update(retention=RETENTION), model=None)
        with Bench(folder, options.state, clock=lambda: now[0]) as bench:
            soak(bench, now, options.days)


if __name__ == "__main__":
    main()
