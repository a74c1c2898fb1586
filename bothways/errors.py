"""The one exception for input that is refused, so that a bug is never taken for bad input."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the way out."""
