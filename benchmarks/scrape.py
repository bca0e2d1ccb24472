"""How long a scrape takes with 20 models of 50 fields, while the daemon has more records than it can take.

python -m benchmarks.scrape [--kafka]
"""

import argparse
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from monitor.config import DEFAULT_STATE
from tests.servers.broker import Broker
from tests.support.daemon import RunningDaemon, wait_until
from tests.support.folder import Folder
from tests.support.kafka import Topics
from tests.support.loans import as_messages

MODELS = [f"model{number}" for number in range(20)]
FIELDS = 50
BATCH = 2_000
SENDERS = 2
IN_TOPIC = 100_000  # every model reads them all, which outlasts the run
SCRAPES, PAUSE_SECONDS = 100, 0.2


def table(count: int, seed: int, missing: float = 0.0) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    inputs = (random.normal(size=(count, FIELDS)) + random.normal(size=(count, 1))).round(3)
    chance = 1 / (1 + np.exp(-2 * inputs[:, 0]))
    inputs[random.random(inputs.shape) < missing] = np.nan
    return pl.DataFrame(inputs, [f"field{number}" for number in range(FIELDS)], nan_to_null=True).with_columns(
        id=pl.int_range(count),
        prediction=pl.Series(np.where(chance > 0.5, "yes", "no")),
        confidence=np.maximum(chance, 1 - chance),
        label=pl.Series(np.where(random.random(count) < chance, "yes", "no")),
    )


def traffic(count: int) -> list[bytes]:
    """Every field makes some records unfit, and some records are labelled, so that all kinds of series exist."""
    records = table(count, seed=1, missing=0.001)
    return as_messages(records.with_columns(label=pl.when(pl.col("id") % 20 == 0).then("label")))


def set_up(folder: Folder, **more: str) -> None:
    def many_models(settings: dict[str, dict[str, dict[str, object]]]) -> None:
        settings["models"]["default"].update(more)
        settings["models"] = {name: deepcopy(settings["models"]["default"]) for name in MODELS}

    folder.run("init", folder.save(table(3_000, seed=0), "reference.parquet"))
    folder.edit(many_models, model=None)
    (folder.path / "past.jsonl").write_bytes(b"\n".join(traffic(BATCH)))
    for model in MODELS:  # so that each has all its figures from the start
        folder.run("replay", "past.jsonl", "--model", model, "--state", DEFAULT_STATE)


@contextmanager
def loaded_by_kafka(folder: Folder) -> Iterator[RunningDaemon]:
    (folder.path / "kafka").mkdir()
    with Broker(folder.path / "kafka") as broker:
        topics = Topics(broker)
        topics.send(topic := topics.create(partitions=3), traffic(IN_TOPIC))
        set_up(folder, topic=topic)
        with RunningDaemon(folder.path, "--kafka", broker.address) as daemon:
            yield daemon


@contextmanager
def loaded_by_http(folder: Folder) -> Iterator[RunningDaemon]:
    def send() -> None:
        for model in cycle(MODELS):
            if done.is_set():
                return
            daemon.post(f"/v1/records?model={model}", messages).raise_for_status()

    set_up(folder)
    messages, done = traffic(BATCH), threading.Event()
    with RunningDaemon(folder.path) as daemon, ExitStack() as senders:
        for sender in (threading.Thread(target=send) for _ in range(SENDERS)):
            sender.start()
            senders.callback(sender.join)
        senders.callback(done.set)
        yield daemon


def measure(daemon: RunningDaemon) -> None:
    def scrape() -> float:
        time.sleep(PAUSE_SECONDS)
        return daemon.http.get("/metrics").raise_for_status().elapsed.total_seconds() * 1_000

    def progress() -> np.ndarray:
        totals = [daemon.metric(f"driftgate_{name}_total") for name in ("records", "process_cpu_seconds")]
        return np.array([*totals, time.monotonic()])

    def is_busy_with_all() -> bool:
        time.sleep(1)
        samples = daemon.samples()
        return all(
            {sample.labels["model"] for sample in samples if sample.name == name} == {*MODELS}
            for name in ("driftgate_drift_psi", "driftgate_refusals_total")
        )

    print(f"The first scrape, which waits for the store: {scrape():.0f} ms")
    wait_until(is_busy_with_all, seconds=300)
    before = progress()
    times = [scrape() for _ in range(SCRAPES)]
    records, processor, seconds = progress() - before
    median, slow, slowest = np.percentile(times, [50, 95, 100])
    print(f"{len(daemon.samples()):,} series: median {median:.0f} ms, 95% {slow:.0f} ms, slowest {slowest:.0f} ms")
    print(f"Meanwhile {records / seconds:,.0f} records a second, on {processor / seconds:.2f} cores")
    print(f"The machine's load: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kafka", action="store_true", help="load it from a local broker, and not over HTTP")
    loaded = loaded_by_kafka if parser.parse_args().kafka else loaded_by_http
    with TemporaryDirectory() as scratch, loaded(Folder(Path(scratch))) as running:
        measure(running)
