"""How a model's messages are laid out."""

from filters.settings import Section


class MessageSettings(Section):
    """The default is one flat JSON object a message."""
