"""What the gate learned from the reference. It is stored in the baseline."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from filters.table.filter import TableModel


class GateModel(msgspec.Struct):
    table: TableModel | None
    fingerprints: NDArray[np.uint64]
