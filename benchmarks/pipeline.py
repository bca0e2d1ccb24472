"""The whole pipeline and each command, on made-up records: speed and memory (Linux only).

python -m benchmarks.pipeline [--records N] [--only files|texts|commands|http]

A rate leaves start-up out: it is the extra records of a long run over a short one, by their extra processor time.
Each run is the quickest of three, since one slow start would distort that difference.
"""

import argparse
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.commands import Cost, run
from benchmarks.served import stamped
from tests.support.daemon import RunningDaemon, wait_until
from tests.support.folder import Folder
from tests.support.loans import as_messages

USUAL_FIELDS, REFERENCE_ROWS, SHORT_RUN = 20, 10_000, 100
TRIES = 3
PER_DAY, CLIENTS, VOCABULARY = 1_000_000, 16, 20_000
WORDS = pl.Series(["north", "south", "east", "west", "centre", "abroad"])


def made_up(count: int, fields: int, seed: int) -> pl.DataFrame:
    """Related fields, of which a third are categories, with a prediction and its label."""
    random = np.random.default_rng(seed)
    shared = random.normal(size=count)
    columns: dict[str, object] = {}
    for number in range(fields):
        values = shared * (number % 4) / 2 + random.normal(size=count)
        is_category = number % 3 == 2
        columns[f"field_{number}"] = (
            WORDS.gather((values + 3).clip(0, 5).astype(int)) if is_category else (50 + 10 * values).round(2)
        )
    chance = 1 / (1 + np.exp(-3 * shared))
    columns["prediction"], columns["confidence"] = (chance > 0.5).astype(int), np.maximum(chance, 1 - chance).round(4)
    columns["label"] = (random.random(count) < chance).astype(int)
    return stamped(pl.DataFrame(columns), PER_DAY, first_day=seed)


def set_up(path: Path, fields: int, change: Callable[[pl.DataFrame], pl.DataFrame] = lambda records: records) -> Folder:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    folder = Folder(path)
    run(path, "init", folder.save(change(made_up(REFERENCE_ROWS, fields, seed=0)), "reference.jsonl"))
    return folder


def rate(folder: Folder, case: str, records: pl.DataFrame, suffix: str = "jsonl", command: str = "replay") -> None:
    def cost(name: str) -> Cost:
        shutil.rmtree(folder.path / "state", ignore_errors=True)
        return run(folder.path, command, name, "--json", *["--state", "state"] * (command == "replay"))

    names = (folder.save(some, f"records.{suffix}") for some in (records[:SHORT_RUN], records))
    short, long = (min(cost(name) for _ in range(TRIES)) for name in names)
    per_second = (records.height - SHORT_RUN) / (long.cpu_seconds - short.cpu_seconds)
    figures = f"{records.height:>10,} records {per_second:>9,.0f} a CPU-second {long.megabytes:5.0f} MB"
    print(f"{command:7}{case:38}{figures}", flush=True)


def nested(records: pl.DataFrame) -> pl.DataFrame:
    return records.select(pl.exclude("^field_.*$"), request=pl.struct(pl.col("^field_.*$")))


def from_files(path: Path, count: int) -> None:
    folder, labelled = set_up(path, USUAL_FIELDS), made_up(count, USUAL_FIELDS, seed=1)
    usual, tenfold = labelled.drop("label"), made_up(10 * count, USUAL_FIELDS, seed=1).drop("label")
    for command in ("replay", "check"):
        rate(folder, "20 fields, JSON lines", usual, command=command)
        rate(folder, "ten times the records", tenfold, command=command)
    for suffix in ("csv", "parquet"):
        rate(folder, f"20 fields, {suffix}", usual, suffix)
    rate(folder, "a label in every record", labelled)
    rate(folder, "every record unfit", usual.with_columns(field_0=pl.lit(-1e9)))
    rate(set_up(path, USUAL_FIELDS, nested), "20 fields, nested JSON", nested(usual))
    for fields in (5, 50, 500):
        rate(set_up(path, fields), f"{fields} fields", made_up(count // 2, fields, seed=1).drop("label"))


def with_texts(count: int, words: int, seed: int) -> pl.DataFrame:
    """Each text is new, and its words are as unevenly common as a language's."""
    random = np.random.default_rng(seed)
    letters = np.random.default_rng(0).integers(ord("a"), ord("z"), (VOCABULARY, 6), np.uint8)
    chosen = letters.view("S6").astype(str)[random.zipf(1.3, (count, words)) % VOCABULARY, 0]
    return made_up(count, 0, seed).with_columns(query=pl.Series(list(map(" ".join, chosen.tolist()))))


def texts(path: Path, count: int) -> None:
    """A text costs a thousand times what a number does, so there are fewer."""
    for method, words in product(("lexical", "embeddings"), (10, 300, 3_000)):
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        folder, records = Folder(path), with_texts(SHORT_RUN + count // 150, words, seed=1).drop("label")
        reference = folder.save(with_texts(500, words, seed=0), "reference.jsonl")
        run(path, "init", reference, "--text", "query", "--text-method", method)
        case = f"texts of {7 * words - 1:,} letters, {method}"
        rate(folder, case, records)
        with RunningDaemon(path) as daemon:
            print(f"POST /v1/check, {case}: {latency(daemon, 'check', as_messages(records[:200]))}", flush=True)


def latency(daemon: RunningDaemon, route: str, messages: list[bytes]) -> str:
    answers = (daemon.post(f"/v1/{route}", [message]).raise_for_status() for message in messages)
    waits = [answer.elapsed.total_seconds() * 1_000 for answer in answers]
    return f"median {median(waits):.1f} ms, 99th percentile {quantiles(waits, n=100)[-1]:.1f} ms"


def commands(path: Path, count: int) -> None:
    folder, records = set_up(path, USUAL_FIELDS), made_up(count, USUAL_FIELDS, seed=1)
    run(path, "replay", folder.save(records.drop("label")), "--state", "driftgate-state", "--label-rate", "0.01")
    reference = folder.save(made_up(50_000, USUAL_FIELDS, seed=2), "large.csv")
    cases = {
        "--help": ["--help"],
        "status": ["status"],
        "unfit --json": ["unfit", "--json"],
        "harvest": ["harvest"],
        "labels export": ["labels", "export", "queue.csv"],
        f"labels import, {count:,} labels": [
            "labels",
            "import",
            folder.save(records.select("id", "label"), "labels.csv"),
        ],
        "status, with those labels": ["status"],
        "baseline add, 50,000 rows": ["baseline", "add", reference],
        "init, 50,000 rows of 20 fields": ["init", reference, "--force"],
    }
    for case, words in cases.items():
        cost = min(run(path, *words) for _ in range(TRIES if words[0] in ("--help", "status") else 1))
        print(f"{case:41}{cost.seconds:6.2f} s {cost.megabytes:5.0f} MB", flush=True)


def over_http(path: Path, count: int) -> None:
    set_up(path, USUAL_FIELDS)
    messages = as_messages(made_up(count, USUAL_FIELDS, seed=1).drop("label"))
    with RunningDaemon(path) as daemon:
        for route in ("check", "records"):
            print(f"POST /v1/{route}, one record: {latency(daemon, route, messages[:2_000])}")
        started = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as clients:
            list(
                clients.map(lambda message: daemon.post("/v1/records", [message]).raise_for_status(), messages[:5_000])
            )
        per_second = 5_000 / (time.monotonic() - started)
        print(f"POST /v1/records, one record a request from {CLIENTS} clients: {per_second:,.0f} a second")
        for batch in (100, 1_000, 10_000):
            some, started = messages[: 200 * batch], time.monotonic()
            for start in range(0, len(some), batch):
                daemon.post("/v1/records", some[start : start + batch]).raise_for_status()
            wait_until(lambda: daemon.http.get("/v1/status").json()[0]["unjudged"] == 0)
            print(
                f"POST /v1/records, {batch:,} a request: {len(some) / (time.monotonic() - started):,.0f} a second",
                flush=True,
            )


def main() -> None:
    parts = {"files": from_files, "texts": texts, "commands": commands, "http": over_http}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=300_000)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for name in [arguments.only] if arguments.only else parts:
            parts[name](Path(scratch, name), arguments.records)


if __name__ == "__main__":
    main()
