"""The exact distribution of a linear model's likelihood ratios, at any size of sample."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from bothways.inference.linear.proof import LinearModel, linear_model_of
from bothways.inference.model.feedback import feedback_in
from bothways.inference.model.points import log_posterior
from bothways.inference.optimise.locate import Optimum
from bothways.results.levels import normal_quantile

# A bound is near if it lies within this many errors, or within Student's interval at this level.
NEAR_ERRORS, NEAR_LEVEL = 3.0, 0.95
NEAR_A_BOUND = "the best fit is on or near a bound"


@dataclass(frozen=True, eq=False)
class ExactTheory:
    """What holds for a linear model with `dof` = n − rank(X) residual degrees of freedom.

    It is exact for the quantities that `model.kinds` finds linear, unless there is an `obstacle`:
    a clause that says why not.
    """

    model: LinearModel
    dof: int
    obstacle: str = ""

    @property
    def noise_is_known(self) -> bool:
        return self.model.noise is None

    @property
    def inflation(self) -> float:
        """s/σ̂: the errors of least squares over those of the likelihood's curvature."""
        return 1.0 if self.noise_is_known else math.sqrt(self.model.count / self.dof)

    def quantile(self, level: float) -> float:
        """The half-width of an interval, in errors of least squares: z or t."""
        z = normal_quantile(level)
        return z if self.noise_is_known else float(-special.stdtrit(self.dof, (1 - level) / 2))

    def root_deviance(self, level: float) -> float:
        """√Δ(−2 ln L) at the ends of that interval."""
        t = self.quantile(level)
        return (
            t if self.noise_is_known else math.sqrt(self.model.count * math.log1p(t * t / self.dof))
        )

    def name_of_test(self, constraints: int, one_sided: bool) -> str:
        letter = (
            ("z" if constraints == 1 else "χ²") if self.noise_is_known else "tF"[constraints > 1]
        )
        return f"exact {'one-sided ' * one_sided}{letter} test"

    def p_value(self, deviance: float, constraints: int) -> float:
        """Of Δ(−2 ln L) under so many linear constraints: by χ², or F if the noise is estimated."""
        if self.noise_is_known:
            return float(special.chdtrc(constraints, deviance))
        ratio = special.expm1(deviance / self.model.count) * self.dof / constraints
        return float(special.fdtrc(constraints, self.dof, ratio))


def exact_theory(optimum: Optimum) -> ExactTheory | None:
    """For an MLE, as `fit.optimum` gives it. None unless the model is linear and Gaussian."""
    state = optimum.state
    if optimum.density.target != "mle" or optimum.ridges.escapes or not state.converged[0]:
        return None
    if (model := linear_model_of(optimum.density, optimum.fixed)) is None:
        return None
    theory = ExactTheory(model, model.freedom(optimum.movable))
    if theory.dof < 1 and not theory.noise_is_known:
        return None
    if not (obstacle := feedback_in(optimum.density, strict=True)) and _is_near(optimum, theory):
        obstacle = NEAR_A_BOUND
    return ExactTheory(model, theory.dof, obstacle)


def _is_near(optimum: Optimum, theory: ExactTheory) -> bool:
    """Whether the coefficients meet a bound, on the way along which any coordinate moves most."""
    density, state, noise = optimum.density, optimum.state, theory.model.noise
    if optimum.boundary.near_boundary.any() or optimum.boundary.constrained[0]:
        return True
    axes = state.sd[0] > 0
    if noise is not None:
        axes[noise.axis] = False
    directions = state.basis[0, axes] / state.sd[0, axes, None]
    reach = theory.inflation * max(theory.quantile(NEAR_LEVEL), NEAR_ERRORS)
    steps = reach * directions @ density.parameters.factor(state.point, state.basis)[0].T
    ends = density.parameters(state.point) + np.vstack([steps, -steps])
    return bool(np.isinf(log_posterior(density, ends)).any())
