"""The labelling queue as a file: a sheet to fill in, or tasks for Label Studio."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from filters.values import as_word
from monitor.formats.label_shapes import EXPORTED_ID
from monitor.pipeline.images import image_of
from monitor.pipeline.model import Model
from monitor.sources.tables import write_table
from monitor.sources.tabular.writing import replacing
from monitor.store.kept import Request

ANSWER_COLUMNS = ("label", "labeller", "skipped")


def write_sheet(model: Model, requests: Sequence[Request], path: Path) -> None:
    questions = model.questions([request.content for request in requests])
    columns: dict[str, list[str | None]] = {"id": [request.id for request in requests]}
    for name in questions[0]:
        heading = f"input {name}" if name in ("id", *ANSWER_COLUMNS) else name
        columns[heading] = [as_word(question[name]) for question in questions]
    columns |= {name: [None] * len(requests) for name in ANSWER_COLUMNS}
    write_table(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), path)


def write_tasks(model: Model, requests: Sequence[Request], path: Path) -> None:
    images = model.settings.assumptions.of_type("image")
    tasks = [
        {
            "data": question
            | {name: _image_url(model, name, question[name]) for name in images}
            | {EXPORTED_ID: request.id}
        }
        for request, question in zip(requests, model.questions([request.content for request in requests]), strict=True)
    ]
    with replacing(path) as file:
        file.write(msgspec.json.encode(tasks))


def _image_url(model: Model, field: str, value: Any) -> str | None:
    """Label Studio shows an image from a URL only."""
    image = image_of(model, field, as_word(value))
    return image and f"data:{image[1]};base64,{b64encode(image[0]).decode()}"
