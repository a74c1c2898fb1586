"""The two ways in which an integral can fail."""

from bothways.errors import InputError


class QuadratureError(InputError):
    """The integral could not be found accurately, so no table is given."""


class DivergenceError(Exception):
    """The integral is infinite, because of what the density does as an axis nears `end`."""

    def __init__(self, axis: int, end: float) -> None:
        super().__init__(axis, end)
        self.axis, self.end = axis, end
