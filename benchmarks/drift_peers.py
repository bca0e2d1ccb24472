"""How much sooner is drift found than by the usual per-field window tests, when those are tuned with hindsight?

    python -m benchmarks.drift_peers FOLDER [--seed 0]

The peers are the statistics that Alibi Detect, Evidently and NannyML use by default, computed on histograms. Each
gets the lowest limit that is silent on four weeks of quiet traffic, the window that turns out best on each table,
and a check for values that quiet traffic never has. Driftgate runs with its defaults.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial.distance import jensenshannon
from scipy.stats import gmean, norm

from benchmarks.drift_traffic import DAY, MONDAY, Watcher
from benchmarks.served import Served, served_tables
from filters.arrays import Floats
from filters.gate import Gate
from filters.learning import learn_gate
from filters.records import Records
from filters.settings import Columns
from monitor.drift.learning import learn_drift

PER_DAY, QUIET, CALM, HORIZON = 10_000, 280_000, 3_700, 15_000
GRACE = 50  # records added to every delay, so that 1 against 5 is no triumph
TRIALS = 3
WINDOWS = (50, 100, 250, 500, 1_000, 2_500)
BINS = 50

# Each takes windows' shares, the reference's, and the gaps between bins (None for a category).
Distance = Callable[[Floats, Floats, Floats | None], Floats]


def kolmogorov_or_chi_square(shares: Floats, usual: Floats, gaps: Floats | None) -> Floats:
    if gaps is None:
        return ((shares - usual) ** 2 / (shares + usual + 1e-9)).sum(axis=1)
    return np.abs(np.cumsum(shares - usual, axis=1)).max(axis=1)


def jensen_shannon(shares: Floats, usual: Floats, gaps: Floats | None) -> Floats:
    return np.nan_to_num(jensenshannon(shares, usual[None], axis=1))


def wasserstein(shares: Floats, usual: Floats, gaps: Floats | None) -> Floats:
    if gaps is None:
        return jensen_shannon(shares, usual, gaps)
    return np.abs(np.cumsum(shares - usual, axis=1))[:, : len(gaps)] @ gaps


def histograms(reference: pl.Series, values: pl.Series, window: int) -> tuple[Floats, Floats | None]:
    """Each whole window's shares. The last bin takes what is missing or unknown."""
    if reference.dtype.is_numeric():
        edges = np.unique(np.quantile(reference.drop_nulls(), np.linspace(0, 1, BINS), method="nearest"))
        codes, gaps = np.where(values.is_null(), BINS + 1, np.searchsorted(edges, values)), np.diff(edges)
    else:
        common = reference.drop_nulls().value_counts().sort("count", reference.name, descending=True)[:BINS, 0]
        codes, gaps = values.replace_strict(common, range(len(common)), default=BINS + 1).to_numpy(), None
    rows = np.arange(len(values) // window * window)
    counts = np.bincount(rows // window * (BINS + 2) + codes[rows], minlength=len(rows) // window * (BINS + 2))
    return counts.reshape(-1, BINS + 2) / window, gaps


def peer_delays(reference: pl.DataFrame, quiet: pl.DataFrame, streams: list[pl.DataFrame]) -> Floats:
    """The delays of whichever statistic and window has the least geometric mean."""
    distances: list[Distance] = [kolmogorov_or_chi_square, wasserstein, jensen_shannon]
    checked, candidates = [first_impossible(quiet, stream) for stream in streams], []
    usual = {column.name: histograms(column, column, len(column))[0][0] for column in reference}

    def measure(frame: pl.DataFrame, window: int) -> Floats:
        binned = [(*histograms(column, frame[column.name], window), usual[column.name]) for column in reference]
        return np.array([[distance(shares, known, gaps) for shares, gaps, known in binned] for distance in distances])

    for window in WINDOWS:
        calm = measure(quiet, window)
        centres, scales = calm.mean(axis=2, keepdims=True), calm.std(axis=2, keepdims=True) + 1e-12
        limits, delays = ((calm - centres) / scales).max(axis=(1, 2)), []
        for stream in streams:
            flagged = ((measure(stream, window) - centres) / scales).max(axis=1) > limits[:, None]
            ends = window * (1 + np.arange(flagged.shape[1])) - CALM
            delays.append(np.where(flagged & (ends > 0), ends, HORIZON).min(axis=1))
        candidates += list(np.minimum(np.transpose(delays), checked) + GRACE)
    return min(candidates, key=gmean)


def first_impossible(quiet: pl.DataFrame, stream: pl.DataFrame) -> int:
    def is_possible(known: pl.Series) -> pl.Expr:
        column = pl.col(known.name)
        if known.dtype.is_numeric():
            return column.is_between(known.min(), known.max()).fill_null(known.has_nulls())
        return column.is_in(known.unique().implode()).fill_null(known.has_nulls())

    found = stream[CALM:].select(~pl.all_horizontal(map(is_possible, quiet))).to_series().arg_true()
    return found[0] + 1 if len(found) else HORIZON


def changes(table: Served, random: np.random.Generator) -> Iterator[tuple[str, pl.DataFrame]]:
    pool = table.pool
    varied = [name for name in table.inputs if pool[name].dtype.is_numeric()]
    name = random.choice([name for name in varied if pool[name].unique_counts().max() < pool.height / 2])
    scores = norm.ppf((pool[name].rank().fill_null(strategy="mean") - 0.5) / pool.height)
    for size in (0.25, 0.5, 1):
        yield f"lean of {size}", table.draw(HORIZON, random, np.exp(size * random.choice([-1, 1]) * scores))
    yield "wider spread", table.draw(HORIZON, random, 1 + scores**2)
    rows, column, draws = table.draw(HORIZON, random), pl.col(name), pl.Series(random.random(HORIZON))
    yield "5% missing", rows.with_columns(pl.when(draws > 0.05).then(column))
    stuck = pl.when(draws > 0.1).then(column).otherwise(column.quantile(0.5)).cast(pool[name].dtype)
    yield "10% stuck at the median", rows.with_columns(stuck)
    yield "another unit", rows.with_columns(column * 100)
    yield "bad join", rows.with_columns(column.shuffle(int(random.integers(2**31))))


def own_alarms(table: Served, streams: list[pl.DataFrame]) -> Iterator[list[int]]:
    """For each stream, the records at which an alarm fired."""
    reference, is_regression = Records.from_frame(table.reference), "confidence" not in table.pool.columns
    columns = Columns(label="label", prediction="prediction", confidence=None if is_regression else "confidence")
    learned = learn_gate(reference, table.inputs, columns, folder=Path())
    gate = Gate(learned.assumptions, learned.model, columns, Path())
    numeric = [*learned.assumptions.numeric, "prediction" if is_regression else "confidence"]
    categorical = learned.assumptions.categorical + ["prediction"] * (not is_regression)
    baseline, _ = learn_drift(reference, numeric, categorical, learned.verdicts, None)
    for stream in streams:
        timed = stream.with_columns(time=MONDAY + np.arange(stream.height) * DAY / PER_DAY)
        alarms = Watcher(baseline).feed(timed, gate.judge(Records.from_frame(stream)))
        yield [alarm.record for alarm in alarms if alarm.state == "firing"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random, false_alarms = np.random.default_rng(arguments.seed), 0
    delays: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for table in served_tables(arguments.folder, arguments.seed):
        # The reference is drawn like the traffic, so that nothing differs but the change.
        table = table._replace(reference=table.draw(table.reference.height, random))
        names, changed = zip(*(change for _ in range(TRIALS) for change in changes(table, random)), strict=True)
        quiet, streams = table.draw(QUIET, random), [pl.concat([table.draw(CALM, random), rows]) for rows in changed]
        theirs = peer_delays(table.reference.drop("label"), quiet.drop("label"), streams)
        in_quiet, *in_streams = own_alarms(table, [quiet, *streams])
        false_alarms += len(in_quiet) + sum(record <= CALM for records in in_streams for record in records)
        for name, records, peer in zip(names, in_streams, theirs, strict=True):
            ours = min((record - CALM for record in records if record > CALM), default=HORIZON)
            delays[name].append((ours + GRACE, peer))
    delays["all"] = [pair for pairs in delays.values() for pair in pairs]
    for name, pairs in delays.items():
        ours, peer = gmean(pairs)
        print(f"{name}: {ours:,.0f} records against {peer:,.0f}, {peer / ours:.2f} times sooner")
    print(f"false alarms: {false_alarms}")


if __name__ == "__main__":
    main()
