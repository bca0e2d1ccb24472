"""The daemon's speed and memory from a real broker, beside loops that only read the same topic (Linux only).

python -m benchmarks.kafka [--records N]

Start-up is left out of the daemon's time. Each rate is for one process, and counts all of its threads.
"""

import argparse
import gc
import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from kafka import KafkaConsumer, TopicPartition

from benchmarks.pipeline import USUAL_FIELDS, made_up, set_up
from monitor.sources.kafka.clients import DEFAULTS
from tests.servers.broker import Broker
from tests.servers.postgres import Postgres
from tests.support.daemon import wait_until
from tests.support.kafka import Topics
from tests.support.loans import as_messages
from tests.support.streaming import Deployment

PARTITIONS, ROUNDS = 4, 3
PATIENCE_SECONDS = 1_800

Loop = Callable[[KafkaConsumer, int], None]


def cpu_seconds(process_id: int) -> float:
    """With the children that have ended."""
    ticks = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def database_seconds(postgres: Postgres) -> float:
    seconds = 0.0
    for process_id in reversed(postgres.process_ids()):
        with suppress(FileNotFoundError, ProcessLookupError):  # it has ended, and so counts for its parent
            seconds += cpu_seconds(process_id)
    return seconds


def peak_megabytes(process_id: int) -> float:
    return int(Path(f"/proc/{process_id}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def by_polling(consumer: KafkaConsumer, count: int) -> None:
    while count > 0:
        count -= sum(map(len, consumer.poll(1_000).values()))


def by_iterating(consumer: KafkaConsumer, count: int) -> None:
    for _ in islice(consumer, count):
        pass


def bare_rate(address: str, topic: str, count: int, read: Loop, settings: dict[str, object]) -> float:
    gc.collect()
    gc.freeze()  # what this process has loaded must not slow the loop down
    with KafkaConsumer(bootstrap_servers=address, auto_offset_reset="earliest", **settings) as consumer:
        consumer.assign([TopicPartition(topic, number) for number in range(PARTITIONS)])
        started = time.process_time()
        read(consumer, count)
        return count / (time.process_time() - started)


def daemon_rate(deployment: Deployment, kafka: Topics, topic: str, count: int) -> tuple[float, float]:
    with deployment.daemon("--topic", kafka.create(PARTITIONS)) as daemon:
        wait_until(lambda: daemon.answers("/readyz"))
        start_up = cpu_seconds(daemon.process.pid)
        daemon.stop()
    with deployment.daemon("--topic", topic) as daemon:
        wait_until(lambda: deployment.total() >= count, PATIENCE_SECONDS)
        deployment.wait_for(count)
        return count / (cpu_seconds(daemon.process.pid) - start_up), peak_megabytes(daemon.process.pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    count = parser.parse_args().records
    with TemporaryDirectory() as scratch, Broker(Path(scratch)) as broker, Postgres() as postgres:
        folder, kafka = set_up(Path(scratch, "work"), USUAL_FIELDS), Topics(broker)
        topic, records = kafka.create(PARTITIONS), made_up(count, USUAL_FIELDS, seed=1).drop("label")
        for some in records.iter_slices(100_000):
            kafka.send(topic, as_messages(some))
        print(f"{count:,} messages of {len(as_messages(records[:1])[0])} bytes, in {PARTITIONS} partitions")

        tuned = {key: value for key, value in DEFAULTS.items() if key in KafkaConsumer.DEFAULT_CONFIG}
        loops = {
            "a loop over the consumer": (by_iterating, {}),
            "a loop of polls": (by_polling, {}),
            "a loop of polls with the daemon's settings": (by_polling, tuned),
        }
        for round_number in range(1, ROUNDS + 1):  # in turn, since a machine's speed wanders
            print(f"Round {round_number}, in records a CPU-second")
            rates = {name: bare_rate(broker.address, topic, count, *loop) for name, loop in loops.items()}
            for name, rate in rates.items():
                print(f"  {name:44}{rate:9,.0f}", flush=True)
            states = {"SQLite": str(folder.path / f"state-{round_number}"), "PostgreSQL": postgres.new_database()}
            for name, state in states.items():
                deployment, database_before = Deployment(folder, broker.address, state), database_seconds(postgres)
                with deployment.store:
                    rate, memory = daemon_rate(deployment, kafka, topic, count)
                    disk = deployment.store.size() / count
                shares = ", ".join(f"{rate / bare:.2f}" for bare in rates.values())
                print(f"  {'the daemon on ' + name:44}{rate:9,.0f}, which is {shares} of these")
                print(f"    {memory:.0f} MB of memory at most, {disk:.0f} bytes a record on disk", flush=True)
            print(f"    PostgreSQL itself: {count / (database_seconds(postgres) - database_before):,.0f}")


if __name__ == "__main__":
    main()
