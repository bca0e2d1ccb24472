"""Accuracy from a 2% label budget, beside uniform labels, the best moving average and a tuned CUSUM.

python -m benchmarks.accuracy_peers FOLDER [--seeds N]

FOLDER holds tables/*.parquet, each with a column `label`. A model is trained on part of each table, and streams of
20 days are drawn from the rest. In some the right answers change after nine days or so. Labels come at once.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

from benchmarks.labelling import Monitor
from benchmarks.served import served_tables
from monitor.alarms import BUDGET_SHARES

DAY, DAYS, RATE = 5_000, 20, 0.02
SMOOTHING_WEIGHTS = np.linspace(0.1, 1, 10)  # the last is no smoothing
PEER_SAMPLES = 30
CUSUM_RISE = 0.07  # of the error rate, for which it is optimal
CALM_YEARS = 60  # on which its threshold is tuned
BUDGETS = {"with the reserve": {}, "with no reserve": {"label_reserve": 0}}

# For each change: the points lost at its start and its end, and the range of confidence ranks that it touches.
CHANGES = {
    "none": (0, 0, 0, 1),
    "slowly to 10 points": (0, 0.1, 0, 1),
    "5 points": (0.05, 0.05, 0, 1),
    "10 points": (0.1, 0.1, 0, 1),
    "5 points among the unsure": (0.05, 0.05, 0, 0.4),
    "5 points among the sure": (0.05, 0.05, 0.5, 1),
}


def stream(table, change, start, random):
    records, (first, last, lowest, highest) = table.draw(DAY * DAYS, random), CHANGES[change]
    rank = records["confidence"].rank() / records.height
    exposed = (rank.is_between(lowest, highest) & (records["label"] == records["prediction"])).to_numpy()
    drops = np.append(np.zeros(start), np.linspace(first, last, records.height - start))
    turned = pl.Series(exposed & (random.random(records.height) < drops / exposed.mean()))
    return records.with_columns(
        label=pl.when(turned).then(pl.lit("changed")).otherwise(pl.col("label").cast(pl.String))
    )


def cusum(errors, rate):
    totals = np.cumsum(np.log(np.where(errors, (rate + CUSUM_RISE) / rate, (1 - rate - CUSUM_RISE) / (1 - rate))))
    return totals - np.minimum(np.minimum.accumulate(totals), 0)


def tuned_threshold(rate, random):
    """The lowest that keeps to the same budget of false alarms, given the true error rate."""
    path = cusum(random.random(round(CALM_YEARS * 365 * DAY * RATE)) < rate, rate)
    peaks = np.sort(np.maximum.reduceat(path, np.append(0, np.flatnonzero(path == 0))))
    return peaks[-1 - round(CALM_YEARS * BUDGET_SHARES["concept_drift"])]


def cusum_delay(wrong, start, rate, threshold, random):
    sampled = np.flatnonzero(random.random(len(wrong)) < RATE)
    alarms = sampled[(cusum(wrong[sampled], rate) > threshold) & (sampled >= start)]
    return min(alarms, default=len(wrong)) + 1 - start


def smoothing_errors(truth, random):
    """The mean squared error of each moving average of uniform labels."""
    labels = round(DAY * RATE)
    shares = random.binomial(labels, truth, (PEER_SAMPLES, DAYS)) / labels
    filters = [([1], [1, weight - 1]) for weight in SMOOTHING_WEIGHTS]
    return [np.mean((lfilter(*kept, shares) / lfilter(*kept, np.ones(DAYS)) - truth) ** 2) for kept in filters]


def trial(table, change, threshold, random):
    start = round(random.uniform(8, 10) * DAY)
    records = stream(table, change, start, random)
    wrong = (records["label"] != records["prediction"].cast(pl.String)).to_numpy()
    truth = 1 - wrong.reshape(DAYS, DAY).mean(1)
    peer_delays = [cusum_delay(wrong, start, error_rate(table), threshold, random) for _ in range(PEER_SAMPLES)]
    for budget, settings in BUDGETS.items():
        monitor = Monitor(table.reference, label_rate=RATE, seed=random.integers(2**32), **settings)
        found = [window.metrics["accuracy"] for window in monitor.run(records, batch=4 * DAY).closed]
        values, lows, highs = np.array([(estimate.value, estimate.low, estimate.high) for estimate in found]).T
        alarms = [alarm.record for alarm in monitor.fired("concept_drift")]
        delay = min((record for record in alarms if record > start), default=len(wrong)) - start
        yield {
            "budget": budget,
            "change": change,
            "error": np.mean((values - truth) ** 2),
            "smoothing": smoothing_errors(truth, random),
            "held": np.mean((lows <= truth) & (truth <= highs)),
            "width": np.mean(highs - lows),
            "gain": None if change == "none" else np.mean(np.log(peer_delays)) - np.log(delay),
            "false": sum(change == "none" or record <= start for record in alarms),
        }


def error_rate(table):
    return (table.pool["label"] != table.pool["prediction"]).mean()


def show(name, trials):
    error, peers = (np.mean([found[figure] for found in trials], 0) for figure in ("error", "smoothing"))
    held, width = (np.mean([found[figure] for found in trials]) for figure in ("held", "width"))
    gains = [found["gain"] for found in trials if found["gain"] is not None]
    print(
        f"{name}: error {100 * error**0.5:.2f} points, as {peers[-1] / error:.1f} times the uniform labels and "
        f"{peers.min() / error:.1f} times under the best moving average; held {held:.1%} at "
        f"{width / (2 * 1.96 * peers[-1] ** 0.5):.2f} of the width; "
        f"{f'{np.exp(np.mean(gains)):.2f} times sooner; ' if gains else ''}"
        f"{sum(found['false'] for found in trials)} false alarms in {len(trials)} streams"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments, groups = parser.parse_args(), defaultdict(list)
    for seed in range(arguments.seeds):
        random = np.random.default_rng(seed)
        for table in (table for table in served_tables(arguments.folder, seed) if "confidence" in table.pool):
            threshold = tuned_threshold(error_rate(table), random)
            for found in (found for change in CHANGES for found in trial(table, change, threshold, random)):
                groups[f"{found['budget']}, all"].append(found)
                groups[f"{found['budget']}, change: {found['change']}"].append(found)
    for name in sorted(groups):
        show(name, groups[name])


if __name__ == "__main__":
    main()
