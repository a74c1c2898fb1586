"""The one exception for input that is refused, so that a bug is never taken for bad input."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the way out.

    It is a ValueError, and every refusal of input raises it.

    >>> try:
    ...     bw.analytic.binomial(13, 12)
    ... except bw.InputError as refusal:
    ...     print(refusal)
    """
