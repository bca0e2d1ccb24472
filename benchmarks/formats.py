"""Each format of message through the daemon's whole pipeline, without its source, on loans of four fields.

python -m benchmarks.formats [--records N] [FORMAT ...]
"""

import argparse
import gc
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.commands import run
from monitor.formats.decoded import Messages
from tests.formats.dialects import DIALECTS, Dialect, avro_registry
from tests.support.folder import Folder
from tests.support.loans import loans, traffic
from tests.support.service import Bench

BATCH = 10_000  # records
ROWS_A_REQUEST = (1, 100)


def rate(folder: Folder, dialect: Dialect, records: list[dict[str, object]], rows_a_request: int) -> float:
    messages = dialect.messages(records, rows_a_request)
    step = len(messages) * BATCH // len(records)
    batches = [list(zip(*messages[start : start + step], strict=True)) for start in range(0, len(messages), step)]
    with TemporaryDirectory() as state, Bench(folder, state) as bench:
        gc.freeze()  # as the daemon does
        started = time.process_time()
        for values, headers in batches:
            bench.watched.take_posted(Messages(values, headers))
            bench.watched.judge.step()
        seconds = time.process_time() - started
        if (judged := bench.overview().report.records) != len(records):
            raise SystemExit(f"{judged:,} of {len(records):,} records were judged")
    return len(records) / seconds


def main() -> None:
    os.environ["POLARS_MAX_THREADS"] = "1"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=200_000)
    parser.add_argument("formats", nargs="*", default=list(DIALECTS))
    arguments = parser.parse_args()
    records = traffic(arguments.records, seconds_apart=0.1).to_dicts()
    with threadpool_limits(1), TemporaryDirectory() as scratch, avro_registry() as registry:
        folder = Folder(Path(scratch))
        run(folder.path, "init", folder.save(loans(10_000, seed=0), "reference.jsonl"))
        print(f"Records a CPU-second, from requests of {' and '.join(map(str, ROWS_A_REQUEST))} rows")
        for name in arguments.formats:
            DIALECTS[name].set_up(folder, registry)
            rates = [rate(folder, DIALECTS[name], records, rows) for rows in ROWS_A_REQUEST]
            print(f"{name:28}", *(f"{each:9,.0f}" for each in rates), flush=True)


if __name__ == "__main__":
    main()
