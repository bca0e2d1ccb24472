"""Do the intervals hold the truth, and do the alarms fire when they should? Seeded simulations.

python -m benchmarks.intervals [FOLDER] [--runs N] [--only WORD]

FOLDER holds streams/electricity.parquet: the New South Wales electricity market (Harries 1999), with its target
in a column named `label`. Without it that simulation is left out.
"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.labelling import Monitor, classifier, fraud_model, regressor

DAY = 5_000  # records
BUSY_DAY = 50_000
KINDS = ("concept_drift", "accuracy_decay")


def truth(window):
    labels, predictions = window["label"], window["prediction"]
    if labels.dtype.is_numeric():
        errors = predictions - labels
        return {"mae": errors.abs().mean(), "rmse": (errors**2).mean() ** 0.5, "bias": errors.mean()}
    right = labels == predictions
    by_class = {
        "recall": right.filter(labels == "fraud").mean(),
        "precision": right.filter(predictions == "fraud").mean(),
    }
    return {"accuracy": right.mean()} | by_class


def compared(estimates, windows):
    for estimate, window in zip(estimates, windows, strict=False):
        exact = truth(window)
        yield from ((name, found, exact[name]) for name, found in estimate.metrics.items())


def regression(random):
    days = [regressor(random, DAY, growth=1 + 0.3 * (day >= 8), shift=0.7 * (day >= 14)) for day in range(20)]
    monitor = Monitor(regressor(random, 5_000), "regression", label_rate=0.02, seed=random.integers(2**32))
    return compared(monitor.run(pl.concat(days)).closed, days)


def late_labels(random, *, budget):
    """Each label takes up to 45 days. Every window is judged 10 days after it, and again when all have come."""
    days = [classifier(random, DAY // 2, drop=0.08 * (30 <= day < 50)) for day in range(70)]
    settings = {"label_rate": 0.04} if budget else {}
    monitor = Monitor(classifier(random, 5_000), window=DAY // 2, per_day=DAY // 2, **settings)
    due, early = defaultdict(list), []
    for day in range(len(days) + 45):
        monitor.serve(days[day] if day < len(days) else classifier(random, DAY // 2))
        today = monitor.served[-DAY // 2 :]
        for sequence in today.filter("picked" if budget else random_rows(random, today, 0.01))["sequence"]:
            due[day + random.integers(46)].append(sequence)
        monitor.label(due.pop(day, []))
        early += [monitor.tracker.window(day - 10)] if 10 <= day < len(days) + 10 else []
    yield from ((f"{name} after 10 days", *rest) for name, *rest in compared(early, days))
    yield from ((f"{name} in the end", *rest) for name, *rest in compared(map(monitor.tracker.window, range(70)), days))


def a_third_skipped(random):
    """Labellers skip unsure records more, and among equally unsure ones the wrong a little more."""
    days = [classifier(random, DAY, drop=0.06 * (day >= 10)) for day in range(20)]
    monitor, estimates = Monitor(classifier(random, 5_000), label_rate=0.03), []
    for day, traffic in enumerate(days):
        picks = monitor.serve(traffic).served[-DAY:].filter("picked")
        chance = 0.22 + 0.7 * (1 - picks["confidence"]) + 0.1 * (picks["truth"] != picks["prediction"])
        monitor.label(picks["sequence"], picks["truth"].set(random_rows(random, picks, chance.to_numpy()), None))
        estimates.append(monitor.tracker.window(day))
    return compared(estimates, days)


def one_class_changes(random):
    """Damage of a shape that the estimator does not know: one class, and only middling confidence."""
    hit = (pl.col("prediction") == "loan") & pl.col("confidence").is_between(0.8, 0.95)
    days = [classifier(random, DAY) for _ in range(20)]
    days[8:] = [day.with_columns(label=pl.when(hit).then(pl.lit("card")).otherwise("label")) for day in days[8:]]
    return compared(Monitor(classifier(random, 5_000), label_rate=0.02).run(pl.concat(days)).closed, days)


def rare_positives(random):
    days = [fraud_model(random, BUSY_DAY, disguised=0.5 * (day >= 6)) for day in range(14)]
    monitor = Monitor(fraud_model(random, 100_000), label_rate=0.02, window=BUSY_DAY, per_day=BUSY_DAY)
    return compared(monitor.run(pl.concat(days), batch=BUSY_DAY).closed, days)


def electricity(random, *, stream, days, rate):
    """A label equals the one before it 85% of the time, and the model's accuracy swings from week to week."""
    reference, traffic = stream[:6_000], stream[6_000:]
    monitor = Monitor(reference, label_rate=rate, window=48 * days, per_day=48, seed=random.integers(2**32))
    return compared(monitor.run(traffic).closed, traffic.iter_slices(48 * days))


def with_predictions(path):
    """The stream after its first 6,000 rows, on which a model is trained."""
    table = pl.read_parquet(path).drop("date")
    inputs = table.drop("label").to_numpy()
    model = HistGradientBoostingClassifier(max_iter=40, random_state=0).fit(inputs[:6_000], table["label"][:6_000])
    chances = model.predict_proba(inputs)
    return table.with_columns(prediction=pl.Series(model.predict(inputs).tolist()), confidence=chances.max(1))[6_000:]


def random_rows(random, frame, chance):
    return pl.Series(random.random(frame.height) < chance)


def change(random, make, task="classification", *, reference, day, days, after, **settings):
    """The days from the change to each alarm. Negative is a false alarm."""
    monitor = Monitor(make(random, reference), task, window=day, per_day=day, seed=random.integers(2**32), **settings)
    monitor.run(make(random, 8 * day), batch=day)
    for _ in range(days):
        if not all(map(monitor.fired, KINDS)):
            monitor.run(make(random, day, **after), batch=day)
    return {kind: next((alarm.record / day - 8 for alarm in monitor.fired(kind)), np.inf) for kind in KINDS}


def false_alarms(random, make, task, days=365):
    """In a year of unchanged traffic with 100 labels a day, against a budget of 0.3 and 0.1."""
    monitor = Monitor(make(random, 5_000), task, window=100 * days, per_day=100)
    monitor.run(make(random, 100 * days), np.ones(100 * days, bool))
    return {kind: len(monitor.fired(kind)) for kind in KINDS}


def show_coverage(name, runs):
    by_metric = defaultdict(list)
    for metric, found, exact in (row for run in runs for row in run):
        by_metric[metric].append((found.low <= exact <= found.high, found.high - found.low, (found.value - exact) ** 2))
    for metric, rows in by_metric.items():
        held, width, square = np.mean(rows, 0)
        print(f"{name}, {metric}: held {held:.1%} of {len(rows)}, width {width:.3g}, error {square**0.5:.2g}")


def show_delays(name, runs):
    for kind in KINDS:
        delays = np.array([run[kind] for run in runs])
        found = delays[np.isfinite(delays) & (delays > 0)]
        when = f" after a median of {np.median(found):.1f} days" if len(found) else ""
        print(f"{name}, {kind}: raised in {len(found)} of {len(runs)} runs{when}; {np.sum(delays <= 0)} false")


def show_counts(name, runs):
    print(
        f"{name}: " + ", ".join(f"{sum(run[kind] for run in runs)} {kind}" for kind in KINDS), f"in {len(runs)} years"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--only", default="", help="run the simulations whose names hold this")
    arguments = parser.parse_args()
    steady = partial(change, reference=5_000, day=DAY, days=25, label_rate=0.02)
    frauds = partial(change, make=fraud_model, reference=100_000, day=BUSY_DAY, days=40, after={"disguised": 0.5})
    simulations = {
        "regression": (show_coverage, 1, regression),
        "labels up to 45 days late": (show_coverage, 0.5, partial(late_labels, budget=True)),
        "own 1% sample up to 45 days late": (show_coverage, 0.5, partial(late_labels, budget=False)),
        "a third skipped": (show_coverage, 1, a_third_skipped),
        "one class changes": (show_coverage, 1, one_class_changes),
        "rare positives": (show_coverage, 1, rare_positives),
        "recall halves": (show_delays, 1, partial(frauds, label_rate=0.02, headline="recall")),
        "error grows by a fifth": (
            show_delays,
            1,
            partial(steady, make=regressor, task="regression", after={"growth": 1.2}),
        ),
        "5 points lost": (show_delays, 2, partial(steady, make=classifier, after={"drop": 0.05})),
        "5 points lost, no reserve": (
            show_delays,
            2,
            partial(steady, make=classifier, after={"drop": 0.05}, label_reserve=0),
        ),
        "false alarms, classifier": (show_counts, 5, partial(false_alarms, make=classifier, task="classification")),
        "false alarms, regressor": (show_counts, 5, partial(false_alarms, make=regressor, task="regression")),
    }
    if arguments.folder:
        stream = with_predictions(arguments.folder / "streams" / "electricity.parquet")
        for days, rate in ((1, 0.2), (7, 0.1), (7, 0.02)):
            simulation = partial(electricity, stream=stream, days=days, rate=rate)
            simulations[f"electricity, {days}-day windows, {rate:.0%} labelled"] = show_coverage, 0.2, simulation
    for name, (show, portion, simulation) in simulations.items():
        if arguments.only in name:
            seeds = range(max(round(arguments.runs * portion), 1))
            show(name, [simulation(np.random.default_rng(seed)) for seed in seeds])


if __name__ == "__main__":
    main()
