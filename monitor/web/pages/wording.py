"""How the pages write figures, times and names."""

import math
from datetime import UTC, datetime

from markupsafe import Markup, escape

from filters.wording import counted
from monitor.alarms import Health, Kind
from monitor.durations import DAY, HOUR, MINUTE, iso

IN_OWN_UNITS = ("mae", "rmse", "bias", "brier", "roc_auc")  # the other metrics are shares
METRICS = {"mae": "Mean absolute error", "rmse": "RMSE", "roc_auc": "ROC AUC", "f1": "F1", "macro_f1": "Macro F1"}
KINDS: dict[Kind, tuple[str, str]] = {
    "data_drift": ("Data drift", "Inputs and predictions are distributed as in the baseline."),
    "unfit_rate": ("Unfit rate", "No more records are refused than usual."),
    "accuracy_decay": ("Accuracy decay", "The model is within its limit."),
    "concept_drift": ("Concept drift", "Familiar inputs have the answers that they had."),
}
HEALTH: dict[Health, str] = {"ok": "OK", "firing": "Firing", "short_of_data": "Cannot tell", "failed": "Failed"}


def count(number: float) -> str:
    return f"{number:,.0f}"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def figure(value: float, metric: str) -> str:
    if metric not in IN_OWN_UNITS:
        return percent(value)
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e12 else f"{value:.3g}"


def change(value: float, metric: str) -> str:
    return figure(value, metric) if metric in IN_OWN_UNITS else f"{100 * value:z.1f} points"


def metric_name(metric: str) -> str:
    return METRICS.get(metric, metric.replace("_", " ").capitalize())


def utc(instant: float, layout: str = "%-d %b %Y, %H:%M") -> str:
    return datetime.fromtimestamp(instant, UTC).strftime(layout)


def moment(instant: float | None) -> Markup:
    if instant is None:
        return Markup("")
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(iso(instant), utc(instant))


def duration(seconds: float) -> str:
    for unit, name in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        if seconds >= 2 * unit:
            return counted(math.floor(seconds / unit), name)
    return counted(max(math.floor(seconds), 0), "second")


def with_code(message: str) -> Markup:
    """Messages are written for the terminal too, and put commands between backticks."""
    parts = message.split("`")
    if len(parts) % 2 == 0:
        return escape(message)
    return Markup("").join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[:most] + "\N{HORIZONTAL ELLIPSIS}"


FILTERS = (count, counted, percent, figure, change, metric_name, moment, duration, with_code, clipped, iso)
