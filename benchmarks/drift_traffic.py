"""Seeded traffic with a known answer, for the drift benchmarks and tests."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from filters.arrays import Floats, Integers
from filters.records import Records
from filters.verdicts import Finding, Verdicts
from monitor.alarms import Alarm
from monitor.drift.baseline import DriftBaseline
from monitor.drift.learning import learn_drift
from monitor.drift.settings import DriftSettings
from monitor.drift.watch import DriftWatch, WatchState

DAY = 86_400
MONDAY = 1_767_571_200  # 5 January 2026
KINDS = ("height", "income", "visits", "channel", "refund", "product")
CATEGORICAL = ("channel", "product")
CORRELATION = 0.3  # between any two fields' hidden scores
UNFIT_SHARE = 0.004
CHANNELS = pl.Series(["web", "app", "phone", "shop", "partner"])
CHANNEL_CUTS = [0, 0.7, 1.2, 1.6]
PRODUCTS = pl.Series([f"p{number}" for number in range(2_000)])


@dataclass
class Traffic:
    """Correlated fields of six kinds: bell-shaped, skewed with gaps, whole, few values, mostly zero, many values."""

    fields: int = 6
    per_day: float = 10_000
    rhythm: float = 0.0  # the daily swing of what the fields share, in standard deviations; weekends add 0.6 of it
    run_length: float = 1.0  # the mean number of times that a record comes in a row
    wander: float = 0.0  # the standard deviation of each day's own lean
    seed: int = 0
    clock: float = MONDAY
    random: np.random.Generator = field(init=False)

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.seed)

    @property
    def names(self) -> list[str]:
        rounds = ((KINDS[place % len(KINDS)], place // len(KINDS)) for place in range(self.fields))
        return [f"{kind}_{round_}" if round_ else kind for kind, round_ in rounds]

    def draw(self, count: int, lean: dict[str, float] | None = None) -> pl.DataFrame:
        """The next records. A lean along a field takes the others with it, as far as they are correlated."""
        times = self.clock + np.cumsum(self.random.exponential(DAY / self.per_day, count))
        self.clock = float(times[-1])
        shared = self.random.standard_normal(count) + self._tide(times)
        own = self.random.standard_normal((self.fields, count))
        scores = np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own
        for name, size in (lean or {}).items():
            scores += size * np.where(np.array(self.names) == name, 1, CORRELATION)[:, None]
        frame = pl.DataFrame({name: self._values(name, row) for name, row in zip(self.names, scores, strict=True)})
        frame = frame.with_columns(unfit=self.random.random(count) < UNFIT_SHARE)
        if self.run_length > 1:
            frame = frame[np.cumsum(self.random.random(count) < 1 / self.run_length).clip(max=count - 1)]
        return frame.with_columns(time=times)

    def learn(self, reference: pl.DataFrame) -> DriftBaseline:
        categorical = [name for name in self.names if name.startswith(CATEGORICAL)]
        numeric = [name for name in self.names if name not in categorical]
        records, times = Records.from_frame(reference), reference["time"].to_numpy()
        return learn_drift(records, numeric, categorical, verdicts_of(reference), times)[0]

    def _tide(self, times: Floats) -> Floats:
        days = (times - MONDAY) / DAY
        whole: Integers = days.astype(int)
        leans = [np.random.default_rng([self.seed, day]).standard_normal() for day in range(whole[0], whole[-1] + 1)]
        swing = np.sin(2 * np.pi * days) + 0.6 * (whole % 7 >= 5)
        return (self.rhythm * swing + self.wander * np.take(leans, whole - whole[0])) / np.sqrt(CORRELATION)

    def _values(self, name: str, scores: Floats) -> Floats | pl.Series:
        match name.partition("_")[0]:
            case "height":
                return 170 + 10 * scores
            case "income":
                return np.where(self.random.random(len(scores)) < 0.02, np.nan, 30_000 * np.exp(scores))
            case "visits":
                return np.floor(4 * np.exp(scores / 2))
            case "refund":
                return np.maximum(scores - 1.28, 0) ** 2 * 500
            case "channel":
                return CHANNELS.gather(np.searchsorted(CHANNEL_CUTS, scores))
            case _:
                return PRODUCTS.gather(np.exp(2 + 1.5 * scores).astype(int).clip(max=len(PRODUCTS) - 1))


def verdicts_of(frame: pl.DataFrame) -> Verdicts:
    """Rows marked `unfit` are refused for the first field."""
    rows = np.flatnonzero(frame["unfit"].to_numpy()) if "unfit" in frame.columns else np.empty(0, int)
    return Verdicts(frame.height, [Finding("range", frame.columns[0], rows, str)], np.zeros(frame.height))


class Watcher:
    """Feeds frames to a drift watch, and counts the records."""

    def __init__(
        self,
        baseline: DriftBaseline,
        settings: DriftSettings | None = None,
        segments: tuple[str, ...] = (),
        false_alarms_per_year: float = 1,
        state: WatchState | None = None,
        read: int = 0,
    ) -> None:
        self.baseline, self.read = baseline, read
        self.watch = DriftWatch(
            baseline,
            settings or DriftSettings(),
            version="default",
            segments=list(segments),
            false_alarms_per_year=false_alarms_per_year,
            state=state,
        )

    def feed(self, frame: pl.DataFrame, verdicts: Verdicts | None = None) -> list[Alarm]:
        codes = self.baseline.encode(Records.from_frame(frame), verdicts or verdicts_of(frame))
        positions = self.read + 1 + np.arange(frame.height)
        self.read += frame.height
        loss = frame["loss"].to_numpy() if "loss" in frame.columns else None
        return self.watch.update(codes, frame["time"].to_numpy(), positions, True, loss)
