"""What `evaluate` reports. With --json each is one line, and its tag is the `type`."""

from typing import Literal

from monitor.accuracy.report import Estimate, Evaluation, Metrics
from monitor.accuracy.settings import Task
from monitor.truth.events import Event


class Scores(Event, frozen=True, tag="evaluation"):
    task: Task
    headline: str  # the key in `metrics` to show first
    sets: dict[str, int]  # how many of the records each set of a split has
    evaluation: Evaluation


class Fold(Event, frozen=True, tag="fold"):
    name: str
    labels: int
    metrics: Metrics


class AcrossFolds(Event, frozen=True, tag="across_folds"):
    metric: str
    mean: Estimate
    lowest: float
    highest: float


class Comparison(Event, frozen=True, tag="comparison"):
    other: str
    records: int  # that both models predicted
    metric: str
    ours: Estimate
    theirs: Estimate
    difference: Estimate  # ours less theirs
    ours_closer: int
    theirs_closer: int
    p_value: float
    better: Literal["ours", "theirs"] | None


class Mistake(Event, frozen=True, tag="mistake"):
    row: int
    id: str | None
    input: str
    label: str
    prediction: str
    in_training: bool


class Cluster(Event, frozen=True, tag="cluster"):
    name: str
    records: int
    silhouette: float | None


class Clustering(Event, frozen=True, tag="clustering"):
    clusters: int
    scored: int  # a random sample, in a large file
    silhouette: Estimate
    modularity: float
    adjusted_rand: float | None  # against the labels


class EvaluationSummary(Event, frozen=True, tag="summary"):
    records: int
    labels: int
    statement: str | None = None
