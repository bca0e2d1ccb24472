"""Metrics in words, for the terminal and the statement alike."""

from filters.wording import counted
from monitor.accuracy.report import Estimate
from monitor.accuracy.settings import Task
from monitor.truth.evaluation.events import Comparison

DEFINITIONS: dict[Task, str] = {
    "classification": "the share of records whose predicted class is the labelled one",
    "regression": "the average distance between the predicted and the true value, in the value's own units",
    "extraction": "the share of records in which every field is extracted rightly",
}
_NAMES = {
    "mae": "mean absolute error",
    "rmse": "root mean squared error",
    "bias": "mean signed error",
    "f1": "F1",
    "macro_f1": "macro F1",
    "roc_auc": "ROC AUC",
    "confidence_auc": "confidence AUC",
    "brier": "Brier score",
}
_SHARES = ("accuracy", "precision", "recall", "f1")


def metric_name(metric: str) -> str:
    return _NAMES.get(metric, metric.replace("_", " "))


def amount(metric: str, value: float) -> str:
    if metric.endswith(_SHARES):
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}" if abs(value) >= 1 else f"{value:.3g}"


def with_interval(metric: str, estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    return "{} ({} to {})".format(*(amount(metric, value) for value in (estimate.value, estimate.low, estimate.high)))


def comparison_text(comparison: Comparison) -> str:
    verdict = {"ours": "is better than", "theirs": "is worse than", None: "cannot be told apart from"}[
        comparison.better
    ]
    return (
        f"On the same {counted(comparison.records, 'record')}, this model {verdict} {comparison.other}: "
        f"the difference in {metric_name(comparison.metric)} is "
        f"{with_interval(comparison.metric, comparison.difference)}."
    )
