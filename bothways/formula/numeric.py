"""A tree's value and its exact first derivatives, in NumPy. Overflow gives inf or NaN, quietly."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from bothways.formula.tree import FUNCTIONS, Call, Tree, evaluate
from bothways.results import Array

SINC_SERIES = 1e-4  # below this, cos x − sinc x is lost to rounding
# Beyond this |z| the Voigt profile's slopes cancel, and are those of a few shifted Lorentzians.
VOIGT_WING, HERMITE = 20.0, np.polynomial.hermite.hermgauss(6)


def _erf(x: Any) -> Any:
    from scipy.special import erf

    return erf(x)


def _voigt(x: Any, sigma: Any, gamma: Any) -> Any:
    from scipy.special import voigt_profile

    return voigt_profile(x, np.abs(sigma), np.abs(gamma))


def _voigt_slope(which: int, height: Any, x: Any, sigma: Any, gamma: Any) -> Any:
    """The profile is Re w(z) / (s√π), with s = σ√2, z = (x + iγ)/s and w′ = 2i/√π − 2zw."""
    from scipy.special import wofz

    s, place = np.abs(sigma) * np.sqrt(2), np.asarray(x + 1j * np.abs(gamma))
    z = place / s
    slope = (2j / np.sqrt(np.pi) - 2 * z * wofz(z)) / (s * s * np.sqrt(np.pi))
    by_sigma = -((z * slope).real * s + height) / sigma
    if np.any(far := np.abs(place) > VOIGT_WING * s):
        inverse = 1 / (place[..., None] - np.multiply.outer(s, HERMITE[0]))
        weights = 1j * HERMITE[1] / np.pi**1.5
        slope = np.where(far, -(inverse**2) @ weights, slope)
        by_sigma = np.where(far, 2 * sigma * (inverse**3 @ weights).real, by_sigma)
    return (slope.real, by_sigma, -slope.imag * np.sign(gamma))[which]


def _sinc_slope(height: Any, x: Any) -> Any:
    return np.where(np.abs(x) < SINC_SERIES, -x / 3, (np.cos(x) - height) / x)


def _pick(group: Any, *choices: Any) -> Any:
    return np.select([group == number for number in range(len(choices))], choices)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name, None) or _erf for name in FUNCTIONS},
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide},
    **{"neg": np.negative, "**": np.power, "min": np.minimum, "max": np.maximum},
    **{"step": lambda x: np.heaviside(x, 1.0), "sinc": lambda x: np.sinc(x / np.pi)},
    **{"voigt": _voigt, "pick": _pick},
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal},
    **{"==": np.equal, "!=": np.not_equal},
    **{"and": np.logical_and, "or": np.logical_or, "not": np.logical_not},
}

# For each operation, its derivative by each argument, given the result r and the arguments.
SLOPES: dict[str, tuple[Callable[..., Any], ...]] = {
    "+": (lambda r, a, b: 1.0, lambda r, a, b: 1.0),
    "-": (lambda r, a, b: 1.0, lambda r, a, b: -1.0),
    "*": (lambda r, a, b: b, lambda r, a, b: a),
    "/": (lambda r, a, b: np.divide(1.0, b), lambda r, a, b: -r / b),
    "**": (lambda r, a, b: b * np.power(a, b - 1), lambda r, a, b: r * np.log(a)),
    "neg": (lambda r, a: -1.0,),
    "exp": (lambda r, a: r,),
    "log": (lambda r, a: np.divide(1.0, a),),
    "log10": (lambda r, a: np.divide(1 / np.log(10), a),),
    "sqrt": (lambda r, a: 0.5 / r,),
    "abs": (lambda r, a: np.sign(a),),
    "erf": (lambda r, a: 2 / np.sqrt(np.pi) * np.exp(-a * a),),
    "sin": (lambda r, a: np.cos(a),),
    "cos": (lambda r, a: -np.sin(a),),
    "tan": (lambda r, a: 1 + r * r,),
    "arcsin": (lambda r, a: 1 / np.sqrt((1 - a) * (1 + a)),),
    "arccos": (lambda r, a: -1 / np.sqrt((1 - a) * (1 + a)),),
    "arctan": (lambda r, a: 1 / (1 + a * a),),
    "sinh": (lambda r, a: np.cosh(a),),
    "cosh": (lambda r, a: np.sinh(a),),
    "tanh": (lambda r, a: np.cosh(a) ** -2.0,),
    "min": (lambda r, a, b: 1.0 * (a <= b), lambda r, a, b: 1.0 * (a > b)),
    "max": (lambda r, a, b: 1.0 * (a >= b), lambda r, a, b: 1.0 * (a < b)),
    "step": (lambda r, a: 0.0,),
    "sinc": (_sinc_slope,),
    "voigt": tuple(partial(_voigt_slope, which) for which in range(3)),
}


def value_of(tree: Tree, values: Mapping[str, Any]) -> Array:
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        return np.asarray(evaluate(tree, values, OPERATIONS), dtype=float)


def folded(tree: Tree) -> Tree:
    """The tree with each part that holds only numbers worked out."""
    if not isinstance(tree, Call):
        return tree
    call = Call(tree.op, tuple(map(folded, tree.args)))
    return float(value_of(call, {})) if all(isinstance(a, float) for a in call.args) else call


def linearise(
    tree: Tree, values: Mapping[str, Any], names: Sequence[str], shape: tuple[int, ...]
) -> tuple[Array, Array]:
    """The value, of `shape`, and its derivatives by `names` along a further last axis."""
    jacobian = np.zeros((*shape, len(names)))
    for mending in False, True:  # few formulas need it, and looking for them is a third of the work
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            value, partials = _forward(tree, values, names, mending)
        for i, name in enumerate(names):
            jacobian[..., i] = partials.get(name, 0.0)
        if not np.isnan(jacobian).any():
            break
    return value if np.shape(value) == shape != () else np.broadcast_to(value, shape), jacobian


def _forward(
    tree: Tree, values: Mapping[str, Any], names: Collection[str], mending: bool
) -> tuple[Any, dict[str, Any]]:
    if not isinstance(tree, Call):
        if isinstance(tree, str):
            return values[tree], {tree: 1.0} if tree in names else {}
        return tree, {}
    args, inner = zip(*[_forward(arg, values, names, mending) for arg in tree.args], strict=True)
    result = OPERATIONS[tree.op](*args)
    partials: dict[str, Any] = {}
    for place, own in enumerate(inner):
        if not own:
            continue
        if tree.op == "pick":
            slope = 1.0 * (args[0] == place - 1)
        else:
            slope = SLOPES[tree.op][place](result, *args)
        for name, inner_slope in own.items():
            product = slope * inner_slope
            if mending:
                # 0·∞ where the value is finite, as for x**b at x = 0: the curve is flat there.
                product = np.where(np.isnan(product) & np.isfinite(result), 0.0, product)
            partials[name] = partials[name] + product if name in partials else product
    return result, partials
