"""Picking records for labelling, each with a known chance."""

import numpy as np
import polars as pl
from msgspec import Struct

from filters.arrays import Floats, Mask
from monitor.accuracy.baseline import AccuracyBaseline
from monitor.accuracy.settings import AccuracySettings


class SamplerState(Struct):
    records: int = 0


class Sampler:
    def __init__(
        self,
        baseline: AccuracyBaseline,
        settings: AccuracySettings,
        state: SamplerState | None,
        *,
        seed: int,
        share: float = 1.0,
    ) -> None:
        self.rate, self.start = settings.label_rate or 0.0, np.random.default_rng(seed).random()
        self.state = state or SamplerState()

    def pick(self, described: pl.DataFrame, fit: Mask, clock: Floats) -> tuple[Floats, Mask]:
        spent = self.start + self.rate * (self.state.records + np.arange(len(fit) + 1))
        self.state.records += len(fit)
        return np.full(len(fit), self.rate), np.diff(np.floor(spent)) > 0
