"""Whether a likelihood is that of a linear model: y ~ N(Xβ + offset, σ²·V), with X and V known.

The graph proves that the means are linear, and that one parameter at most sets the scales.
That it sets them all in proportion is tested along its whole range.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Ordered, ZeroSumTransform

from bothways.inference.compile.mapping import lowered
from bothways.inference.compile.structure import Variable
from bothways.inference.linear.noise import Noise, noise_along
from bothways.inference.model.density import Density, Mask
from bothways.inference.model.dependence import Dependence, dependence_of
from bothways.inference.model.transforms import is_elementwise


@dataclass(frozen=True, eq=False)
class LinearModel:
    """`count` observations. `noise` is None if their errors are known.

    `varies` marks the elements of the parameters that are not held.
    """

    density: Density
    count: int
    varies: Mask
    noise: Noise | None

    def freedom(self, movable: Mask) -> int:
        """n − rank(X), from the coordinates that a fit could move: none fixed, none on a ridge."""
        graphs = self.density.graphs
        is_missing = np.array([rv in graphs.parts.missing for rv in graphs.free])
        rank = np.count_nonzero(movable & ~is_missing[self.density.owners])
        return int(self.count - rank + (self.noise is not None))

    def kinds(self, variables: list[Variable]) -> tuple[Mask, Mask]:
        """Their elements that are linear in the coefficients, and functions of the noise alone."""
        found = _dependence(self.density, variables)
        is_noise = np.zeros(len(self.varies), dtype=bool)
        if self.noise is not None:
            is_noise = _elements_of(self.density, np.arange(self.density.size) == self.noise.axis)
        degrees, noisy = found.degrees(self.varies & ~is_noise), found.degrees(is_noise) > 0
        return (degrees <= 1) & ~noisy, (degrees == 0) & noisy


def linear_model_of(density: Density, held: Mask) -> LinearModel | None:
    """With the coordinates `held`. None unless the structure is shown."""
    if density.is_marginal:
        return None
    graphs = density.graphs
    laws = [law for rv in graphs.observed if (law := _mean_and_scale(rv))]
    others = graphs.parts.likelihoods, graphs.parts.discrete
    if len(laws) < len(graphs.observed) or not laws or any(others) or held.all():
        return None
    if not all(map(_fills_a_flat_space, graphs.transforms.values())):
        return None
    means, scales = (list(own) for own in zip(*laws, strict=True))
    varies, found = _elements_of(density, ~held), _dependence(density, [*means, *scales])
    is_mean = found.sources < len(means)
    in_scale = (found.pattern[np.flatnonzero(~is_mean)].sum(axis=0) > 0) & varies
    if in_scale.sum() > 1 or (found.degrees(varies)[is_mean] > 1).any():
        return None
    count = sum(np.size(density.data[value]) for value in graphs.observed.values())
    if not in_scale.any():
        return LinearModel(density, count, varies, None)
    (owner,) = found.owners[in_scale]
    stands_alone = is_elementwise(graphs.transforms[graphs.free[owner]])
    if not stands_alone or (found.degrees(in_scale)[is_mean] > 0).any():
        return None
    axis = np.flatnonzero(density.owners == owner)[in_scale[found.owners == owner]].item()
    # A variance is the square of a scale, and a covariance goes as one.
    powers = [2 if isinstance(rv.owner.op, pm.MvNormal) else 1 for rv in graphs.observed]
    noise = noise_along(density, axis, scales, powers)
    return None if noise is None else LinearModel(density, count, varies, noise)


def _mean_and_scale(rv: Variable) -> tuple[Variable, Variable] | None:
    """The logarithm of a log-normal variable is Gaussian, and has the same likelihood ratios."""
    if not isinstance(rv.owner.op, pm.Normal | pm.LogNormal | pm.MvNormal):
        return None
    mean, scale = rv.owner.op.dist_params(rv.owner)
    return mean, scale


def _fills_a_flat_space(transform: Any) -> bool:
    """Unlike a unit vector or a correlation matrix, whose coordinates bend."""
    return is_elementwise(transform) or isinstance(transform, Ordered | ZeroSumTransform)


def _dependence(density: Density, variables: list[Variable]) -> Dependence:
    parts = density.graphs.parts
    expressions = lowered([pt.as_tensor(own) for own in parts.in_values(variables)])
    return dependence_of(parts, density.data, expressions, summands=False)


def _elements_of(density: Density, coordinates: Mask) -> Mask:
    """The elements of the parameters that these coordinates move."""
    shapes = zip(density.parameters.shapes, density.shapes, strict=True)
    marked = [coordinates[density.owners == i] for i in range(len(density.shapes))]
    return np.concatenate(
        [
            own if shape == inner else np.full(int(np.prod(shape)), own.any())
            for own, (shape, inner) in zip(marked, shapes, strict=True)
        ]
    )
