"""Numbers and lists in messages."""

from collections.abc import Sequence

MOST_LISTED = 8


def counted(count: float, singular: str, plural: str | None = None) -> str:
    """Give the plural where an ending is not enough, as with a verb: "label is", "labels are"."""
    number = f"{count:,.0f}"
    return f"{number} {singular if number == '1' else plural or singular + ('es' if singular.endswith('s') else 's')}"


def listed(names: Sequence[str], most: int = MOST_LISTED) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
