"""A baseline: all that `init` learns about one version of a model, in one file."""

from pathlib import Path
from typing import Any

import msgspec

from filters.baseline_file import FORMAT, read_baseline
from filters.model import GateModel
from monitor.accuracy.baseline import AccuracyBaseline
from monitor.drift.baseline import DriftBaseline

FOLDER = "baselines"


class Baseline(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    columns: list[str]  # all of the reference's, ignored ones included
    inputs: list[str]  # those whose values were learned from
    proposed: dict[str, dict[str, Any]]  # the rules as they were learned, by which the user's edits are known
    records: int
    novel_above: float  # records stranger than this are candidates for the harvest
    gate: GateModel
    drift: DriftBaseline
    accuracy: AccuracyBaseline


def load(file: Path) -> Baseline:
    return read_baseline(file, Baseline)
