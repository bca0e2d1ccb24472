"""A baseline: all that `init` learns about one version of a model, in one file."""

from pathlib import Path
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from filters.archive import pack
from filters.baseline_file import FORMAT, read_baseline
from filters.model import GateModel
from monitor.accuracy.baseline import AccuracyBaseline
from monitor.drift.baseline import DriftBaseline
from monitor.sources.tabular.writing import replacing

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


def save(baseline: Baseline, folder: Path, model: str) -> str:
    """Returns the file's path below the folder. It is named by its content, so no baseline overwrites another."""
    data = pack(baseline)
    name = f"{FOLDER}/{model}-{xxh3_64_hexdigest(data)[:12]}.msgpack"
    with replacing(folder / name) as file:
        file.write(data)
    return name


def load(file: Path) -> Baseline:
    return read_baseline(file, Baseline)
