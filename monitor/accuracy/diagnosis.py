"""Where a drop came from, and what helps."""

import numpy as np

from filters.arrays import Floats, Integers
from monitor.accuracy.baseline import FIT, AccuracyBaseline
from monitor.accuracy.headline import Metric
from monitor.accuracy.report import Diagnosis, Loser
from monitor.accuracy.scoring import MISSING
from monitor.accuracy.table import SEGMENT, Table, prefixed

MOST_LOSERS = 3
STANDS_OUT = 3.0  # standard errors by which a group must have lost more than its share
CLEAR_CAUSE, LEAST_RIVAL = 2.0, 0.5  # standard errors; but a cause under half as large is no rival
LEAST_PART = 0.1  # of the drop

FIX_THE_FEED = "Most of it comes with unfit inputs: fix the feed, or harvest them if they are here to stay."
HARVEST = "Most of it comes with a harder mix of inputs: harvest more such records and retrain."
RELABEL = "Most of it comes with changed answers: relabel recent records and retrain."


def diagnose(
    metric: Metric,
    baseline: AccuracyBaseline,
    totals: tuple[Floats, Floats, Floats],
    labels: Table,
    names: dict[int, str],
) -> Diagnosis:
    """`totals` are the records, their expected loss and their real loss by stratum; `labels` are some of them.

    The metric is followed from the baseline to the fit records as expected, to those as they are, to all records.
    """
    served, expected, lost = totals
    known = baseline.metrics.get(metric.name)
    usual = metric.turn(known.value) if known else float(metric.shortfall(served, expected))
    as_expected, as_found = (
        float(metric.shortfall(served * FIT, loss * FIT)) if metric.whole(served * FIT, loss * FIT) > 0 else usual
        for loss in (expected, lost)
    )
    overall = float(metric.shortfall(served, lost))
    causes = {FIX_THE_FEED: overall - as_found, HARVEST: as_expected - usual, RELABEL: as_found - as_expected}
    strata, weights = labels["stratum"], labels["count"] * labels["weight"]
    whole = float(weights @ metric.cases(strata, labels["loss"]))
    fixed, slopes = (line[strata] for line in metric.excess(metric.turn(usual)))
    surprises = slopes * (labels["loss"] - baseline.expected[strata])
    # Changed answers are measured with noise, and relabelling is dear, so they must be the clear cause.
    noise = np.sqrt(np.abs(labels["count"]) @ (labels["weight"] * surprises) ** 2) / whole if whole > 0 else 0
    rival = max(FIX_THE_FEED, HARVEST, key=causes.__getitem__)
    outweighed = causes[rival] > max(causes[RELABEL] - CLEAR_CAUSE * noise, causes[RELABEL] * LEAST_RIVAL)
    advice = rival if outweighed else RELABEL
    # In a harder mix the losers are simply the hard groups. Otherwise they are those that did worse than expected.
    excess = fixed + slopes * labels["loss"] if advice == HARVEST else surprises

    def losers(groups: dict[str | None, Integers]) -> list[Loser]:
        found = [
            Loser(field, names.get(code, ""), float(part / whole))
            for field, codes in groups.items()
            if whole > 0
            for code, part in _standing_out(codes, excess, weights)
        ]
        return sorted(found, key=lambda loser: -loser.lost)[:MOST_LOSERS]

    return Diagnosis(
        metric=metric.name,
        drop=overall - usual,
        unfit_inputs=causes[FIX_THE_FEED],
        harder_mix=causes[HARVEST],
        changed_answers=causes[RELABEL],
        classes=losers({None: labels["prediction"]} if "prediction" in labels else {}),
        segments=losers(dict(prefixed(labels, SEGMENT).items())),
        advice=advice,
    )


def _standing_out(codes: Integers, excess: Floats, weights: Floats) -> list[tuple[int, float]]:
    if not weights.sum() > 0:
        return []
    distinct, groups = np.unique(codes, return_inverse=True)
    total, shares = weights @ excess, np.bincount(groups, weights) / weights.sum()
    lost, deviations = np.bincount(groups, weights * excess), weights * (excess - total / weights.sum())
    noise = np.sqrt(deviations @ deviations * np.clip(shares * (1 - shares), 1e-9, None))
    chosen = (lost - shares * total > STANDS_OUT * noise) & (lost > LEAST_PART * abs(total)) & (distinct != MISSING)
    return list(zip(distinct[chosen].tolist(), lost[chosen].tolist(), strict=True))
