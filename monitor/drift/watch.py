"""Raises `data_drift` and `unfit_rate` for one model version."""

import numpy as np
from msgspec import Struct

from filters.arrays import Floats, Integers
from monitor.alarms import Alarm, Health, Kind
from monitor.drift.baseline import DriftBaseline
from monitor.drift.bins import Codes
from monitor.drift.report import DriftReport, FieldDrift
from monitor.drift.settings import DriftSettings

BLOCK = 250
LIMIT = 6.5


class WatchState(Struct):
    pending: Codes
    last: Codes
    firing: list[Kind]


class DriftWatch:
    def __init__(
        self,
        baseline: DriftBaseline,
        settings: DriftSettings,
        *,
        version: str,
        segments: list[str],
        false_alarms_per_year: float,
        state: WatchState | None,
    ) -> None:
        self.baseline, self.version = baseline, version
        empty = np.empty((0, len(baseline.counts)), np.uint8)
        self.state = state or WatchState(empty, empty, [])

    def update(
        self, codes: Codes, clock: Floats, positions: Integers, timed: bool, expected_loss: Floats | None
    ) -> list[Alarm]:
        state, alarms = self.state, []
        rows, held = np.concatenate([state.pending, codes]), len(state.pending)
        for end in range(BLOCK, len(rows) + 1, BLOCK):
            state.last = rows[end - BLOCK : end]
            moved = [self._effect(column) * BLOCK**0.5 > LIMIT for column in range(rows.shape[1])]
            fields = [name for name, flag in zip(self.baseline.bins, moved, strict=False) if flag]
            record, time = int(positions[end - held - 1]), float(clock[end - held - 1])
            verdicts: dict[Kind, bool] = {"data_drift": bool(fields), "unfit_rate": moved[-1]}
            for kind, firing in verdicts.items():
                if firing != (kind in state.firing):
                    state.firing = sorted(set(state.firing) ^ {kind})
                    alarm = Alarm(
                        kind=kind,
                        state="firing" if firing else "resolved",
                        version=self.version,
                        record=record,
                        time=time,
                        began_record=record - BLOCK,
                        began_time=time,
                        fields=fields,
                        message=f"Moved: {', '.join(fields)}" if firing else "Back to normal.",
                    )
                    alarms.append(alarm)
        state.pending = rows[len(rows) // BLOCK * BLOCK :]
        return alarms

    def report(self) -> DriftReport:
        calm: Health = "ok" if len(self.state.last) else "short_of_data"
        kinds: list[Kind] = ["data_drift", "unfit_rate"]
        fields = []
        for column, (name, bins) in enumerate(self.baseline.bins.items() if len(self.state.last) else []):
            expected, observed = (shares[: len(bins.labels)] for shares in self._shares(column))
            psi = float((observed - expected) @ np.log((observed + 1e-4) / (expected + 1e-4)))
            effect, shown = self._effect(column), (expected.tolist(), observed.tolist())
            drifting = effect * BLOCK**0.5 > LIMIT
            fields.append(FieldDrift(name, effect, psi, min(1, (psi / 5.5) ** 0.5), drifting, "", bins.labels, *shown))
        health: dict[Kind, Health] = {kind: "firing" if kind in self.state.firing else calm for kind in kinds}
        return DriftReport(len(self.state.last), health, fields, [])

    def _shares(self, column: int) -> tuple[Floats, Floats]:
        counts = self.baseline.counts[column]
        return counts / counts.sum(), np.bincount(self.state.last[:, column], minlength=256) / BLOCK

    def _effect(self, column: int) -> float:
        expected, observed = self._shares(column)
        return float(np.abs(2 * np.arcsin(observed**0.5) - 2 * np.arcsin(expected**0.5)).max())
