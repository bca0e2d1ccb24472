"""The metrics that alarms can watch, each as a ratio of sums over the strata, and their limits."""

from dataclasses import dataclass

import numpy as np

from filters.arrays import Floats, Integers
from filters.errors import InputError
from monitor.accuracy.baseline import STRATA, UPPER, AccuracyBaseline
from monitor.accuracy.settings import AccuracySettings, Headline

TOLERANCES: dict[Headline, float] = {"accuracy": 0.02, "recall": 0.05, "precision": 0.05, "mae": 0.05}


@dataclass(frozen=True)
class Metric:
    """Its shortfall is `faults @ lost` over `whole(served, lost)`: one less the metric, or the metric for an error."""

    name: Headline
    faults: Floats
    whole_per_record: Floats
    whole_per_loss: Floats

    def whole(self, served: Floats, lost: Floats) -> Floats:
        return served @ self.whole_per_record + lost @ self.whole_per_loss

    def cases(self, strata: Integers, losses: Floats) -> Floats:
        """What each labelled record adds to the whole."""
        return self.whole_per_record[strata] + self.whole_per_loss[strata] * losses

    def shortfall(self, served: Floats, lost: Floats) -> Floats:
        return lost @ self.faults / np.maximum(self.whole(served, lost), 1e-9)

    def turn(self, value: float) -> float:
        """From a shortfall to the metric, or back."""
        return value if self.name == "mae" else 1 - value

    def excess(self, limit: float) -> tuple[Floats, Floats]:
        """By stratum, a record's part `fixed + slope * loss` in a sum that is positive just when `limit` is passed."""
        shortfall = self.turn(limit)
        return -shortfall * self.whole_per_record, self.faults - shortfall * self.whole_per_loss

    def show(self, value: float) -> str:
        return f"{value:,.4g}" if self.name == "mae" else f"{value:.1%}"


_ALL, _FLAGGED, _NONE = np.ones(STRATA), UPPER * 1.0, np.zeros(STRATA)
METRICS: dict[Headline, Metric] = {
    "accuracy": Metric("accuracy", _ALL, _ALL, _NONE),
    "mae": Metric("mae", _ALL, _ALL, _NONE),
    "precision": Metric("precision", _FLAGGED, _FLAGGED, _NONE),
    "recall": Metric("recall", 1 - _FLAGGED, _FLAGGED, 1 - 2 * _FLAGGED),
}


def overall_metric(baseline: AccuracyBaseline) -> Metric:
    return METRICS["mae" if baseline.task == "regression" else "accuracy"]


def watched_metrics(baseline: AccuracyBaseline, settings: AccuracySettings) -> list[Metric]:
    """The first is the headline."""
    if settings.headline is None:
        return [METRICS["recall"], METRICS["precision"]] if baseline.classes.rare else [overall_metric(baseline)]
    allowed = [overall_metric(baseline).name, *(["recall", "precision"] if baseline.classes.positive else [])]
    if settings.headline not in allowed:
        raise InputError(f"accuracy.headline is '{settings.headline}', but this model allows: {', '.join(allowed)}")
    return [METRICS[settings.headline]]


def limits(baseline: AccuracyBaseline, settings: AccuracySettings) -> dict[Headline, float]:
    """For each watched metric, the stricter of the commitment and the baseline less the tolerance."""
    found: dict[Headline, float] = {}
    for place, metric in enumerate(watched_metrics(baseline, settings)):
        shortfalls = [metric.turn(settings.commitment)] if settings.commitment and place == 0 else []
        if shortfalls and shortfalls[0] <= 0:
            raise InputError(f"accuracy.commitment is {settings.commitment:g}, but it is a share: write 0.9 for 90%")
        if metric.name != "mae" and (settings.tolerance or 0) >= 1:
            raise InputError(f"accuracy.tolerance is {settings.tolerance:g}, but it is a share: write 0.05 for 5%")
        if known := baseline.metrics.get(metric.name):
            usual, unit = metric.turn(known.value), known.value if metric.name == "mae" else 1
            # A small reference may flatter the model, and that must not pass for decay.
            default = max(TOLERANCES[metric.name] * unit, max(map(metric.turn, (known.low, known.high))) - usual)
            shortfalls.append(usual + (default if settings.tolerance is None else settings.tolerance * unit))
        if shortfalls:
            found[metric.name] = metric.turn(min(shortfalls))
    return found
