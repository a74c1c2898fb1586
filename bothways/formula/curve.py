"""A formula with its data, errors and priors, checked once for both sides."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.formula.numeric import folded, linearise, value_of
from bothways.formula.parse import constant, parse
from bothways.formula.priors import FLAT, Prior, parse_prior
from bothways.formula.tree import Call, Tree, degree, linear_among, names_in, substitute, walk
from bothways.results import Array
from bothways.validate import arrays

MAX_PARAMETERS = 50


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve:
    """y = tree(columns, parameters) + noise. Fixed parameters are numbers in the tree.

    `noise` is the name of the noise's sd if that is estimated. `priors` has an entry for each of
    `names`, and one for `noise` if the user gave it.
    """

    tree: Tree
    columns: dict[str, Array]
    y: Array
    names: list[str]
    sigma: Array | None
    noise_cov: Array | None
    poisson: bool
    noise: str | None
    priors: dict[str, Prior]
    start: dict[str, float]

    @property
    def linear(self) -> bool:
        return degree(self.tree, self.names) <= 1

    @property
    def bounds(self) -> Array:
        return np.array([self.priors[name].support for name in self.names])

    @property
    def rough_sd(self) -> Array:
        """Each row's error, well enough for a search; 1 if it is unknown."""
        if self.poisson:
            return np.sqrt(self.y + 1)
        if self.noise_cov is not None:
            return np.sqrt(np.diag(self.noise_cov))
        return np.broadcast_to(1.0 if self.sigma is None else self.sigma, self.y.shape)

    @property
    def in_need_of_a_prior(self) -> list[str]:
        """The parameters that enter nonlinearly and have no proper prior."""
        flat = [name for name in self.names if not self.priors[name].proper]
        linear = linear_among(self.tree, flat)
        return [name for name in flat if name not in linear]

    @property
    def why_no_closed_form(self) -> str | None:
        if not self.linear:
            return "it is not linear in its parameters"
        if self.poisson:
            return "its noise is Poisson"
        if {prior.family for prior in self.priors.values()} not in ({"Flat"}, {"Normal"}):
            return "its priors are neither all flat nor all Normal"
        return "its noise has a prior of its own" if self.noise in self.priors else None

    @property
    def origin_advice(self) -> list[str]:
        """For when a fit is in trouble, and its amplitudes refer to a far-off origin."""
        far = {
            name: float(values.min())
            for name, values in self.columns.items()
            if abs(values.min()) > 2 * np.ptp(values) > 0
        }
        return [
            f"{name} is far from zero, so it may help to write "
            f"({name} {'-' if first > 0 else '+'} {abs(first):.15g}) in its place."
            for name, first in far.items()
        ]

    @property
    def places(self) -> Array:
        """The one column that the curve depends on, or a matrix of them."""
        table = np.reshape(list(self.columns.values()), (-1, len(self.y))).T
        return table[:, 0] if len(self.columns) == 1 else table

    def at(self, data: Any) -> "Curve":
        """The same curve over other rows, which have no y."""
        if len(self.columns) == 1 and not _has_names(data):
            data = dict.fromkeys(self.columns, data)
        columns = _columns(list(self.columns), data)
        if absent := [name for name in self.columns if name not in columns]:
            raise InputError(f"a prediction needs values of {', '.join(absent)}")
        arrays.same_length(**columns)
        count = max(map(len, columns.values()), default=1)
        return replace(self, columns=columns, y=np.full(count, np.nan))

    def linearise(self, point: Array) -> tuple[Array, Array]:
        """The curve at each row, and its Jacobian."""
        values = self.columns | dict(zip(self.names, point, strict=True))
        return linearise(self.tree, values, self.names, self.y.shape)

    def describe_priors(self) -> str:
        given = [f"{name} ~ {prior}" for name, prior in self.priors.items() if prior != FLAT]
        flat = [name for name, prior in self.priors.items() if prior == FLAT]
        parts = given + [f"flat on {', '.join(flat)}"] * bool(flat)
        if self.noise is not None and self.noise not in self.priors:
            parts.append(f"1/σ on {self.noise}")
        return "; ".join(parts)


def pose(
    formula: str,
    data: Any,
    y: Any,
    sigma: Any = None,
    *,
    noise_cov: Any = None,
    poisson: bool = False,
    priors: Mapping[str, str] | None = None,
    fixed: Mapping[str, Any] | None = None,
    start: Mapping[str, Any] | None = None,
) -> Curve:
    """Check the arguments of `bw.models.curve` and `bw.analytic.curve`."""
    tree = parse(formula)
    y = arrays.counts("y", y) if poisson else arrays.vector("y", y)
    columns = _columns(names_in(tree), data)
    arrays.same_length(y=y, **{f"column {name!r}": values for name, values in columns.items()})
    if (sigma is not None) + (noise_cov is not None) + bool(poisson) > 1:
        raise InputError("give only one of sigma, noise_cov and poisson")
    written = [name for name in names_in(tree) if name not in columns]
    held = _numbers("fixed value", fixed, written, columns)
    tree = folded(substitute(tree, held))
    if not all(np.isfinite(node) for node in walk(tree) if isinstance(node, float)):
        raise InputError("with those fixed values, the formula is not a finite number")
    names = [name for name in written if name not in held]
    _require_parameters(tree, names, held, columns)
    noise = None
    if sigma is None and noise_cov is None and not poisson:
        noise = "sigma"
        while noise in written:
            noise = f"noise_{noise}"
    if len(y) < len(names) + (noise is not None):
        unknown = " and the noise" if noise else ""
        raise InputError(f"too few points: {len(y)} for {len(names)} parameters{unknown}")
    free = names if noise is None else [*names, noise]
    _require_known("prior", priors or {}, free, columns, held)
    chosen = {name: parse_prior(name, text) for name, text in (priors or {}).items()}
    if noise in chosen and chosen[noise].support[0] < 0:
        raise InputError(f"the prior on {noise} must be on positive values, such as HalfNormal(1)")
    chosen = dict.fromkeys(names, FLAT) | chosen
    starts = _numbers("start", start, names, columns, held)
    for name, value in starts.items():
        if not chosen[name].support[0] <= value <= chosen[name].support[1]:
            raise InputError(f"the start {name}={value:g} is outside its prior, {chosen[name]}")
    if (row := first_undefined_row(tree, columns, names)) is not None:
        place = "".join(f", where {name} is {values[row]:g}" for name, values in columns.items())
        raise InputError(f"the formula is not a finite number at point {row + 1}{place}")
    return Curve(
        tree=tree,
        columns=columns,
        y=y,
        names=names,
        sigma=None if sigma is None else arrays.per_point("sigma", sigma, len(y)),
        noise_cov=None if noise_cov is None else arrays.covariance("noise_cov", noise_cov, len(y)),
        poisson=bool(poisson),
        noise=noise,
        priors=chosen,
        start=starts,
    )


def first_undefined_row(tree: Tree, columns: Mapping[str, Array], names: list[str]) -> int | None:
    """Where a linear formula fails whatever its parameters are, as `a*log(x)` does at x = 0."""
    if degree(tree, names) > 1:
        return None
    finite = np.isfinite(value_of(tree, {**columns, **dict.fromkeys(names, 1.0)}))
    return None if finite.all() else int(np.argmin(finite))


def _has_names(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


def _columns(names: list[str], data: Any) -> dict[str, Array]:
    """Those of `names` that are columns. A bare array, or a Series, is the column x."""
    if not _has_names(data):
        data = {} if data is None else {"x": data}
    return {name: arrays.vector(name, data[name]) for name in names if name in data}


def _numbers(
    what: str,
    given: Mapping[str, Any] | None,
    names: list[str],
    columns: Collection[str],
    held: Collection[str] = (),
) -> dict[str, float]:
    _require_known(what, given or {}, names, columns, held)
    return {
        name: (constant if isinstance(value, str) else _number)(value, f"the {what} of {name}")
        for name, value in (given or {}).items()
    }


def _number(value: Any, what: str) -> float:
    return arrays.number(what, value)


def _require_known(
    what: str,
    given: Collection[str],
    names: list[str],
    columns: Collection[str],
    held: Collection[str],
) -> None:
    for name in given:
        if name not in names:
            status = "a column" if name in columns else "fixed" if name in held else "no parameter"
            raise InputError(
                f"there is a {what} for {name!r}, which is {status}; "
                f"the parameters are {', '.join(names) or 'none'}"
            )


def _require_parameters(
    tree: Tree, names: list[str], held: Collection[str], columns: Collection[str]
) -> None:
    if not names:
        reasons = [f"{name} is fixed" for name in held] + [f"{c} is a column" for c in columns]
        raise InputError(f"the formula has no parameter to fit: {', '.join(reasons) or 'no names'}")
    if len(names) > MAX_PARAMETERS:
        raise InputError(f"the formula has {len(names)} parameters; the limit is {MAX_PARAMETERS}")
    for name in names:
        if not name.replace("_", "a").isalnum():
            raise InputError(f"the formula quotes {name!r}, but there is no such column")
        if name in ("chain", "draw") or name.endswith("__"):
            raise InputError(f"PyMC keeps the name {name!r} for itself: rename that parameter")
    powers = (node for node in walk(tree) if isinstance(node, Call) and node.op == "**")
    if "e" in names and any(node.args[0] == "e" for node in powers):
        raise InputError("e would be fitted as a parameter: write exp(…) in place of e^(…)")
