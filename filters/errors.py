"""The one error that is the user's to mend."""


class InputError(ValueError):
    """The user's input or settings are wrong. The message names the cause and the remedy."""
