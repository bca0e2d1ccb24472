"""The CloudEvents of KServe's logger: a request and its response, in version 1 or 2 of the inference protocol."""

from base64 import b64decode
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from filters.settings import Columns
from filters.wording import counted
from monitor.formats.decoded import Headers
from monitor.formats.documents import Row, named, refuse_too_many
from monitor.formats.json_text import UnreadableError, as_object, read_json
from monitor.formats.many_rows import refuse_large_copies, row_id

ATTRIBUTE_PREFIXES = ("ce-", "ce_")  # over HTTP, and in Kafka


@dataclass(frozen=True)
class KServe:
    inputs: Sequence[str]
    roles: Columns
    probabilities: str  # the column for a list of chances
    claimed: Collection[str]  # names that the settings give a meaning to

    def __call__(self, document: Any, headers: Headers) -> list[Row]:
        attributes, body = _unwrapped(as_object(document), headers)
        if isinstance(body.get("instances"), list):
            rows = [named(_without_base64_marks(instance), self.inputs) for instance in _counted(body["instances"])]
        elif isinstance(body.get("predictions"), list):
            rows = [
                self._output(value if isinstance(value, dict) else {"predictions": _alone(value)})
                for value in _counted(body["predictions"])
            ]
        elif isinstance(body.get("inputs"), list):
            rows = list(map(self._input, _tensor_rows(body["inputs"])))
        elif isinstance(body.get("outputs"), list):
            rows = list(map(self._output, _tensor_rows(body["outputs"])))
        elif attributes:
            raise UnreadableError("the event has none of instances, predictions, inputs and outputs")
        else:
            return [body]

        event_id = attributes.get("id", body.get("id"))
        shared = {self.roles.time: attributes.get("time"), self.roles.version: body.get("model_version")}
        given = {name: value for name, value in shared.items() if name and value is not None}
        refuse_large_copies([event_id, given], len(rows))
        return [
            given | row | {self.roles.id or "": row_id(event_id, place, len(rows))} if isinstance(row, dict) else row
            for place, row in enumerate(rows)
        ]

    def _input(self, tensors: dict[str, Any]) -> Row:
        """Tensors that are no column of the model hold its inputs, in order."""
        if any(name in self.claimed for name in tensors):
            return tensors
        return named(
            [value for part in tensors.values() for value in (part if isinstance(part, list) else [part])], self.inputs
        )

    def _output(self, outputs: dict[str, Any]) -> Row:
        """Unless the settings name them, the first value is the prediction and the first list the chances."""
        unnamed = [value for name, value in reversed(outputs.items()) if name not in self.claimed]
        return {
            self.probabilities if isinstance(value, list) else self.roles.prediction or "": value for value in unnamed
        } | outputs


def _unwrapped(document: dict[str, Any], headers: Headers) -> tuple[dict[str, Any], dict[str, Any]]:
    """An event's attributes and its data, from either of CloudEvents' two content modes."""
    if "specversion" not in document:
        in_headers = ((name.lower(), value) for name, value in headers if value is not None)
        return {
            name[3:]: value.decode(errors="replace")
            for name, value in in_headers
            if name.startswith(ATTRIBUTE_PREFIXES)
        }, document
    if "data_base64" not in document:
        return document, as_object(document.get("data"))
    try:
        data = b64decode(document["data_base64"])
    except (TypeError, ValueError):
        raise UnreadableError("the event's data_base64 is not base64") from None
    return document, as_object(read_json(data))


def _counted(rows: list[Any]) -> list[Any]:
    refuse_too_many(len(rows))
    if not rows:
        raise UnreadableError("the event has no rows")
    return rows


def _alone(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _without_base64_marks(value: Any) -> Any:
    """Version 1 sends bytes as {"b64": ...}."""
    if not isinstance(value, dict):
        return value
    return (
        value["b64"] if value.keys() == {"b64"} else {name: _without_base64_marks(part) for name, part in value.items()}
    )


def _tensor_rows(tensors: list[Any]) -> list[dict[str, Any]]:
    """The first dimension counts the rows. Data may be flat or nested."""
    columns = {}
    for tensor in _counted(tensors):
        match tensor:
            case {"name": str(name), "shape": [int(count), *_], "data": list(data)} if count > 0:
                refuse_too_many(count)
                while data and isinstance(data[0], list):
                    data = [value for part in data for value in (part if isinstance(part, list) else [part])]
                width, surplus = divmod(len(data), count)
                if surplus or not width:
                    raise UnreadableError(
                        f"a tensor has {counted(len(data), 'value')}, which cannot make {counted(count, 'row')}"
                    )
                columns[name] = (
                    data if width == 1 else [data[start : start + width] for start in range(0, len(data), width)]
                )
            case _:
                raise UnreadableError("a tensor lacks its name, shape or data")
    if len(set(map(len, columns.values()))) > 1:
        raise UnreadableError("the tensors have different numbers of rows")
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
