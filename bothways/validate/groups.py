"""Input of the problems whose data come in groups."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bothways.errors import InputError
from bothways.validate.arrays import Array, numbers, require, same_length, squarable, vector
from bothways.validate.counting import trials

# In one group. Beyond it the beta-binomial's logarithm is too large for quadrature to resolve.
MOST_TRIALS = 1e8
# Beyond this factor from 1, the PyMC side cannot follow tau to its limits.
WIDEST_SCALE = 1e30


def pairs_input(y: Any) -> Array:
    table = numbers("y", y)
    if table.ndim != 2 or table.shape[1] != 2 or not len(table):
        raise InputError(
            f"y must have a row of two readings for each pair, but it has shape {table.shape}"
        )
    return squarable("y", table)


def variance_components_input(y: Any, group: Any) -> tuple[Array, NDArray[np.intp], list[str]]:
    """The readings, each one's place among the groups, and the groups' labels."""
    values = vector("y", y)
    if (size := np.abs(values).max()) and not 1 / WIDEST_SCALE <= size <= WIDEST_SCALE:
        raise InputError(f"y reaches {size:.3g}, which is too far from 1: change its unit")
    index, labels = _groups(group)
    same_length(y=values, group=index.astype(float))
    if len(labels) < 2:
        raise InputError("group has only one label, which shows no spread of groups: use gaussian")
    if len(labels) == len(values):
        raise InputError(
            "group gives every reading a label of its own, so the spread of the groups cannot be "
            "told from the noise: some group needs a second reading"
        )
    return values, index, labels


def pooled_proportions_input(k: Any, n: Any) -> tuple[Array, Array]:
    successes, tries = trials(k, n)
    if len(successes) < 2:
        raise InputError("k has only one group, which shows no spread of rates: use binomial")
    if tries.max() == 1:
        raise InputError(
            "n is 1 in every group, and single trials show no spread of rates: use binomial, or "
            "add up each group's trials"
        )
    if not successes.any() or (successes == tries).all():
        raise InputError(
            f"k is {'n' if successes.any() else 0} in every group, which shows no spread of rates: "
            "use binomial"
        )
    require("n", tries, tries <= MOST_TRIALS, f"must be at most {MOST_TRIALS:g}")
    return successes, tries


def _groups(group: Any) -> tuple[NDArray[np.intp], list[str]]:
    """Labels are sorted or, if they are of kinds that have no order, kept as they first appear."""
    column = np.asarray(group, dtype=object)
    if column.ndim != 1 and column.shape[1:] != (1,):
        raise InputError(
            f"group must be one label for each reading, but it has shape {column.shape}"
        )
    given = column.ravel().tolist()
    try:
        distinct = list(dict.fromkeys(given))
    except TypeError as error:
        raise InputError(f"group must hold labels, such as names or numbers: {error}") from None
    # NaN is unequal to itself, and pandas' NA is not even sure of that.
    if np.ma.is_masked(group) or any(own is None or str(own == own) != "True" for own in distinct):
        raise InputError("group has missing labels; leave those rows out")
    with suppress(TypeError):
        distinct = sorted(distinct)
    places = {label: i for i, label in enumerate(distinct)}
    return np.array([places[label] for label in given], dtype=np.intp), list(map(str, distinct))
