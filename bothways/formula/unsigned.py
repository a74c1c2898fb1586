"""Parameters whose sign makes no difference to the curve, as a width's does if it is squared.

Below zero lies only a mirror image, so such a parameter is taken not to be negative.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress

import numpy as np

from bothways.formula.curve import Curve
from bothways.formula.events import NORMALISED
from bothways.formula.priors import Prior
from bothways.formula.roles import in_angles
from bothways.formula.tree import Call, Tree, degree, names_in, substitute, walk
from bothways.results import Array

ODD = "neg", "sin", "tan", "arcsin", "arctan", "sinh", "tanh", "erf"
EVEN = "cos", "cosh", "sinc", NORMALISED
LEAST = 1e-100  # stands for zero, where no slope would show which way is downhill


@lru_cache(maxsize=64)  # each of many groups asks the same
def unsigned_among(tree: Tree, free: tuple[str, ...], shared: tuple[str, ...] = ()) -> list[str]:
    """Of the `free` parameters. One that is squared counts also if an amplitude can take its sign.

    An amplitude that groups have `shared` cannot take the sign of one group's width.
    """

    def is_unsigned(name: str) -> bool:
        parts = (own for own in walk(tree) if name in names_in(own))
        if all(parity(own, {name}) != 1 for own in parts):
            return False
        amplitudes = [
            own
            for own in free
            if degree(tree, [own]) == 1 and (name in shared or own not in shared)
        ]
        return any(parity(tree, {name, own}) == 1 for own in (name, *amplitudes))

    # A frequency's mirror image is only one of many aliases, which the search sees to.
    return [name for name in free if name not in in_angles(tree) and is_unsigned(name)]


def parity(tree: Tree, names: set[str], *, smoothly: bool = False) -> int:
    """1 if turning the signs of `names` leaves the tree alone, −1 if it turns its sign, or else 0.

    Taken `smoothly`, a corner at zero such as that of abs does not count as even.
    """
    if not isinstance(tree, Call) or names.isdisjoint(tree.names):
        return -1 if isinstance(tree, str) and tree in names else 1
    first, *others = each = [parity(arg, names, smoothly=smoothly) for arg in tree.args]
    match tree.op, tree.args:
        case "*" | "/", _:
            return first * others[0]
        case "+" | "-", _:
            return first if first == others[0] else 0
        case "**", (_, float(power)) if power.is_integer():
            return first if power % 2 else abs(first)
        case "pick", _:
            return min(each)
        case "abs", _:
            return max(first, 0) if smoothly else abs(first)
        case "voigt", _:  # it has a corner in gamma
            return int(all(each) and not (smoothly and each[2] < 0))
    return first if tree.op in ODD else abs(first) if tree.op in EVEN else int(min(each) == 1)


@dataclass(frozen=True, eq=False)
class Squared:
    """The same `curve`, in which each unsigned parameter stands for this one of its `powers`.

    A curve is flat in a width at zero, where Gauss–Newton steps stall. In the width's square it
    has a slope there, and zero is a bound like any other.
    """

    curve: Curve
    powers: Array
    least: Array

    @classmethod
    def of(cls, curve: Curve) -> "Squared":
        names = list(compress(curve.names, curve.unsigned))
        squared = [name for name in names if parity(curve.tree, {name}, smoothly=True) == 1]
        powers = np.array([2.0 if name in squared else 1.0 for name in curve.names])
        least = np.where(curve.unsigned, LEAST**powers, -np.inf)
        if names:
            priors = {
                name: Prior("Uniform", {"lower": own, "upper": np.inf})
                for name, own in zip(names, least[curve.unsigned], strict=True)
            }
            tree = substitute(curve.tree, {name: Call("sqrt", (name,)) for name in squared})
            curve = replace(curve, tree=tree, priors=curve.priors | priors)
        return cls(curve, powers, least)

    def inward(self, point: Array) -> Array:
        """A point of the curve as written, on this one."""
        return np.maximum(np.where(self.least > 0, abs(point), point) ** self.powers, self.least)

    def outward(self, point: Array) -> Array:
        """The reverse, along the last axis."""
        return np.where((self.least > 0) & (point <= self.least), 0, point) ** (1 / self.powers)

    def slopes(self, point: Array) -> Array:
        """Of `outward`."""
        return np.asarray(point ** (1 / self.powers - 1) / self.powers)
