"""Records whose right answer a supervisor supplies, to be mixed into the labelling queue."""

from typing import NamedTuple

import msgspec
import numpy as np

from filters.errors import InputError
from filters.records import Records
from filters.rules.readability import require_numbers
from monitor.pipeline.model import fingerprints
from monitor.store import tasks
from monitor.truth.labelling.bench import Bench

MOST_AT_ONCE = 10_000


class Added(NamedTuple):
    total: int  # the known answers that there now are
    blank: int  # rows with no label
    new_classes: list[str]


def add_known(bench: Bench, records: Records, column: str, source: object) -> Added:
    """Only the inputs are kept, redacted as the traffic's are."""
    if len(records) > MOST_AT_ONCE:
        raise InputError(f"Give up to {MOST_AT_ONCE:,} records with known answers, not {len(records):,}.")
    if missing := [name for name in (*bench.inputs, column) if name not in records.columns]:
        raise InputError(f"Records with known answers need every input and a label. These lack {', '.join(missing)}.")
    require_numbers(records, bench.input_rules, source)
    inputs = Records({name: records.column(name) for name in bench.inputs}, len(records))
    decoded = bench.model.reread([msgspec.json.encode(inputs.row(row), enc_hook=str) for row in range(len(inputs))])
    # Negative, since the other known answers go by their requests' keys.
    keys = fingerprints(inputs, bench.model.settings.assumptions).view(np.int64) | np.iinfo(np.int64).min
    with bench.writing() as scope:
        answers = bench.answers(scope)
        labels = {row: word for row, word in enumerate(records.texts(column)) if word and not answers.is_blank(word)}
        if not labels:
            raise InputError(f"No row of {source} has a label in '{column}'.")
        for row, label in labels.items():
            tasks.put_known(scope, int(keys[row]), bench.model.redactor.content(decoded, row), answers.spelt(label))
        return Added(tasks.count_known(scope), len(records) - len(labels), answers.new_classes)
