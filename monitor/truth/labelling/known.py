"""Records whose right answer a supervisor supplies, to be mixed into the labelling queue."""

import msgspec
import numpy as np

from filters.errors import InputError
from filters.records import Records
from monitor.pipeline.model import fingerprints
from monitor.store import tasks
from monitor.truth.labelling.bench import Bench

MOST_AT_ONCE = 10_000


def add_known(bench: Bench, records: Records, column: str) -> int:
    """Only the inputs are kept, redacted as the traffic's are. Returns how many known answers there now are."""
    if len(records) > MOST_AT_ONCE:
        raise InputError(f"Give up to {MOST_AT_ONCE:,} records with known answers, not {len(records):,}.")
    if missing := [name for name in (*bench.inputs, column) if name not in records.columns]:
        raise InputError(f"Records with known answers need every input and a label. These lack {', '.join(missing)}.")
    inputs = Records({name: records.column(name) for name in bench.inputs}, len(records))
    decoded = bench.model.reread([msgspec.json.encode(inputs.row(row), enc_hook=str) for row in range(len(inputs))])
    # Negative, since the other known answers go by their requests' keys.
    keys = fingerprints(inputs, bench.model.settings.assumptions).view(np.int64) | np.iinfo(np.int64).min
    with bench.writing() as scope:
        answers = bench.answers(scope)
        for row, (key, label) in enumerate(zip(keys.tolist(), records.texts(column), strict=True)):
            if label:
                tasks.put_known(scope, key, bench.model.redactor.content(decoded, row), answers.spelt(label))
        return tasks.count_known(scope)
