"""The gate: for each record, whether it is fit for the model and why not."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import msgspec
import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from filters.arrays import Floats, Mask
from filters.assumptions import Assumptions
from filters.baseline_file import read_baseline
from filters.custom.checks import open_custom
from filters.errors import InputError
from filters.frames import as_pandas, as_polars
from filters.model import GateModel
from filters.opening import LearnedFilter, open_media
from filters.policy import conclude
from filters.records import Records
from filters.rules.checks import Rules
from filters.settings import Columns, parse, read_yaml
from filters.table.filter import TableFilter
from filters.verdicts import Reason, Verdicts

Frame = TypeVar("Frame")


class Verdict(msgspec.Struct, frozen=True):
    """True if the record is fit."""

    fit: bool
    reasons: list[Reason]
    warnings: list[Reason]
    novelty: float

    def __bool__(self) -> bool:
        return self.fit


class _ModelSettings(BaseModel):
    """The keys that the gate reads. The others are the monitor's."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    columns: Columns = Field(default_factory=Columns)
    baselines: dict[str, str] = Field(min_length=1)
    assumptions: Assumptions


class _Settings(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    models: dict[str, _ModelSettings] = Field(min_length=1)


class _Baseline(msgspec.Struct):
    gate: GateModel


class Gate:
    """Safe to share among threads.

    gate = Gate.load("driftgate.yaml")
    verdict = gate.check({"age": 17, "relationship": "Husband"})
    """

    def __init__(self, assumptions: Assumptions, model: GateModel, columns: Columns, folder: Path) -> None:
        self.assumptions, self._known, self._rules = assumptions, model.known, Rules(assumptions)
        media = open_media(model.media, assumptions, columns, folder)
        for name in sorted({*assumptions.of_type("text", "image")} - {*media}):
            logging.getLogger(__name__).warning(
                "%s is not checked as a text or image until `driftgate baseline add` has learned it as one.", name
            )
        tables: list[LearnedFilter] = [TableFilter(model.table, assumptions)] if model.table else []
        self._learned = [*tables, *media.values()]
        self._custom = open_custom(assumptions, columns, folder, model.media, media)

    @classmethod
    def load(
        cls, path: str | PathLike[str] = "driftgate.yaml", model: str | None = None, version: str | None = None
    ) -> Self:
        """`model` may be left out where there is only one. `version` defaults to the newest."""
        file = Path(path).absolute()
        models = parse(_Settings, read_yaml(file), path).models
        if model is None and len(models) == 1:
            (model,) = models
        if model is None or model not in models:
            raise InputError(f"model is {model!r}, but must be one of those in {path}: {', '.join(models)}")
        settings = models[model]
        version = list(settings.baselines)[-1] if version is None else version
        if version not in settings.baselines:
            raise InputError(f"version is {version!r}, but there are baselines for: {', '.join(settings.baselines)}")
        learned = read_baseline(file.parent / settings.baselines[version], _Baseline).gate
        return cls(settings.assumptions, learned, settings.columns, file.parent)

    def judge(self, records: Records) -> Verdicts:
        learned = [each.judge(records) for each in self._learned]
        custom = [finding for check in self._custom for finding in check.findings(records)]
        return conclude(self.assumptions, len(records), self._rules.findings(records), learned, custom)

    def check(self, record: Mapping[str, Any]) -> Verdict:
        if not isinstance(record, Mapping):
            raise TypeError(f"check takes one record as a dict, not a {type(record).__name__}. See check_frame.")
        verdicts = self.judge(Records.from_rows([record]))
        reasons, warnings = verdicts.reasons.get(0, []), verdicts.warnings.get(0, [])
        return Verdict(not reasons, reasons, warnings, float(verdicts.novelty[0]))

    def check_frame(self, frame: Frame) -> Frame:
        """For a pandas or polars data frame, one of the same kind and index: fit, novelty, reasons and warnings."""
        if not (isinstance(frame, pl.DataFrame) or hasattr(frame, "itertuples")):
            raise TypeError(f"check_frame takes a pandas or polars DataFrame, not a {type(frame).__name__}")
        verdicts = self.judge(Records.from_frame(frame))
        return cast(Frame, as_polars(verdicts) if isinstance(frame, pl.DataFrame) else as_pandas(verdicts, frame))

    def embed(self, records: Records) -> Floats:
        """Points in which near means alike."""
        return np.hstack([each.embed(records) for each in self._learned] or [np.zeros((len(records), 1), np.float32)])

    def known(self, records: Records) -> Mask:
        """Which records the ground truth or the reference already has."""
        return self._known.holds(records)
