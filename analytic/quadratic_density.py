"""Events from a quadratic density, such as the cosine of a scattering angle."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bothways.analytic import _quadratic_events as density
from bothways.analytic import _quadratic_surface as surface
from bothways.analytic._quadratic_fit import NAMES, WIDEST, Events, maximum_likelihood
from bothways.analytic._truth import truth_vector
from bothways.quadrature import integrate
from bothways.results import Array, Solution, Theory
from bothways.validate.angular import A2_RANGE, events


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
        if not surface.allowed(ring).all() or np.sqrt(variance[1]) > 0.05 * (3 + value[1]):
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
    start = 0.999 * np.nan_to_num(mle.value)
    bounds = [(-WIDEST, WIDEST), A2_RANGE]
    posterior = integrate(surface.for_quadrature(values, start), NAMES, bounds, starts=start)
    log_likelihood = surface.log_likelihood(values)
    return EventSolution(
        mle=mle,
        map=replace(mle, kind="map"),
        posterior=replace(posterior, log_density=log_likelihood),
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
