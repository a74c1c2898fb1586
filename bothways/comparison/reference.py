"""With no closed form, PyMC is held to the exact posterior that is found in the model itself."""

from dataclasses import dataclass

import numpy as np

from bothways.comparison.optimality import check_optimality
from bothways.discovery import Discovered, Found, ModelDensity, check_identity, find_posterior
from bothways.errors import InputError
from bothways.inference import OUT_OF_REACH, Graphs
from bothways.results import Array, Check, Estimate, Posterior
from bothways.results.rounding import listed
from bothways.solvers.quadrature import QuadratureError

PEAK = ", of the peak alone (far from it, at a negligible density, the integral diverges)"
# A peak stands alone if cutting it off this much higher, in ln p, changes its sd by under 1%.
HIGHER_CUT, SAME_SD = 5.0, 0.01
# Draws of the reference, towards which an optimum is tried for a higher point.
RIVALS = 200


@dataclass(frozen=True, eq=False)
class ModelReference:
    """`peaks` are where the search for the posterior's mass found it."""

    posterior: Posterior
    method: str
    peaks: Array
    density: ModelDensity
    log_integral: float

    def checks(
        self, graphs: Graphs, best: Estimate, mode: Estimate, rng: np.random.Generator
    ) -> list[Check]:
        """It must be PyMC's own density, and must know of no point above the optima."""
        points = self.posterior.draw(RIVALS, rng)
        return [
            check_identity(self.posterior, self.density, rng),
            check_optimality(best, ModelDensity(graphs, "mle"), points, self.peaks),
            check_optimality(mode, ModelDensity(graphs, "map"), points, self.peaks),
        ]


def reference_from(exact: Discovered, graphs: Graphs) -> ModelReference:
    """An answer of `bw.exact` is held to this model, which may not be the one that it came from."""
    density, names = ModelDensity(graphs, "posterior"), exact.posterior.names
    if names != density.names:
        raise InputError(
            f"exact has {listed(names)}, but the model's parameters are {listed(density.names)}"
        )
    return ModelReference(exact.posterior, exact.method, exact.peaks, density, exact.log_integral)


def find_reference(graphs: Graphs, mode: Estimate, *, sampled: bool = True) -> ModelReference:
    """Raises an InputError if there is none. The optimiser's `mode` is one more place to look.

    A posterior that is improper only far from its peak may still have been `sampled`. Only then is
    the peak integrated alone, which is slow.
    """
    hint = mode.value if np.isfinite(mode.value).all() else None
    may_stand_alone = sampled and hint is not None
    try:
        found = find_posterior(graphs, hint=hint)
    except QuadratureError:
        if not (may_stand_alone and (peak := _peak_alone(graphs, mode.value))):
            raise
        return peak
    if may_stand_alone and not found.posterior.proper:
        return _peak_alone(graphs, mode.value) or _reference(found)
    return _reference(found)


def _peak_alone(graphs: Graphs, top: Array) -> ModelReference | None:
    """A tail that falls too slowly is cut off too, but then the answer depends on the cut."""
    peak = find_posterior(graphs, hint=top, depth=OUT_OF_REACH)
    if not peak.posterior.proper:
        return None
    narrower = find_posterior(graphs, hint=top, depth=OUT_OF_REACH - HIGHER_CUT)
    stands_alone = np.allclose(peak.posterior.sd, narrower.posterior.sd, rtol=SAME_SD, atol=0)
    return _reference(peak, PEAK) if stands_alone else None


def _reference(found: Found, remark: str = "") -> ModelReference:
    return ModelReference(
        found.posterior, found.method + remark, found.peaks, found.density, found.log_integral
    )
