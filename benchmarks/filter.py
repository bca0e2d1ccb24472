"""The speed of the table filter, and what it finds in real tables.

python -m benchmarks.filter                 speed, on made-up records
python -m benchmarks.filter --data FOLDER   quality, on each Parquet file there; a column `label` is left out
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer
from threadpoolctl import threadpool_limits

from filters import Gate
from filters.archive import pack
from filters.learning import Learned, learn_gate
from filters.records import Records
from filters.settings import Columns

BATCH = 8_192
SIZES = ((20, 20), (50_000, 20), (1_000_000, 20), (10_000, 500))  # rows and fields of a reference
REFERENCE_SHARE, MOST_REFERENCE_ROWS = 0.2, 10_000
FRESH_ROWS = 10_000
COMPARED_AT = 0.01  # the share of clean records that each method may flag


def made_up(rows: int, fields: int, seed: int) -> pl.DataFrame:
    """Half numbers and half categories, with a hidden cause behind each four fields."""
    random = np.random.default_rng(seed)
    causes, columns = random.normal(size=(fields // 4 + 1, rows)), {}
    for place in range(fields):
        values = causes[place // 4] + random.normal(0, 0.3, rows)
        kinds = pl.Series([f"kind {number}" for number in range(9)]).gather((2 * values + 4).clip(0, 8).astype(int))
        columns[f"field {place}"] = kinds if place % 2 else pl.Series(np.exp(values).round(3))
    return pl.DataFrame(columns)


def learn(reference: pl.DataFrame) -> Learned:
    return learn_gate(Records.from_frame(reference), reference.columns, Columns(), folder=Path())


def open_gate(learned: Learned, rules_only: bool = False) -> Gate:
    model = msgspec.structs.replace(learned.model, table=None) if rules_only else learned.model
    return Gate(learned.assumptions, model, Columns(), Path())


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    """The median."""
    spent = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return float(np.median(spent))


def judging_speed(gate: Gate, batch: pl.DataFrame) -> str:
    lists, read, record = batch.to_dict(as_series=False), Records.from_frame(batch), batch.row(0, named=True)
    ways = {
        "a polars frame": lambda: gate.check_frame(batch),
        "Python lists": lambda: gate.judge(Records(lists, BATCH)).reasons,
        "columns already read": lambda: gate.judge(read).reasons,
    }
    rates = [f"{BATCH / cpu_seconds(work, 21):,.0f}/s from {source}" for source, work in ways.items()]
    return f"{', '.join(rates)}; one record {1000 * cpu_seconds(lambda: gate.check(record), 500):.2f} ms"


def speed() -> None:
    for rows, fields in SIZES:
        reference, batch = made_up(rows, fields, seed=0), made_up(BATCH, fields, seed=1)
        start = time.process_time()
        learned = learn(reference)
        spent, size = time.process_time() - start, len(pack(learned.model)) / 1e6
        refused = 1 - open_gate(learned).judge(Records.from_frame(batch)).fit.mean()
        print(f"{rows:,} rows of {fields} fields: learned in {spent:.1f} s, {size:.1f} MB, refuses {refused:.2%}")
        print(f"  rules:       {judging_speed(open_gate(learned, rules_only=True), batch)}")
        print(f"  all filters: {judging_speed(open_gate(learned), batch)}", flush=True)


def mixture_novelty(reference: pl.DataFrame) -> Callable[[pl.DataFrame], np.ndarray]:
    """For comparison: 16 Gaussians on ranks and one-hot categories."""
    numeric = [name for name, kind in reference.schema.items() if kind.is_numeric()]
    encoder = make_column_transformer(
        (QuantileTransformer(n_quantiles=200), numeric),
        remainder=OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False),
    )
    mixture = GaussianMixture(16, reg_covar=1e-4, random_state=0).fit(encoder.fit_transform(reference))
    return lambda rows: -mixture.score_samples(encoder.transform(rows))


def quality(file: Path) -> None:
    """Each field in turn is shuffled among fresh records. Those whose value changed are the faulty ones."""
    table = pl.read_parquet(file).drop("label", strict=False).sample(fraction=1, shuffle=True, seed=0)
    cut = min(int(REFERENCE_SHARE * len(table)), MOST_REFERENCE_ROWS)
    reference, clean = table[:cut], table[cut:][:FRESH_ROWS]
    parts = []
    for seed, name in enumerate(clean.columns):
        shuffled = clean.with_columns(pl.col(name).shuffle(seed), swapped=pl.lit(name))
        parts.append(shuffled.filter(shuffled[name] != clean[name])[: FRESH_ROWS // 10])
    faulty = pl.concat(parts)
    swapped = faulty.drop_in_place("swapped")

    gate = open_gate(learn(reference))
    on_clean, on_faulty = (gate.judge(Records.from_frame(rows)) for rows in (clean, faulty))
    blamed = {row: [reason.field for reason in reasons] for row, reasons in on_faulty.reasons.items()}
    first, named = (np.mean([swapped[row] in fields[:most] for row, fields in blamed.items()]) for most in (1, None))
    mixture = mixture_novelty(reference)
    ours, theirs = (
        np.mean(of_faulty > np.quantile(of_clean, 1 - COMPARED_AT))
        for of_clean, of_faulty in ((on_clean.novelty, on_faulty.novelty), (mixture(clean), mixture(faulty)))
    )
    print(
        f"{file.stem}: clean refused {1 - on_clean.fit.mean():.2%}, faulty refused {1 - on_faulty.fit.mean():.1%}, "
        f"right field named {named:.0%} and first {first:.0%}; "
        f"found at {COMPARED_AT:.0%} of clean {ours:.1%}, by a mixture {theirs:.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, help="A folder of Parquet files with no missing numbers.")
    folder = parser.parse_args().data
    with threadpool_limits(1):
        if folder is None:
            speed()
        for file in sorted(folder.glob("*.parquet")) if folder else ():
            quality(file)


if __name__ == "__main__":
    main()
