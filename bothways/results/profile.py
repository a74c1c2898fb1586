"""A profile curve."""

from dataclasses import dataclass

from bothways.results.estimate import Kind
from bothways.results.levels import Array


@dataclass(frozen=True, eq=False)
class Profile:
    """Δ(−2 ln L) at each of `values` of one parameter, with all the others refitted."""

    name: str
    kind: Kind
    values: Array
    deviance: Array
