"""The names of quantities: `mu`, `alpha[0]`, `w[0, 1]`, or by coordinate, `b[age]`."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np


def flat_names(name: str, shape: Sequence[int]) -> list[str]:
    """`mu`; `alpha[0]`, `alpha[1]`; `w[0, 0]`, `w[0, 1]`, … in row-major order."""
    return _elements(name, [range(size) for size in shape])


def labels_of(name: str, coordinates: Sequence[Sequence[Any]]) -> Mapping[str, str]:
    """Each element's name by coordinate, under its name by position.

    Labels that repeat, or could be read as another position, as 1, 2, 3 can, are not used.
    """
    positions = flat_names(name, [len(axis) for axis in coordinates])
    labels = _elements(name, coordinates)
    renamed = {own: label for own, label in zip(positions, labels, strict=True) if own != label}
    unclear = len(set(labels)) < len(labels) or not set(positions).isdisjoint(renamed.values())
    return {} if unclear else renamed


def variable_of(name: str) -> str:
    """`alpha`, for `alpha[0]`."""
    return name.partition("[")[0]


def shape_of(elements: Sequence[str]) -> tuple[int, ...]:
    """The shape of the variable whose elements these are; flat if they are only some of them."""
    last = elements[-1].removesuffix("]").partition("[")[2].split(",")
    shape = tuple(int(i) + 1 for i in last if i.strip().isdigit())
    return shape if np.prod(shape) == len(elements) else (len(elements),)


def _elements(name: str, axes: Sequence[Sequence[Any]]) -> list[str]:
    if not axes:
        return [name]
    return [f"{name}[{index}]" for index in map(", ".join, product(*(map(str, a) for a in axes)))]
