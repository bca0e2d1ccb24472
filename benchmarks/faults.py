"""Exact totals through many faults, with a real broker (needs Java and Maven, and PostgreSQL for that store).

python -m benchmarks.faults [--store postgres|sqlite] [--records N] [--faults N] [--seed N]
"""

import argparse
import random
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.faults.storm import IMPATIENT_DATABASE, Storm
from tests.servers.broker import Broker
from tests.servers.postgres import Postgres
from tests.support.folder import Folder
from tests.support.kafka import Topics
from tests.support.loans import loans
from tests.support.streaming import Deployment


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=["postgres", "sqlite"], default="postgres")
    parser.add_argument("--records", type=int, default=5_000_000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options, started = parser.parse_args(), time.monotonic()

    with ExitStack() as stack:
        folder = Folder(Path(stack.enter_context(TemporaryDirectory())))
        folder.run("init", folder.save(loans(5_000, first=-5_000), "reference.parquet"))
        kafka = Topics(stack.enter_context(Broker(folder.path)))
        postgres = stack.enter_context(Postgres()) if options.store == "postgres" else None
        state = postgres.new_database() + IMPATIENT_DATABASE if postgres else str(folder.path / "state")
        deployment = Deployment(folder, kafka.address, state)
        storm = stack.enter_context(Storm(deployment, kafka, postgres, options.records // options.faults, options.seed))

        faults = (storm.faults * options.faults)[: options.faults]
        random.Random(options.seed).shuffle(faults)
        storm.begin()
        for number, fault in enumerate(faults, 1):  # the next one comes without waiting for a recovery
            fault()
            print(
                f"{number:4} {fault.__name__:20}{storm.sent:12,} sent {time.monotonic() - started:6.0f} s", flush=True
            )
        storm.finish()

        print(dict(Counter(fault.__name__ for fault in faults)))
        print(f"{storm.sent:,} sent, {deployment.total():,} stored, {deployment.overview().report.records:,} judged")
        print(f"{deployment.total('unfit'):,} unfit, each logged once")
        print(f"{storm.expired:,} messages deleted unread, {deployment.total('expired'):,} counted as expired")
        if (firings := len(deployment.alarms("unfit_rate"))) != 1:
            raise SystemExit(f"unfit_rate fired {firings} times, for an unfit share that is high throughout")
        print("unfit_rate fired once, for an unfit share that is high throughout")


if __name__ == "__main__":
    main()
