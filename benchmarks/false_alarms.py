"""Does drift detection keep its budget of false alarms, and does it name the field that changed?

    python -m benchmarks.false_alarms [--years 5] [--only records|counts|naming]

Every simulated year has a reference of its own, because an unlucky reference is one of the ways to err.
"""

import argparse
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from benchmarks.drift_traffic import CATEGORICAL, DAY, Traffic, Watcher
from filters.arrays import Floats
from monitor.alarms import BUDGET_SHARES, YEAR
from monitor.drift.blocks import ALERT_BLOCK, LONGEST_BLOCK
from monitor.drift.cusum import Cusums
from monitor.drift.lookout import ALERT_EVIDENCE
from monitor.drift.normal import PSEUDO_COUNT, Normal
from monitor.drift.priorities import drift_priorities
from monitor.drift.settings import DriftSettings

BATCH_VALUES = 1_000_000
TRUE_SHARES_VALUES = 10_000_000  # drawn to fix the true shares, where only counts are simulated
MOST_TESTS = 20_000  # sampled in a year

# Each with its reference's rows, and the days that those span.
RECORD_CASES = [
    (Traffic(5, per_day=240), 300, 1),
    (Traffic(5, per_day=240), 1_000_000, 14),
    (Traffic(500, per_day=240), 3_000, 14),
    (Traffic(20, per_day=10_000), 10_000, 1),
    (Traffic(6, per_day=2_000, rhythm=0.5), 5_000, 14),
    (Traffic(6, per_day=2_000, run_length=5), 10_000, 5),
    (Traffic(6, per_day=2_000, wander=0.1), 10_000, 28),
]
# Fields, the reference's rows, and records a second.
COUNT_CASES = [
    (5, 300, 50_000),
    (5, 1_000_000, 50_000),
    (20, 10_000, 100),
    (500, 300, 50_000),
    (500, 1_000_000, 50_000),
]
NAMING_TRIALS = 200


def start(traffic: Traffic, rows: int, days: float, seed: int) -> tuple[Traffic, Watcher]:
    """A watcher that has learned a reference, and the traffic that follows that."""
    source = replace(traffic, per_day=rows / days, seed=seed)
    watcher = Watcher(source.learn(source.draw(rows)))
    source.per_day = traffic.per_day
    return source, watcher


def alarms_in_records(traffic: Traffic, rows: int, days: float, seed: int) -> int:
    """One quiet year, record by record through the whole watch."""
    source, watcher = start(traffic, rows, days, seed)
    total, alarms = int(traffic.per_day * YEAR / DAY), 0
    while watcher.read < total:
        frame = source.draw(min(BATCH_VALUES // traffic.fields, total - watcher.read))
        alarms += sum(alarm.state == "firing" for alarm in watcher.feed(frame))
    return alarms


def alarms_in_counts(fields: int, rows: int, rate: float, years: int) -> tuple[int, float]:
    """The alarms from counts drawn a day at a time, and the number that blocks of the real size would add."""
    traffic = Traffic(fields)
    baseline = traffic.learn(traffic.draw(TRUE_SHARES_VALUES // max(fields, 50)))
    truth, random, daily = baseline.normal, traffic.random, int(rate * DAY)
    shares = truth.layout.normalise(truth.average * ~truth.unseen)
    table, alarms, expected = by_channel(truth, shares), 0, 0.0

    def draw(records: int) -> Floats:
        return random.multinomial(records, table)[truth.layout.owners, truth.layout.codes]

    for _ in range(years):
        counts = draw(rows)
        learned = truth.layout.normalise(counts + PSEUDO_COUNT)[None]
        normal = msgspec.structs.replace(truth, shares=learned, unseen=counts == 0, rows=rows)
        priorities = drift_priorities(baseline.encoder.channels, normal, ())
        cusums = Cusums(normal, priorities, DriftSettings().min_effect, rate * YEAR / BUDGET_SHARES["data_drift"])
        evidence = np.zeros(len(cusums.slopes), np.float32)
        for _ in range(int(YEAR / DAY)):
            cusums.add(evidence, draw(daily).astype(np.float32), daily, cusums.costs_at(0))
        alarms += bool(evidence.max() >= 1)
        expected += chance_in_a_block(cusums, shares, random) * rate * YEAR / LONGEST_BLOCK
    return alarms, expected


def by_channel(normal: Normal, by_bin: Floats) -> Floats:
    table = np.zeros((len(normal.layout.sizes), normal.layout.sizes.max()))
    table[normal.layout.owners, normal.layout.codes] = by_bin
    return table


def chance_in_a_block(cusums: Cusums, shares: Floats, random: np.random.Generator) -> float:
    """The chance that a test climbs from nothing to its threshold, summed over the tests, by importance sampling.

    Each test is fed the change that it looks for, and a climb is weighed by how much rarer it is in quiet traffic.
    Tests that would fire together are all counted, so this errs on the high side.
    """
    normal, layout = cusums.normal, cusums.normal.layout
    working = np.flatnonzero(cusums.tests.scales)
    tests = random.permutation(working)[:MOST_TESTS]
    statistics, chance = cusums.tests.statistics[tests], 0.0
    is_share = statistics < layout.bins
    of_bins, of_scores = shares[statistics[is_share]], statistics[~is_share]
    groups = [
        (tests[is_share], np.stack([of_bins, 1 - of_bins], axis=1).clip(0, 1), np.tile([1.0, 0.0], (len(of_bins), 1))),
        (
            tests[~is_share],
            by_channel(normal, shares)[layout.channels[of_scores]],
            np.vstack([by_channel(normal, scores) for scores in normal.scores])[of_scores - layout.bins],
        ),
    ]
    for chosen, quiet, scores in groups:
        slopes, costs = cusums.slopes[chosen], cusums.costs_at(0)[chosen]
        tilts, growth = climbing_tilts(quiet, scores * slopes[:, None] - costs[:, None])
        changed = quiet * growth / (quiet * growth).sum(axis=1, keepdims=True)
        evidence, climbing = np.zeros(len(chosen)), np.flatnonzero(tilts > 0)
        while len(climbing):
            sizes = np.where(evidence[climbing] > ALERT_EVIDENCE, ALERT_BLOCK, LONGEST_BLOCK)
            sums = (random.multinomial(sizes, changed[climbing]) * scores[climbing]).sum(axis=1)
            evidence[climbing] += sums * slopes[climbing] - sizes * costs[climbing]
            climbing = climbing[(evidence[climbing] > 0) & (evidence[climbing] < 1)]
        chance += np.exp(-tilts * evidence)[evidence >= 1].sum()
    return chance * len(working) / len(tests)


def climbing_tilts(quiet: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """For each row the t > 0 with a mean exp(t * step) of 1, and those exponentials. t is 0 if no step is upward."""
    tilts, factor = np.full(len(quiet), 1e-3), 1e7
    for _ in range(40):
        factor **= 0.5
        means = (quiet * np.exp(np.minimum(steps * (tilts * factor)[:, None], 600))).sum(axis=1)
        tilts = np.where(means < 1, tilts * factor, tilts)
    tilts *= ((steps > 0) & (quiet > 0)).any(axis=1)
    return tilts, np.exp(np.minimum(steps * tilts[:, None], 600))


def names_the_field(trial: int) -> bool:
    """One of 20 correlated fields leans, goes missing, sticks at a value or changes its unit."""
    source, watcher = start(Traffic(20), 10_000, 1, seed=trial)
    name = source.random.choice([name for name in source.names if not name.startswith(CATEGORICAL)])
    watcher.feed(source.draw(2_000))
    column, hit = pl.col(name), pl.Series(source.random.random(10_000) < 0.1)
    faults = [column, pl.when(~hit).then(column), pl.when(hit).then(column.max()).otherwise(column), column * 100]
    lean = {name: source.random.choice([-1, -0.5, 0.3, 0.5, 1])} if trial % len(faults) == 0 else None
    alarms = watcher.feed(source.draw(10_000, lean).with_columns(faults[trial % len(faults)].alias(name)))
    return [alarm.fields[0] for alarm in alarms if alarm.kind == "data_drift"][:1] == [name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=5, help="for each case")
    parser.add_argument("--only", choices=["records", "counts", "naming"])
    arguments = parser.parse_args()
    years, drift, unfit = arguments.years, BUDGET_SHARES["data_drift"], BUDGET_SHARES["unfit_rate"]
    for traffic, rows, days in RECORD_CASES if arguments.only in (None, "records") else ():
        alarms = sum(alarms_in_records(traffic, rows, days, seed) for seed in range(years))
        habits = f"rhythm {traffic.rhythm}, runs of {traffic.run_length}, wander {traffic.wander}"
        case = f"{traffic.fields} fields, {rows:,} rows, {traffic.per_day:,} a day, {habits}"
        print(f"{case}: {alarms} false alarms of {years * (drift + unfit):g} allowed", flush=True)
    for fields, rows, rate in COUNT_CASES if arguments.only in (None, "counts") else ():
        alarms, expected = alarms_in_counts(fields, rows, rate, years)
        case = f"{fields} fields, {rows:,} rows, {rate:,} a second"
        print(f"{case}: {alarms} drawn and {expected:.2g} estimated of {years * drift:g} allowed", flush=True)
    if arguments.only in (None, "naming"):
        print(f"changed field named first: {sum(map(names_the_field, range(NAMING_TRIALS)))} of {NAMING_TRIALS}")


if __name__ == "__main__":
    main()
