"""The one description of a fit. Least squares, the PyMC model and the script are made from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bothways.errors import InputError
from bothways.formula.events import Events, Sample
from bothways.formula.numeric import linearise
from bothways.formula.priors import FLAT, Prior
from bothways.formula.scatter import Scatter, Student
from bothways.formula.tree import GROUP, Tree, degree, in_group, linear_among, names_in, substitute
from bothways.results import Array
from bothways.results.rounding import listed, plain
from bothways.validate import arrays


class Measured(NamedTuple):
    value: float
    error: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve:
    """y = tree(columns, parameters) + noise. Fixed parameters are numbers in the tree.

    The noise is Gaussian with `sigma` or `noise_cov`, or Poisson, or Gaussian with an unknown sd
    whose name is `noise`. If `robust`, Student's t takes the Gaussian's place. `x_sigma` has the
    errors of some columns: a row's misfit is then its distance from the curve, in errors.

    `measured` are further observations, each of one parameter, which need not be in the tree.
    `priors` has an entry for each of `names`, and one for `noise` if the user gave it. `derived`
    are functions of the parameters. If there are `groups`, the column GROUP says which each row
    is in, and a parameter that is not shared is a pick among A[first], A[second] and so on.

    With `events`, y has the events themselves, the one column is y too, and the tree is their
    density. There is then no noise.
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
    robust: bool = False
    x_sigma: dict[str, Array] = field(default_factory=dict)
    measured: dict[str, Measured] = field(default_factory=dict)
    derived: dict[str, Tree] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    events: Events | None = None

    @cached_property
    def samples(self) -> list[Sample]:
        """Each group's events."""
        assert self.events is not None
        column = next(name for name in self.columns if name != GROUP)
        if not self.groups:
            return [Sample(self.tree, column, self.y, self.events)]
        return [
            Sample(in_group(self.tree, i), column, self.y[self.columns[GROUP] == i], self.events)
            for i in range(len(self.groups))
        ]

    @property
    def positive(self) -> list[str]:
        """The parameters whose priors keep them from being negative."""
        return [name for name in self.names if self.priors[name].support[0] >= 0]

    @cached_property
    def linear(self) -> bool:
        return degree(self.tree, set(self.names)) <= 1

    @property
    def has_priors(self) -> bool:
        """Whether the user gave any parameter a proper one."""
        return any(prior.proper and not prior.over_peak for prior in self.priors.values())

    @property
    def is_gaussian(self) -> bool:
        """Whether −2 ln L is a χ²."""
        return not (self.poisson or self.robust or self.events)

    @property
    def is_ordinary(self) -> bool:
        """Whether that χ² is of the rows' residuals in y alone."""
        return self.is_gaussian and not (self.x_sigma or self.measured)

    @property
    def scatter(self) -> Scatter:
        return Student() if self.robust else Scatter()

    @cached_property
    def unsigned(self) -> NDArray[np.bool_]:
        """Marks the parameters whose sign makes no difference, and is taken as positive."""
        return np.array([self.priors[name].unsigned for name in self.names], dtype=bool)

    @cached_property
    def supports(self) -> Array:
        return np.array([self.priors[name].support for name in self.names]).reshape(-1, 2)

    @cached_property
    def bounds(self) -> Array:
        """For a descent, which may stray into a mirror image, but would stick at its edge."""
        return np.where(self.unsigned[:, None], [-np.inf, np.inf], self.supports)

    def on_bound(self, point: Array) -> NDArray[np.bool_]:
        return np.asarray((point[:, None] == self.supports).any(axis=1))

    @property
    def rough_sd(self) -> Array:
        """Each row's error, well enough for a search; 1 if it is unknown."""
        if self.poisson:
            return np.sqrt(self.y + 1)
        if self.noise_cov is not None:
            return np.sqrt(np.diag(self.noise_cov))
        sd = np.broadcast_to(1.0 if self.sigma is None else self.sigma, self.y.shape)
        for name, error in self.x_sigma.items():
            sd = np.hypot(sd, error * (np.ptp(self.y) or 1) / (np.ptp(self.columns[name]) or 1))
        return sd

    @property
    def in_need_of_a_prior(self) -> list[str]:
        """The parameters that enter nonlinearly and have no proper prior."""
        flat = [n for n in self.names if not (self.priors[n].proper or n in self.measured)]
        if self.x_sigma:  # the misfit levels off as the curve grows steep
            return flat
        linear = flat if self.linear else linear_among(self.tree, flat)
        return [name for name in flat if name not in linear]

    @property
    def why_no_closed_form(self) -> str | None:
        if self.events:
            return "it is a density"
        if not self.linear:
            return "it is not linear in its parameters"
        if self.poisson:
            return "its noise is Poisson"
        if not self.is_ordinary:
            return "it has Student errors, errors on x or a measured constant"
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
        columns = [values for name, values in self.columns.items() if name != GROUP]
        return columns[0] if len(columns) == 1 else np.reshape(columns, (-1, len(self.y))).T

    def at(self, data: Any) -> "Curve":
        """The same curve over other rows, which have no y."""
        if len(self.columns) == 1 and not _has_names(data):
            data = dict.fromkeys(self.columns, data)
        columns = columns_in(list(self.columns), data)
        if absent := [name for name in self.columns if name not in columns]:
            raise InputError(f"a prediction needs values of {', '.join(absent)}")
        arrays.same_length(**columns)
        count = max(map(len, columns.values()), default=1)
        return replace(self, columns=columns, y=np.full(count, np.nan))

    def rough(self, rows: NDArray[np.intp] | slice = slice(None)) -> "Curve":
        """Some rows with independent errors on y alone, as a search takes them."""
        return replace(
            self,
            columns={name: values[rows] for name, values in self.columns.items()},
            y=self.y[rows],
            sigma=self.rough_sd[rows],
            noise_cov=None,
            x_sigma={},
        )

    def holding(self, values: Mapping[str, float]) -> "Curve":
        """With some parameters as numbers, and without those that the tree then lacks."""
        tree = substitute(self.tree, values)
        present = set(names_in(tree))
        return replace(
            self,
            tree=tree,
            names=[name for name in self.names if name in present],
            start={name: value for name, value in self.start.items() if name in present},
            measured={},
        )

    def group(self, number: int) -> "Curve":
        """One group's own `rough` curve."""
        part = self.rough(np.flatnonzero(self.columns[GROUP] == number))
        columns = {name: values for name, values in part.columns.items() if name != GROUP}
        return replace(part, tree=in_group(self.tree, number), columns=columns, groups=()).holding(
            {}
        )

    def linearise(self, point: Array) -> tuple[Array, Array]:
        """The curve at each row, and its Jacobian."""
        values = self.columns | dict(zip(self.names, point, strict=True))
        return linearise(self.tree, values, self.names, self.y.shape)

    def constants(self, point: Array) -> tuple[Array, Array]:
        """How far each measured constant is from its reading, in errors, and the Jacobian."""
        if not self.measured:
            return np.zeros(0), np.zeros((0, len(point)))
        places = [self.names.index(name) for name in self.measured]
        value, error = np.transpose(list(self.measured.values()))
        slopes = np.equal.outer(places, np.arange(len(point))) / error[:, None]
        return (point[places] - value) / error, slopes

    def describe_priors(self, *, briefly: bool = False) -> str:
        """`briefly` leaves out where the peak was cut."""
        priors = self.priors.items()
        parts = [f"{name} ~ {own}" for name, own in priors if own != FLAT and not own.over_peak]
        if cut := [
            name
            if briefly
            else f"{name} from {plain(own.support[0], 15)} to {plain(own.support[1], 15)}"
            for name, own in priors
            if own.over_peak
        ]:
            parts.append(f"flat over the peak, for {listed(cut)}")
        if flat := [name for name, own in priors if own == FLAT]:
            parts.append(f"flat on {', '.join(flat) if len(flat) <= 12 else listed(flat)}")
        if self.noise is not None and self.noise not in self.priors:
            parts.append(f"1/σ on {self.noise}")
        return "; ".join(parts)


def _has_names(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


def columns_in(names: list[str], data: Any) -> dict[str, Array]:
    """Those of `names` that are columns. A bare array, or a Series, is the column x."""
    if not _has_names(data):
        data = {} if data is None else {"x": data}
    return {name: arrays.vector(name, data[name]) for name in names if name in data}
