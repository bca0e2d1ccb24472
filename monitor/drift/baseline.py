"""What drift detection keeps of the reference, and how a record becomes the codes that it counts."""

import numpy as np
from msgspec import Struct

from filters.arrays import Floats
from filters.records import Records
from filters.verdicts import Verdicts
from monitor.drift.bins import Codes, NumberBins, WordBins


class DriftBaseline(Struct):
    bins: dict[str, NumberBins | WordBins]
    counts: list[Floats]

    def encode(self, records: Records, verdicts: Verdicts) -> Codes:
        columns = [
            bins.encode(records.numbers(name)) if isinstance(bins, NumberBins) else bins.encode(records.words(name))
            for name, bins in self.bins.items()
        ]
        return np.stack([*columns, (~verdicts.fit).astype(np.uint8)], axis=1)
