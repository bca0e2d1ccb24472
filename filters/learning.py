"""Learns a gate from the reference."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from filters.assumptions import Assumptions
from filters.gate import Gate
from filters.model import GateModel
from filters.records import Records, Words
from filters.rules.inference import Inferred, infer
from filters.rules.learning import learn_comparisons, learn_field
from filters.settings import Columns
from filters.table.learning import learn_table
from filters.verdicts import Verdicts


class Learned(NamedTuple):
    assumptions: Assumptions
    model: GateModel
    verdicts: Verdicts
    notes: list[str]


def learn_gate(
    reference: Records,
    inputs: list[str],
    columns: Columns,
    *,
    text: Sequence[str] = (),
    image: Sequence[str] = (),
    ground_truth: Records | None = None,
    classes: Words | None = None,
    assumptions: Assumptions | None = None,
    folder: Path,
) -> Learned:
    if assumptions is None:
        given = dict.fromkeys(text, Inferred("text")) | dict.fromkeys(image, Inferred("image"))
        fields = {name: learn_field(reference, name, given.get(name) or infer(reference, name)) for name in inputs}
        assumptions = Assumptions(fields=fields, comparisons=learn_comparisons(reference, fields))
    fingerprints = (ground_truth or reference).fingerprints(assumptions.numeric, assumptions.categorical)
    model = GateModel(learn_table(reference, assumptions), fingerprints)
    return Learned(assumptions, model, Gate(assumptions, model, columns, folder).judge(reference), [])
