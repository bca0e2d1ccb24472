"""What of a record may be written down."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import msgspec

from filters.assumptions import Assumptions
from filters.privacy import has_enough_digits, mask_cards
from filters.settings import Columns
from monitor.formats.decoded import Decoded
from monitor.formats.json_text import LARGEST_MESSAGE, read_json, write_json
from monitor.formats.layout import steps

KEPT_OF_OVERSIZED = 2**16


class Redactor:
    def __init__(
        self, assumptions: Assumptions, columns: Columns, paths: Mapping[str, str], oracle: str | None
    ) -> None:
        self._is_sensitive = bool(assumptions.sensitive)
        self._hidden = {*assumptions.sensitive, *filter(None, [oracle])}
        # In a table, a nested field is also inside the column that holds its object.
        self._hidden |= (
            {top for name in self._hidden for top in steps(paths.get(name, name))[:1]}
            - {*assumptions.fields}
            - {column for _, column in columns}
        )
        self._masks_cards = assumptions.mask_cards
        self._unmasked = {columns.id, *assumptions.of_type("image")}  # where digits only look like a card's

    def content(self, decoded: Decoded, row: int) -> bytes:
        """The original bytes, unless something in them must be hidden."""
        if row in decoded.faults:
            return self._unreadable(decoded.content(row))
        if self._hidden:
            return write_json(self.values(decoded.records.row(row)))
        content = decoded.content(row)
        if not (self._masks_cards and _may_hold_card(content)):
            return content
        try:
            document = read_json(content)
        except ValueError:  # the fault is in a field that the model does not read
            return self._unreadable(content)
        masked = self._masked(document)
        return content if masked == document else write_json(masked)

    def values(self, record: dict[str, Any]) -> dict[str, Any]:
        shown = {name: value for name, value in record.items() if name not in self._hidden}
        return self._masked(shown) if self._masks_cards else shown

    def fault(self, message: str) -> str:
        """A fault's message, which may quote the record after its first colon."""
        return (
            message.partition(":")[0] + ": unreadable" if self._is_sensitive and ":" in message else mask_cards(message)
        )

    def _unreadable(self, message: bytes) -> bytes:
        if self._is_sensitive:  # nobody knows where its sensitive fields are
            return msgspec.json.encode({"sha256": sha256(message).hexdigest(), "bytes": len(message)})
        if len(message) > LARGEST_MESSAGE:
            message = message[:KEPT_OF_OVERSIZED]
        return mask_cards(message.decode("latin-1")).encode("latin-1") if self._masks_cards else message

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: part if name in self._unmasked else self._masked(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(self._masked, value))
        return mask_cards(value) if isinstance(value, str) else value


def _may_hold_card(document: bytes) -> bool:
    """Only text is masked, and long fractions are common. Where nothing is escaped, text is every other piece."""
    return b"\\" in document or (
        has_enough_digits(document) and has_enough_digits(b'"'.join(document.split(b'"')[1::2]))
    )
