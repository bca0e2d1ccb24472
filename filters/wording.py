"""Numbers in messages."""


def counted(count: float, singular: str, plural: str | None = None) -> str:
    """Give the plural where an ending is not enough, as with a verb: "label is", "labels are"."""
    number = f"{count:,.0f}"
    return f"{number} {singular if number == '1' else plural or singular + ('es' if singular.endswith('s') else 's')}"
