"""Labels inside other systems' envelopes: Debezium's change events and Label Studio's exports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from monitor.formats.decoded import Headers
from monitor.formats.documents import Row, refuse_too_many
from monitor.formats.json_text import UnreadableError, as_object
from monitor.formats.layout import Path, at
from monitor.formats.many_rows import refuse_large_copies

EXPORTED_ID = "driftgate_id"  # Label Studio gives tasks ids of its own
TAKEN_BACK = {"skipped": True}
ROW_OPERATIONS = ("c", "r", "u", "d")  # Debezium's others, such as a truncation, are about no row


@dataclass(frozen=True)
class LabelShapes:
    label_paths: tuple[Path, ...]  # where a label's value may be
    id_paths: tuple[Path, ...]
    labeller_path: Path
    has_labellers: bool  # as the settings say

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
        """A label that is deleted, emptied or passed on is taken back. A row that never had one is not labelled yet."""
        side, row = ("before", before) if operation == "d" else ("after", after)
        if not isinstance(row, dict):
            if operation in ROW_OPERATIONS:
                raise UnreadableError(f"the change event has no object under `{side}`")
            return []
        if operation == "d":
            if self.has_labellers and not (at(row, self.labeller_path) or self._has_label(row)):
                raise UnreadableError("the deleted row does not say whose label it was. Log whole rows under `before`")
            return [row | TAKEN_BACK]
        is_given = self._has_label(row)
        if self._has_label(before) and (not is_given or self._owner(before) != self._owner(row)):
            return [before | TAKEN_BACK, *[row] * is_given]
        if is_given:
            return [row]
        if not any(path[0] in row for path in self.label_paths):
            raise UnreadableError("the changed row has no column for the label. Name it in messages.label_paths")
        return []

    def _owner(self, row: Any) -> list[Any]:
        return [at(row, path) for path in (*self.id_paths, self.labeller_path)]

    def _has_label(self, row: Any) -> bool:
        return isinstance(row, dict) and any(at(row, path) is not None for path in self.label_paths)


def _annotated(data: dict[str, Any], annotations: list[Any]) -> Iterator[Row]:
    record_id = data.get(EXPORTED_ID, data.get("id"))
    refuse_too_many(len(annotations))
    refuse_large_copies(record_id, len(annotations))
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
                "id": record_id,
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
