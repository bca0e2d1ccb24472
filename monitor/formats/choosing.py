"""The decoders that a model's settings call for."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from filters.assumptions import Assumptions
from filters.settings import Columns
from monitor.formats.avro import Avro
from monitor.formats.decoded import Decoder
from monitor.formats.documents import Documents, Shape, one_row
from monitor.formats.kserve import KServe
from monitor.formats.label_shapes import LabelShapes
from monitor.formats.labels import label_columns
from monitor.formats.layout import Layout, steps
from monitor.formats.many_rows import ManyRows
from monitor.formats.probabilities import Probabilities, WithOutputs
from monitor.formats.row_types import has_type
from monitor.formats.settings import MessageSettings
from monitor.formats.typed_json import TypedJson

KSERVE_PROBABILITIES = "probabilities"


class Decoders(NamedTuple):
    records: Decoder
    stored: Decoder  # for the content of one row, as the store keeps it
    labels: Decoder


def decoders(
    settings: MessageSettings, columns: Sequence[str], assumptions: Assumptions, roles: Columns, folder: Path
) -> Decoders:
    """`columns` are all that the model reads."""
    avro = Avro(settings.registry, folder) if settings.registry else None
    is_kserve = settings.format == "kserve"
    source = settings.probabilities or (KSERVE_PROBABILITIES if is_kserve else None)
    probabilities = Probabilities(source, settings.classes, roles) if source else None
    layout = Layout([*columns, *(probabilities.columns if probabilities else ())], settings.paths)
    usual_values = {name: rules.values for name, rules in assumptions.fields.items() if rules.values}
    numeric = [name for name, rules in assumptions.fields.items() if not (rules.reads_words or rules.missing)]
    numeric += [name for name in (roles.confidence, roles.score) if name in layout.paths and not probabilities]
    is_typed = has_type(layout) and not settings.come_in_halves  # pairing wants every value as it was sent
    stored: Decoder = TypedJson(layout, numeric, usual_values) if is_typed else Documents(layout)

    inputs = settings.inputs or list(assumptions.fields)
    shape: Shape = one_row
    if is_kserve:
        shape = KServe(inputs, roles, source or "", {*layout.paths, *(path[0] for path in layout.paths.values())})
    elif settings.rows:
        shape = ManyRows(
            steps(settings.rows), layout, inputs, roles, [name for name in (roles.prediction, source) if name]
        )
    records = stored if shape is one_row and not avro else Documents(layout, shape, avro)
    if probabilities:
        records, stored = WithOutputs(records, probabilities), WithOutputs(stored, probabilities)
    return Decoders(records, stored, _label_decoder(settings, roles, avro))


def _label_decoder(settings: MessageSettings, roles: Columns, avro: Avro | None) -> Decoder:
    layout = Layout(label_columns(roles), {str(name): path for name, path in settings.label_paths.items()})
    shapes = LabelShapes(
        label_paths=tuple(layout.paths[name] for name in ("label", roles.label) if name),
        id_paths=tuple(layout.paths[name] for name in ("id", roles.id) if name),
        labeller_path=layout.paths["labeller"],
        has_labellers="labeller" in settings.label_paths,
    )
    return Documents(layout, shapes, avro)
