"""How long each page takes to answer, with a million unfit records stored.

python -m benchmarks.pages [--unfit 1000000] [--postgres]
"""

import argparse
import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl

from monitor.durations import iso
from monitor.sources.tables import write_batches
from tests.servers.postgres import Postgres
from tests.support.daemon import RunningDaemon, wait_until
from tests.support.folder import Folder
from tests.support.loans import START, loans
from tests.support.site import links

TARGET_MILLISECONDS = 200
REQUESTS = 20
CALM = 20_000  # fit records before the fault
PIECE = 100_000
SECONDS_APART = 2.6  # so that a million records fill the longest chart
LABEL_RATE = 0.02


def fill(folder: Folder, state: str, unfit: int) -> None:
    """A feed that breaks for good. Half of the sampler's picks have been labelled."""
    folder.run("init", folder.save(loans(5_000, first=-5_000), "reference.parquet"))
    folder.edit(lambda model: model.update(accuracy={"label_rate": LABEL_RATE}))

    def piece(first: int, count: int) -> pl.DataFrame:
        records = loans(count, first=first, seconds_apart=SECONDS_APART)
        row = first + pl.int_range(count)
        return records.with_columns(
            age=pl.when(row >= CALM).then(-pl.col("age")).otherwise("age"),
            country=pl.when(row % 100_000 == CALM).then(pl.lit("atlantis")).otherwise("country"),
            outcome="label",
        ).drop("label")

    total = CALM + unfit
    write_batches(
        (piece(first, min(PIECE, total - first)) for first in range(0, total, PIECE)), folder.path / "all.parquet"
    )
    asked = folder.run("replay", "all.parquet", "--state", state, "--json").of_type("label_request")
    picked = pl.col("id").is_in([request["id"] for request in asked[: len(asked) // 2]])
    answers = pl.scan_parquet(folder.path / "all.parquet").filter(picked).select("id", label="outcome").collect()
    folder.run("labels", "import", folder.save(answers, "labels.parquet"), "--state", state)
    folder.run("truth", "versions", "--state", state)


def processor_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(daemon: RunningDaemon, name: str, ask: Callable[[], httpx.Response]) -> float:
    """Prints a line of the table, and returns the slowest answer after the first."""
    taken, before = [], processor_seconds(daemon.process.pid)
    for _ in range(REQUESTS + 1):
        started = time.perf_counter()
        ask().raise_for_status()
        taken.append(1000 * (time.perf_counter() - started))
    processor = 1000 * (processor_seconds(daemon.process.pid) - before) / len(taken)
    print(f"{name:<34}{taken[0]:>8.0f}{np.median(taken[1:]):>8.0f}{max(taken[1:]):>8.0f}{processor:>11.0f}", flush=True)
    return max(taken[1:])


def pages(http: httpx.Client, unfit: int) -> dict[str, str]:
    early, middle = (iso(START + SECONDS_APART * (CALM + share * unfit)) for share in (0.01, 0.5))
    groups = wait_until(lambda: links(http.get("/harvest").text, "/harvest/group"))
    return {
        "overview": "/overview",
        "overview, 720 windows": "/overview?windows=720",
        "alarms": "/alarms",
        "records behind an alarm": "/alarms/unfit_rate",
        "drift": "/drift",
        "unfit log": "/unfit",
        "  by a common reason": "/unfit?assumption=range&field=age",
        "  by a rare reason": "/unfit?field=country",
        "  its oldest hours": f"/unfit?until={early}",
        "  by time and a rare reason": f"/unfit?field=country&since={early}&until={middle}",
        "  by id": f"/unfit?search=r{CALM + 1}",
        "  by id and a reason": f"/unfit?search=r{CALM + 1}&field=age",
        "  a step of a fruitless search": "/unfit?search=nowhere",
        "a record": links(http.get("/unfit").text, "/records")[0],
        "harvest": "/harvest",
        "a group": groups[0],
        "matches of a pattern": "/harvest/matching?field=country&pattern=de",
        "label": "/label",
        "label, from the harvest": "/label?queue=harvest",
        "labellers": "/labellers",
        "ground truth": "/truth",
    }


def label_one(http: httpx.Client) -> Callable[[], httpx.Response]:
    shown = [http.get("/label")]

    def answer() -> httpx.Response:
        task = shown[-1].text.partition('name="task" value="')[2].partition('"')[0]
        shown.append(http.post("/label", data={"task": task, "answer": "late"}, follow_redirects=True))
        return shown[-1]

    return answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unfit", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true", help="Start a PostgreSQL server for the store.")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Folder(Path(stack.enter_context(TemporaryDirectory())))
        state = stack.enter_context(Postgres()).new_database() if options.postgres else str(folder.path / "state")
        fill(folder, state, options.unfit)
        daemon = stack.enter_context(RunningDaemon(folder.path, "--state", state))
        wait_until(lambda: daemon.answers("/readyz"))
        http, summary = daemon.http, daemon.summary()
        http.post("/label", data={"name": "benchmark"})
        print(f"{summary['unfit']:,} unfit records and {summary['labels']:,} labels. Load: {os.getloadavg()[0]:.1f}.")
        print(f"{'Milliseconds':<34}{'first':>8}{'median':>8}{'slowest':>8}{'processor':>11}")
        slowest = [measure(daemon, name, partial(http.get, path)) for name, path in pages(http, options.unfit).items()]
        slowest.append(measure(daemon, "a label, and the next record", label_one(http)))
    print(f"Slowest: {max(slowest):.0f} ms, against a target of {TARGET_MILLISECONDS}.")


if __name__ == "__main__":
    main()
