"""Labels inside other systems' envelopes: Debezium's change events and Label Studio's exports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from monitor.formats.decoded import Headers
from monitor.formats.documents import Row
from monitor.formats.json_text import as_object
from monitor.formats.layout import Path, at

EXPORTED_ID = "driftgate_id"  # Label Studio gives tasks ids of its own


@dataclass(frozen=True)
class LabelShapes:
    label_paths: tuple[Path, ...]  # where a label's value may be

    def __call__(self, document: Any, _: Headers) -> list[Row]:
        message = as_object(document)
        match message.get("payload") if "payload" in message and "id" not in message else message:
            case {"op": str(operation), **change} if "after" in change or "before" in change:
                return self._changed(operation, change.get("before"), change.get("after"))
            case {"data": dict(data), "annotations": list(annotations)}:
                return list(_annotated(data, annotations))
            case dict(label):
                return [label]
        return [message]

    def _changed(self, operation: str, before: Any, after: Any) -> list[Row]:
        """A deleted or emptied label is taken back. A row that never had one is not labelled yet."""
        if operation == "d" and isinstance(before, dict):
            return [before | {"skipped": True}]
        if not isinstance(after, dict):
            return []
        return [after] if self._has_label(after) else [after | {"skipped": True}] if self._has_label(before) else []

    def _has_label(self, row: Any) -> bool:
        return any(at(row, path) is not None for path in self.label_paths)


def _annotated(data: dict[str, Any], annotations: list[Any]) -> Iterator[Row]:
    for annotation in annotations:
        if isinstance(annotation, dict):
            person, results = annotation.get("completed_by"), annotation.get("result")
            answers = (
                {str(at(result, ("from_name",))): _answer(at(result, ("value",))) for result in results}
                if isinstance(results, list)
                else {}
            )
            answers = {name: answer for name, answer in answers.items() if answer is not None}
            yield {
                "id": data.get(EXPORTED_ID, data.get("id")),
                "labeller": person.get("email", person.get("id")) if isinstance(person, dict) else person,
                "label": answers.get("label", next(iter(answers.values())) if len(answers) == 1 else answers),
                "skipped": bool(annotation.get("was_cancelled")) or not answers,
            }


def _answer(value: Any) -> Any:
    """What the tags Choices, Number, Rating, TextArea and Taxonomy give."""
    match value:
        case (
            {"choices": [answer]}
            | {"number": answer}
            | {"rating": answer}
            | {"text": [answer]}
            | {"taxonomy": [[*_, answer]]}
        ):
            return answer
        case {"choices": answers} | {"text": answers}:
            return answers
    return None
