"""How to read a table file. This module is light, so that the command line can import it at start-up."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True)
class ReadOptions:
    """What is left as None is worked out from the file, and a file that does not settle it is refused."""

    encoding: str = "utf-8"
    separator: str | None = None
    header_line: int | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    names: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    time: str | None = None

    def expecting(
        self, names: Iterable[str | None] = (), *, text: Iterable[str | None] = (), time: str | None = None
    ) -> Self:
        """Add what the caller knows of the columns.

        A CSV header's names match these in any letter case, and with spaces or dashes for underscores.
        The cells of `text` columns are never respelt, and `time` holds instants.
        """
        kept = (*self.text, *filter(None, text))
        known = (*self.names, *filter(None, (*names, time)), *kept)
        return replace(self, names=known, text=kept, time=time or self.time)


DEFAULT_OPTIONS = ReadOptions()
