"""Events from a quadratic density, such as the cosine of a scattering angle."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic import _quadratic_events as density
from bothways.analytic._quadratic_fit import NAMES, WIDEST, Events, maximum_likelihood
from bothways.analytic._truth import truth_vector
from bothways.quadrature import integrate
from bothways.results import Array, Solution, Theory
from bothways.validate.angular import A2_RANGE, events

GROUP = 16  # events whose densities are multiplied before one logarithm is taken
CELLS = 2**16  # points times events in one block of work


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EventSolution(Solution):
    x: Array

    def theory(
        self, truth: Mapping[str, Any] | Literal["prior"], estimator: str = "mle"
    ) -> Theory | None:
        """The large-sample limit, where that holds: far from the edge, with small errors."""
        if isinstance(truth, str):
            return None
        value = truth_vector(truth, NAMES)
        information = density.fisher_information(value[0], value[1], self.n)
        if not np.isfinite(information).all():
            return None
        cov = np.linalg.inv(information)
        angles = np.linspace(0, 2 * np.pi, 64)
        ring = value + 3 * (np.linalg.cholesky(cov) @ [np.cos(angles), np.sin(angles)]).T
        variance = np.diag(cov)
        if not _allowed(ring).all() or np.sqrt(variance[1]) > 0.05 * (3 + value[1]):
            return None
        # To order 1/n, (a₁, a₂) / (3 + a₂) is unbiased, and the bias is from that map's bend.
        bias = cov[1] / (3 + value[1])
        return Theory(
            names=NAMES,
            mean=value + bias,
            bias=bias if estimator != "posterior" else np.full(2, np.nan),
            spread=np.sqrt(variance),
            mse=variance,
            bound=variance,
            exact=False,
        )


def quadratic_density(x: ArrayLike) -> EventSolution:
    """Events on [−1, 1] with density q / (2 + 2a₂/3), where q = 1 + a₁x + a₂x².

    The MLE solves the score equations, Σ x/q = 0 and Σ x²/q = n/(3 + a₂), or lies on the edge of
    the region where q ≥ 0 and a₂ ≤ 10. The prior is uniform there, so the MAP is the MLE. The
    posterior is found by quadrature.

    The density itself is offered as attributes of this function: `pdf(x, a1, a2)`, `cdf`,
    `generate(n, a1, a2, seed)`, `accept_reject` and `fisher_information(a1, a2, n)`.
    """
    values = events(x)
    mle = maximum_likelihood(Events(np.array([values, values**2])))
    # Padding with events at 0, where q = 1, fills the last group.
    padded = np.pad(values, (0, -len(values) % GROUP))
    log_likelihood = partial(_log_likelihood, padded ** np.arange(3)[:, None], len(values))
    starts = [0.999 * np.nan_to_num(mle.value)]
    return EventSolution(
        mle=mle,
        map=replace(mle, kind="map"),
        posterior=integrate(log_likelihood, NAMES, [(-WIDEST, WIDEST), A2_RANGE], starts=starts),
        log_likelihood=log_likelihood,
        n=len(values),
        prior="uniform where the density is not negative and a2 ≤ 10",
        method="quadrature",
        x=values,
    )


vars(quadratic_density).update(
    pdf=density.pdf,
    cdf=density.cdf,
    generate=density.generate,
    accept_reject=density.accept_reject,
    fisher_information=density.fisher_information,
)


def _allowed(points: Array) -> Any:
    a1, a2 = points.T
    limit = np.where(a2 <= 1, 1 + a2, 2 * np.sqrt(np.abs(a2)))
    return (np.abs(a1) <= limit) & (a2 <= A2_RANGE[1])


def _log_likelihood(powers: Array, n: int, points: Array) -> Array:
    points = np.atleast_2d(points)
    result = np.full(len(points), -np.inf)
    inside = np.flatnonzero(_allowed(points))
    terms = np.column_stack([np.ones(len(inside)), points[inside]])
    result[inside] = -n * np.log(2 + 2 * terms[:, 2] / 3)
    width = min(powers.shape[1], CELLS // 16)
    for first in range(0, len(inside), CELLS // width):
        some = slice(first, first + CELLS // width)
        for left in range(0, powers.shape[1], width):
            q = powers[:, left : left + width].T @ terms[some].T
            products = q.reshape(GROUP, -1, q.shape[1]).prod(axis=0)
            with np.errstate(divide="ignore"):
                result[inside[some]] += np.log(np.abs(products)).sum(axis=0)
    return result
