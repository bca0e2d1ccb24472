"""How fast labels join when many predictions are stored, and in how much memory (Linux only).

python -m benchmarks.label_join [--stored N]

The labels are for records drawn at random from all that are stored, which is the hardest case.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.commands import run
from benchmarks.pipeline import made_up, set_up

FIELDS, RECORDS_A_FILE, LABELS = 3, 2_500_000, 500_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=50_000_000)
    files = max(parser.parse_args().stored // RECORDS_A_FILE, 1)
    with TemporaryDirectory() as scratch:
        folder, answers = set_up(Path(scratch, "work"), FIELDS), []
        for number in range(1, files + 1):
            records = made_up(RECORDS_A_FILE, FIELDS, seed=3 * number)
            run(
                folder.path,
                "replay",
                folder.save(records.drop("label"), "records.parquet"),
                "--state",
                "driftgate-state",
            )
            answers.append(records.select("id", "label").sample(LABELS, seed=number))
            if number in (files // 10, files):
                labels = pl.concat(answers)[
                    np.random.default_rng(number).choice(number * LABELS, LABELS, replace=False)
                ]
                cost = run(folder.path, "labels", "import", folder.save(labels, "labels.parquet"))
                size = sum(file.stat().st_size for file in (folder.path / "driftgate-state").iterdir())
                print(
                    f"{number * RECORDS_A_FILE:>11,} stored in {size / 2**20:,.0f} MB: "
                    f"{LABELS / cost.seconds:,.0f} labels a second, start-up included, in {cost.megabytes:.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
