"""All that has a closed form, integrated out at given values of the outer parameters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_expit

from bothways.discovery.density import ModelDensity
from bothways.discovery.gaussian import GaussianBlock
from bothways.discovery.structure import Structure
from bothways.inference import Conditional, Rows, Shapes, conjugate_block
from bothways.results import Array
from bothways.solvers.laws import Betas, Dirichlets, Gammas
from bothways.validate.arrays import EPSILON


@dataclass(frozen=True, eq=False)
class Given:
    """At each of some points. `coordinates` have the inner parameters at their mode.

    `log_weight` has them integrated out, and `rounding` is its likely error. `height` is the log
    density at the mode. Neither has the Jacobian of the outer parameters' transforms.
    """

    coordinates: Array
    rows: Rows
    log_weight: Array
    height: Array
    rounding: Array
    gaussian: Conditional | None
    shapes: Shapes | None


class Inner:
    def __init__(self, density: ModelDensity, structure: Structure) -> None:
        self.density, self.structure = density, structure
        places = density.layout.places
        self.outer = [rv for rv in density.graphs.free if structure.outer[places[rv]].any()]
        self.gaussian = GaussianBlock(density, structure) if structure.gaussian.any() else None
        self.conjugate = conjugate_block(density.single, [rv.name for rv in structure.forms])

    @property
    def width(self) -> int:
        """How many numbers each point takes."""
        colours = 0 if self.gaussian is None else self.gaussian.block.sparsity.colours
        return len(self.structure.outer) * (1 + colours)

    @np.errstate(all="ignore")
    def given(self, values: Array) -> Given:
        """`values` follow the layout, and those of the inner parameters are not read."""
        kernel, gaussian, shapes = self.density.kernel, None, None
        coordinates, jacobian = self.density.chart(values, self.outer)
        rows, allowed = self.density.rows(values)
        allowed &= np.isfinite(coordinates).all(axis=1)
        log_width, rounding = np.zeros(len(values)), self.density.rounding(values)
        if self.gaussian is None:
            cost = kernel(coordinates, rows)[0]
        else:
            gaussian = self.gaussian.given(coordinates, rows)
            cost = gaussian.cost + self.gaussian.log_volume
            log_width = gaussian.log_marginal + cost
            rounding = rounding + self.gaussian.rounding(gaussian)
            modes = self.gaussian.coordinates(gaussian.points)
            if (outside := ~np.isfinite(cost)).any():
                # Where there is no density, the gradient that the mode is read from means nothing.
                modes[outside] = coordinates[outside]
                is_zero = kernel(modes[outside], rows[outside])[0] == np.inf
                cost[outside] = np.where(is_zero, np.inf, np.nan)
            coordinates = modes
        log_mass = -cost
        if self.conjugate is not None:
            shapes = self.conjugate.given(kernel, coordinates, rows)
            coordinates, log_mass = shapes.points, shapes.log_marginal
            rounding = rounding + self._cancellation(shapes)
        possible = allowed & (cost != np.inf)
        log_weight = np.where(possible, log_mass + log_width - jacobian, -np.inf)
        height = np.where(possible, -cost - jacobian, -np.inf)
        rounding = np.where(possible, rounding, 0)
        return Given(coordinates, rows, log_weight, height, rounding, gaussian, shapes)

    def refit(self, values: Array) -> bool:
        """Make ready for points near this one. False if the Gaussian has no mode there."""
        if self.gaussian is None:
            return True
        with np.errstate(all="ignore"):
            coordinates = self.density.chart(values[None], self.outer)[0]
            return self.gaussian.refit(coordinates, self.density.rows(values[None])[0])

    def members(self, part: Rows) -> list[tuple[str, Rows, Rows]]:
        """For each law of a part: its form, its places, and its columns among the Shapes."""
        structure, members = self.structure, []
        if len(gaussian := part[structure.gaussian[part]]):
            members.append(("gaussian", gaussian, gaussian[:0]))
        for rv, form in structure.forms.items():
            assert self.conjugate is not None
            places = structure.layout.places[rv]
            columns = np.cumsum(self.conjugate.mask)[self.density.axes[rv]] - 1
            if form == "shares":
                count = len(places) - len(columns)
                rows = zip(np.split(places, count), np.split(columns, count), strict=True)
                members += [(form, own, sticks) for own, sticks in rows if own[0] in part]
            elif (inside := np.isin(places, part)).any():
                members.append((form, places[inside], columns[inside]))
        return members

    def law(self, given: Given, form: str, places: Rows, columns: Rows) -> Any:
        if form == "gaussian":
            assert self.gaussian is not None
            assert given.gaussian is not None
            return self.gaussian.law(given.gaussian, given.rows, places)
        assert given.shapes is not None
        a, b = given.shapes.a[:, columns], given.shapes.b[:, columns]
        if form == "shares":
            return Dirichlets(np.column_stack([a, b[:, -1]]))
        return Betas(a, b) if form == "chance" else Gammas(a, b)

    @np.errstate(all="ignore")
    def falls(self, given: Given, spread: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """About `spread` sds from each mode: how far ln p falls, and its closed form."""
        moved, expected = given.coordinates.copy(), np.zeros(len(spread))
        if self.gaussian is not None and given.gaussian is not None:
            block, at = self.gaussian.block, given.gaussian
            z = spread[:, None] * rng.standard_normal((len(spread), len(block.places)))
            shifted = self.gaussian.coordinates(block.shifted(at.points, at.factor.draw(z)))
            moved[:, block.mask] = shifted[:, block.mask]
            expected += np.square(z).sum(axis=1) / 2
        if self.conjugate is not None and given.shapes is not None:
            a, b, mask = given.shapes.a, given.shapes.b, self.conjugate.mask
            sd = np.sqrt(1 / a + ~self.conjugate.is_rate / b)
            step = np.clip(spread[:, None] * sd * rng.standard_normal(a.shape), -5, 5)
            mode = moved[:, mask]
            moved[:, mask] = u = mode + step
            of_chance = a * (log_expit(mode) - log_expit(u)) + b * (
                log_expit(-mode) - log_expit(-u)
            )
            expected += np.where(
                self.conjugate.is_rate, a * (np.expm1(step) - step), of_chance
            ).sum(axis=1)
        there, here = (
            self.density.kernel(own, given.rows)[0] for own in (moved, given.coordinates)
        )
        return there - here, expected

    def _cancellation(self, shapes: Shapes) -> Array:
        """The terms ln Γ(a) nearly cancel if a is huge, and a tiny a is read as (a − 1) + 1."""
        assert self.conjugate is not None
        sizes = np.hstack([shapes.a, shapes.b[:, ~self.conjugate.is_rate]])
        terms = sizes * np.abs(np.log(sizes)) + 1 / sizes
        return np.asarray(EPSILON * np.linalg.norm(terms, axis=1))
