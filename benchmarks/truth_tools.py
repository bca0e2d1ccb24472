"""How well `truth split` and `truth audit` do their work.

python -m benchmarks.truth_tools           the time of a split, on made-up examples
python -m benchmarks.truth_tools FILE...   quality, on tables with a column `label` and perhaps one named `text`
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from benchmarks.table_files import records
from filters.records import Records
from filters.settings import Columns
from monitor.sources.tables import ReadOptions, read_table, write_table
from monitor.truth.audit.run import AuditRequest, audit_file
from monitor.truth.audit.size import Wanted
from monitor.truth.duplicates import connect, find_links
from monitor.truth.events import Event, SetWritten, Suspect
from monitor.truth.examples import Examples, InputChoice, Inputs
from monitor.truth.shares import DEFAULT_SIMILARITY, parse_shares
from monitor.truth.split import SplitRequest, split_file

LABEL = Columns(label="label")
SHUFFLED_SHARE = 0.02
COMPARED_WITH_ALL = 3_000


def split(frame: pl.DataFrame, folder: Path) -> tuple[list[Event], float]:
    write_table(frame, folder / "all.parquet")
    start = time.process_time()
    events = split_file(folder / "all.parquet", folder / "sets", SplitRequest(LABEL, InputChoice()), ReadOptions())
    return [*events], time.process_time() - start


def texts(count: int) -> pl.DataFrame:
    """Ten words each, of which a few are very common, as in a real language."""
    random = np.random.default_rng(0)
    vocabulary = pl.Series(["".join(word) for word in random.choice(list("abcdefghijklmnopqrstuvwxyz"), (20_000, 5))])
    chances = 1 / np.arange(1, len(vocabulary) + 1)
    words = [vocabulary.gather(random.choice(len(vocabulary), count, p=chances / chances.sum())) for _ in range(10)]
    return pl.select(text=pl.concat_str(map(pl.lit, words), separator=" "))


def time_splits() -> None:
    for make in (texts, records):
        for count in (100_000, 1_000_000):
            with TemporaryDirectory() as folder:
                _, seconds = split(make(count).with_columns(label=pl.int_range(count) % 10), Path(folder))
            print(f"{count:>9,} {make.__name__}: {seconds:.1f} s", flush=True)


def near_pairs_together(frame: pl.DataFrame) -> float:
    """Against comparing each of some texts with every other."""
    examples = Examples(Records.from_frame(frame), Inputs(text=["text"]))
    groups, plain = connect(len(examples), find_links(examples, DEFAULT_SIMILARITY)), examples.texts.to_list()
    rows = np.random.default_rng(0).permutation(len(plain))[:COMPARED_WITH_ALL]
    scores = cdist(
        [plain[row] for row in rows], plain, scorer=Indel.normalized_similarity, score_cutoff=DEFAULT_SIMILARITY
    )
    places, others = np.nonzero(scores)
    return float((groups[rows[places]] == groups[others])[rows[places] != others].mean())


def suspects(frame: pl.DataFrame, folder: Path) -> set[int]:
    write_table(frame, folder / "audited.parquet")
    events = audit_file(folder / "audited.parquet", AuditRequest(LABEL, InputChoice(), Wanted(1, 0.1)), ReadOptions())
    return {event.row for event in events if isinstance(event, Suspect)}


def judge(file: Path, folder: Path) -> None:
    frame, random = read_table(file), np.random.default_rng(0)
    print(file.stem)
    if "text" in frame.columns:
        print(f"  near pairs kept together: {near_pairs_together(frame):.1%}")
    sets = [event for event in split(frame, folder)[0] if isinstance(event, SetWritten)]
    sizes = {name: sum(each.classes.get(name, 0) for each in sets) for each in sets for name in each.classes}
    shares = parse_shares(None, None)
    if gaps := [abs(each.classes.get(name, 0) - shares[each.name] * sizes[name]) for each in sets for name in sizes]:
        print(f"  examples by which a class misses its share of a set: {np.mean(gaps):.1f}, at most {max(gaps):.0f}")
    rows = np.arange(frame.height)
    donors = np.where(random.random(frame.height) < SHUFFLED_SHARE, random.permutation(rows), rows)
    spoilt = frame.with_columns(pl.col("label").gather(donors))
    wrong = set((spoilt["label"] != frame["label"]).arg_true())
    print(f"  labels doubted as they are: {len(suspects(frame, folder)) / frame.height:.1%}")
    print(f"  planted wrong labels found: {len(suspects(spoilt, folder) & wrong) / len(wrong):.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    files = parser.parse_args().files
    for file in files:
        with TemporaryDirectory() as folder:
            judge(file, Path(folder))
    if not files:
        time_splits()


if __name__ == "__main__":
    main()
