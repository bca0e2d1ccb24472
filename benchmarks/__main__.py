"""Run every benchmark, the comparisons with peers included. It takes about an hour, and wants a quiet Linux machine.

python -m benchmarks FOLDER [NAME ...]

FOLDER holds Parquet files that have a column `label`: in tables/ any tables, in streams/ tables in their real order,
and in intents/ queries with the columns `text` and `split`.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path


def runs(folder: Path) -> list[tuple[str, list[object]]]:
    """Each benchmark with its arguments. Some have one form for speed and another for quality."""
    speed = ["pipeline", "formats", "kafka", "table_files", "filter", "drift_speed", "pages", "scrape", "truth_tools"]
    return [
        ("false_alarms", []),
        *((name, [folder]) for name in ["drift_peers", "accuracy_peers", "intervals"]),
        *((name, [folder / "intents"]) for name in ["harvest_loop", "text"]),
        ("filter", ["--data", folder / "tables"]),
        ("truth_tools", [*sorted(folder.glob("intents/*.parquet")), *sorted(folder.glob("tables/*.parquet"))]),
        ("speed_peers", [folder]),
        *((name, []) for name in speed),
        ("pages", ["--postgres"]),
        ("scrape", ["--kafka"]),
        *((name, []) for name in ["extremes", "label_join", "faults", "soak"]),
    ]


def main() -> None:
    known = sorted({name for name, _ in runs(Path())})
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"only these, of: {', '.join(known)}")
    given, failed = parser.parse_args(), []
    if unknown := set(given.names) - set(known):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    for name, arguments in runs(given.folder):
        if name in (given.names or known):
            print(f"\n== {name}", flush=True)
            started = time.monotonic()
            if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)]):
                failed.append(name)
            print(f"== {name} took {(time.monotonic() - started) / 60:.1f} minutes", flush=True)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
