"""Narrow, wide, unfit, labelled and wordy records, from a real broker and over HTTP (Linux only).

python -m benchmarks.extremes [--records N] [--only WORD]

A rate counts all of the daemon's threads until every record is judged, and leaves start-up out.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.commands import run
from benchmarks.kafka import PARTITIONS, PATIENCE_SECONDS, cpu_seconds, daemon_rate, peak_megabytes
from benchmarks.pipeline import REFERENCE_ROWS, USUAL_FIELDS, made_up, with_texts
from tests.servers.broker import Broker
from tests.support.daemon import RunningDaemon, wait_until
from tests.support.folder import Folder
from tests.support.kafka import Topics
from tests.support.loans import as_messages
from tests.support.streaming import Deployment

A_REQUEST = 1_000


def cases(count: int) -> Iterator[tuple[str, pl.DataFrame, pl.DataFrame, list[str]]]:
    """A name, the reference, the records, and options for `init`. The slower the case, the fewer its records."""
    for fields in (5, USUAL_FIELDS, 500):
        some = count * USUAL_FIELDS // max(fields // 4, USUAL_FIELDS)
        reference = made_up(REFERENCE_ROWS, fields, seed=0)
        yield f"{fields} fields", reference, made_up(some, fields, seed=1).drop("label"), []
    reference, labelled = made_up(REFERENCE_ROWS, USUAL_FIELDS, seed=0), made_up(count, USUAL_FIELDS, seed=1)
    yield "a label in every record", reference, labelled, []
    yield "every record unfit", reference, labelled[: count // 2].drop("label").with_columns(field_0=pl.lit(-1e9)), []
    lexical = ["--text", "query", "--text-method", "lexical"]
    yield "texts of 2,099 letters", with_texts(500, 300, 0), with_texts(count // 30, 300, 1).drop("label"), lexical


def posted_rate(folder: Folder, messages: list[bytes]) -> tuple[float, float]:
    with RunningDaemon(folder.path, "--state", "posted") as daemon:
        start_up = cpu_seconds(daemon.process.pid)
        for start in range(0, len(messages), A_REQUEST):
            daemon.post("/v1/records", messages[start : start + A_REQUEST]).raise_for_status()
        wait_until(lambda: daemon.http.get("/v1/status").json()[0]["unjudged"] == 0, PATIENCE_SECONDS)
        return len(messages) / (cpu_seconds(daemon.process.pid) - start_up), peak_megabytes(daemon.process.pid)


def kafka_rate(folder: Folder, broker: Broker, messages: list[bytes]) -> tuple[float, float]:
    kafka, deployment = Topics(broker), Deployment(folder, broker.address, str(folder.path / "read"))
    kafka.send(topic := kafka.create(PARTITIONS), messages)
    with deployment.store:
        return daemon_rate(deployment, kafka, topic, len(messages))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=500_000)
    parser.add_argument("--only", default="", help="the cases that have this in their name")
    arguments = parser.parse_args()
    print(f"{'Records a CPU-second, and most memory':38}{'HTTP':>18}{'Kafka':>18}")
    with TemporaryDirectory() as scratch, Broker(Path(scratch)) as broker:
        for name, reference, records, options in cases(arguments.records):
            if arguments.only in name:
                folder, messages = Folder(Path(scratch, name)), as_messages(records)
                folder.path.mkdir()
                run(folder.path, "init", folder.save(reference, "reference.jsonl"), *options)
                costs = posted_rate(folder, messages), kafka_rate(folder, broker, messages)
                figures = "".join(f"{rate:11,.0f}{memory:4.0f} MB" for rate, memory in costs)
                print(f"{name:24}{len(messages):14,}{figures}", flush=True)


if __name__ == "__main__":
    main()
