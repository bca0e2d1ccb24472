"""The gate: for each record, whether it is fit for the model and why not."""

from pathlib import Path

import numpy as np

from filters.arrays import Floats, Mask
from filters.assumptions import Assumptions
from filters.model import GateModel
from filters.records import Records
from filters.rules.checks import Rules
from filters.settings import Columns
from filters.table.filter import TableFilter
from filters.verdicts import Verdicts


class Gate:
    def __init__(self, assumptions: Assumptions, model: GateModel, columns: Columns, folder: Path) -> None:
        self.assumptions, self._model, self._rules = assumptions, model, Rules(assumptions)
        self._table = model.table and TableFilter(model.table, assumptions)

    def judge(self, records: Records) -> Verdicts:
        learned = self._table.judge(records) if self._table else Verdicts(len(records), [], np.zeros(len(records)))
        return Verdicts(
            len(records), self._rules.findings(records) + learned.findings, learned.novelty, learned.signals
        )

    def embed(self, records: Records) -> Floats:
        return self._table.embed(records) if self._table else np.zeros((len(records), 1))

    def known(self, records: Records) -> Mask:
        return np.isin(
            records.fingerprints(self.assumptions.numeric, self.assumptions.categorical), self._model.fingerprints
        )
