"""Group effects: their predictions beside an MLE, and the Gaussian that they follow given τ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.results import Array, MarginalEstimate, PointEstimate
from bothways.results.marginal import PREDICTED
from bothways.solvers.laws import Gaussians
from bothways.solvers.long import independent
from bothways.solvers.profiles import factor_of
from bothways.solvers.scalar import Indices

GAUSSIAN = "exactly, as a Gaussian integral"
NO_MAP = "The joint density grows without limit as the groups' spread goes to 0: it has no mode."


def with_predictions(
    best: PointEstimate,
    names: list[str],
    value: Array,
    slopes: Array,
    own: Array,
    *,
    integrated: str,
    method: str = GAUSSIAN,
    shared: Array | float = 0.0,
    **more: Any,
) -> MarginalEstimate:
    """`best`, among the other `names`, which are the variables `integrated` out.

    Those have the predicted `value`. Given the parameters, each has its `own` variance, and an
    error `shared` with the others. Their `slopes` in the parameters pass on the errors of `best`.
    """
    is_outer = np.isin(names, best.names)
    root = np.nan_to_num(factor_of(best))
    (every, alone), factor = np.empty((2, len(names))), np.zeros((len(names), root.shape[1] + 1))
    every[is_outer], alone[is_outer], factor[is_outer, :-1] = best.value, 0 * best.sd, root
    every[~is_outer], alone[~is_outer], factor[~is_outer, :-1] = value, own, slopes @ root
    factor[~is_outer, -1] = shared
    return MarginalEstimate(
        kind="mle",
        names=names,
        value=every,
        variance=np.vecdot(factor, factor) + alone,
        block=lambda keep: factor[keep] @ factor[keep].T + independent(alone)(keep),
        raised=best.raised,
        notes=(*best.notes, f"Integrated out {method}: {integrated}.", PREDICTED),
        derive=best.derive,
        log_density=best.log_density,
        outer=best,
        method=method,
        **more,
    )


@dataclass(frozen=True, eq=False)
class Shrunk:
    """The block (μ, θ₀, θ₁, …) at each of `tau`, where μ is `mu` ± `mu_sd` and θ ~ N(μ, τ²).

    Each θ is read as `y` ± `noise`·`errors`. With `about_mu`, the block has θ − μ for θ.
    """

    y: Array
    errors: Array
    tau: Array
    noise: Array
    mu: Array
    mu_sd: Array
    about_mu: bool = False
    width = 4

    @property
    def size(self) -> int:
        return len(self.y) + 1

    def __getitem__(self, keep: Indices) -> Gaussians:
        """μ itself is like a group that is shrunk all the way."""
        y, mu, tau = self.y[keep - 1], self.mu[:, None], self.tau[:, None]
        sigma = self.noise[:, None] * self.errors[keep - 1]
        shrunk = np.where(keep > 0, sigma**2 / (sigma**2 + tau**2), 1)
        kept = np.where(keep > 0, tau**2 / (sigma**2 + tau**2), 0)
        mean = shrunk * mu + kept * y
        if self.about_mu:
            mean, shrunk = np.where(keep > 0, kept * (y - mu), mu), np.where(keep > 0, -kept, 1)
        return Gaussians(mean, shrunk[..., None], self.mu_sd[:, None], np.sqrt(kept) * sigma)
