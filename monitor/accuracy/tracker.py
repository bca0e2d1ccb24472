"""One model's accuracy, from its served records and their labels."""

from collections.abc import Mapping, MutableMapping

import polars as pl
from msgspec import Struct, field

from monitor.accuracy.baseline import AccuracyBaseline
from monitor.accuracy.report import AccuracyReport, Estimate, Evaluation, LabelCounts, WindowEstimate
from monitor.accuracy.settings import AccuracySettings
from monitor.accuracy.tally import Tally
from monitor.alarms import Alarm


class TrackerState(Struct):
    window: int = -1
    counts: LabelCounts = field(default_factory=LabelCounts)


class Tracker:
    def __init__(
        self,
        baselines: Mapping[str, AccuracyBaseline],
        settings: AccuracySettings,
        *,
        segments: list[str],
        false_alarms_per_year: float,
        state: TrackerState | None,
        tallies: MutableMapping[int, Tally],
    ) -> None:
        self.baseline, self.tallies, self.state = list(baselines.values())[-1], tallies, state or TrackerState()
        self.regression = self.baseline.task == "regression"

    def serve(self, served: pl.DataFrame) -> None:
        self.state.window = served["window"][0]
        tally = self.tallies.get(self.state.window) or Tally()
        tally.records += served.height
        self.tallies[self.state.window] = tally

    def answer(self, served: pl.DataFrame, old: pl.DataFrame, new: pl.DataFrame) -> list[Alarm]:
        first = new.drop_nulls("label").unique("sequence").join(old, on="sequence", how="anti").join(served, "sequence")
        label, prediction = pl.col("label"), pl.col("prediction")
        loss = (label.cast(float, strict=False) - prediction).abs() if self.regression else label != prediction
        for window, labels, lost in first.group_by("window").agg(pl.len(), loss.sum()).iter_rows():
            tally = self.tallies[window]
            self.tallies[window] = Tally(tally.records, tally.labels + labels, tally.loss + lost)
        self.state.counts.labelled += first.height
        return []

    def advance(self, record: int, clock: float) -> list[Alarm]:
        return []

    def window(self, number: int) -> WindowEstimate:
        tally, metrics = self.tallies.get(number) or Tally(), {}
        if tally.labels:
            mean = tally.loss / tally.labels
            name, value, margin = ("mae", mean, 2 * mean) if self.regression else ("accuracy", 1 - mean, 1)
            metrics[name] = Estimate(value, value - margin / tally.labels**0.5, value + margin / tally.labels**0.5)
        basis = "own_labels" if tally.labels else "no_labels"
        return WindowEstimate(metrics=metrics, without_labels={}, labels=tally.labels, provisional=False, basis=basis)

    def report(self) -> AccuracyReport:
        latest = self.window(self.state.window)
        return AccuracyReport(
            health={"accuracy_decay": "short_of_data", "concept_drift": "short_of_data"},
            headline="mae" if self.regression else "accuracy",
            metrics=latest.metrics,
            without_labels={},
            records=(self.tallies.get(self.state.window) or Tally()).records,
            baseline=self.baseline.metrics,
            limits={},
            basis=latest.basis,
            provisional=False,
            counts=self.state.counts,
            last_label_time=None,
            recent=Evaluation(),
            diagnosis=None,
            second_opinions=[],
            notes=[],
        )
