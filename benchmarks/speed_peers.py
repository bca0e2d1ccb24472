"""driftgate beside Pandera and NannyML, from the same JSON lines, on one core each.

python -m benchmarks.speed_peers FOLDER

It takes the first table in FOLDER/tables that has two classes. The peers need older libraries than driftgate, so
`uv` runs them in an environment of their own. Start-up and fitting are left out on both sides.
"""

import argparse
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.commands import run
from benchmarks.served import served_tables, stamped
from tests.support.folder import Folder

RECORDS, SHORT_RUN, WINDOW, ROUNDS = 400_000, 1_000, 10_000, 3
PEERS = ["uv", "run", "--quiet", "--script", str(Path(__file__).with_name("pandera_and_nannyml.py"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    tables = served_tables(parser.parse_args().folder)
    table = next(table for table in tables if table.pool["label"].n_unique() == 2)
    records = stamped(table.draw(RECORDS, np.random.default_rng(0)).drop("label"), RECORDS, first_day=1)
    os.environ.update(POLARS_MAX_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with TemporaryDirectory() as scratch:
        folder = Folder(Path(scratch))
        reference = folder.save(stamped(table.reference, table.reference.height), "reference.parquet")
        run(folder.path, "init", reference)
        short, long = folder.save(records[:SHORT_RUN], "short.jsonl"), folder.save(records, "long.jsonl")

        def replayed(file: str) -> float:
            shutil.rmtree(folder.path / "state", ignore_errors=True)
            return run(folder.path, "replay", file, "--window", WINDOW, "--state", "state", "--json").cpu_seconds

        for _ in range(ROUNDS):
            ours = (RECORDS - SHORT_RUN) / (replayed(long) - replayed(short))
            theirs = RECORDS / float(subprocess.check_output([*PEERS, reference, long, str(WINDOW)], cwd=scratch))
            print(
                f"{table.name}: driftgate {ours:,.0f} a CPU-second, the peers {theirs:,.0f}: {ours / theirs:.2f} times"
            )


if __name__ == "__main__":
    main()
