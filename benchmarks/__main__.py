"""Run every benchmark, the comparisons with peers included. It takes some hours, and wants a quiet Linux machine.

python -m benchmarks FOLDER [NAME ...]

FOLDER holds Parquet files that have a column `label`: in tables/ any tables, in streams/ tables in their real order,
and in intents/ queries with the columns `text` and `split`.
"""

import argparse
import subprocess
import sys
from pathlib import Path


def arguments_by_benchmark(folder: Path) -> dict[str, list[object]]:
    return {
        "pipeline": [],
        "speed_peers": [folder],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"only these, of: {', '.join(arguments_by_benchmark(Path()))}")
    given = parser.parse_args()
    benchmarks, failed = arguments_by_benchmark(given.folder), []
    if unknown := set(given.names) - benchmarks.keys():
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    for name in given.names or benchmarks:
        print(f"\n== {name}", flush=True)
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *map(str, benchmarks[name])]):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
