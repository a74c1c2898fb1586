"""Student's intervals for a linear model whose noise is estimated, read from its MLE."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from bothways.inference.compile.structure import Variable
from bothways.inference.linear.theory import ExactTheory
from bothways.inference.model.density import Mask
from bothways.inference.optimise.locate import Optimum
from bothways.inference.profile.peaks import intervals_of, peak_at
from bothways.inference.profile.poles import past_poles
from bothways.results import Array, Estimate, LeastSquares
from bothways.results.estimate import Factored
from bothways.results.rounding import counted, listed
from bothways.results.selection import by_variable_name

# A relative change of σ, across which a function of it is differenced.
STEP = 1e-4


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Student(Factored, LeastSquares):
    """`noise_sd` is that of the first observation. Functions of the noise are taken at s, not σ̂.

    What is neither `linear` nor `of_noise` has the profile interval at Student's threshold.
    """

    best: Estimate
    optimum: Optimum
    theory: ExactTheory
    variables: list[Variable]
    linear: Mask
    of_noise: Mask

    def __post_init__(self) -> None:
        every = list(range(len(self.names)))
        object.__setattr__(self, "ends", lambda level: self.intervals_at(every, level))

    @cached_property
    def derived(self) -> Estimate | None:
        if self.best.derived is None:
            return None
        deterministics = self.optimum.density.graphs.parts.deterministics
        return student_of(self.best.derived, deterministics, self.optimum, self.theory)

    def goodness(self) -> str:
        degrees = counted(self.dof, "degree")
        return f"The noise is estimated from the residuals, on {degrees} of freedom."

    def intervals_at(self, keep: list[int], level: float) -> Array:
        optimum, theory, rows = self.optimum, self.theory, np.array(keep, dtype=np.intp)
        view, model = optimum.density.view(self.variables), theory.model
        sd = self.sd[rows]
        ends = self.value[rows, None] + theory.quantile(level) * np.outer(sd, [-1, 1])
        if (own := self.of_noise[rows]).any():
            assert model.noise is not None
            found = model.noise.intervals(view, optimum.state.point, model.count, self.dof, level)
            ends[own] = found[0, rows[own]]
        if (curved := ~(self.linear | self.of_noise)[rows] & (sd > 0)).any():
            z, peak = theory.root_deviance(level), peak_at(optimum)
            found = intervals_of(optimum, peak, view, self.value, z, rows[curved])
            (ends[curved],) = past_poles(peak, view, found[None], z, rows[curved])
        return ends


def student_of(
    best: Estimate, variables: list[Variable], optimum: Optimum, theory: ExactTheory
) -> Student:
    """`best` is the MLE of `variables`."""
    noise, view = theory.model.noise, optimum.density.view(variables)
    assert noise is not None
    assert best.factor is not None
    linear, of_noise = theory.model.kinds(variables)
    (points,) = noise.moved(optimum.state.point, theory.inflation * np.exp([0, -STEP, STEP]))
    at_s, below, above = view(points)
    value, factor = np.where(of_noise, at_s, best.value), best.factor * theory.inflation
    # The error of ln s is 1/√(2·dof), and it is independent of the coefficients'.
    along = optimum.state.basis[0, noise.axis] / optimum.state.sd[0, noise.axis]
    along *= np.sign(points[2, noise.axis] - points[1, noise.axis]) or 1
    errors = (above - below) / (2 * STEP) / math.sqrt(2 * theory.dof)
    factor[of_noise] = np.outer(errors[of_noise], along)
    curved = list(by_variable_name(list(compress(best.names, ~linear & ~of_noise))))
    note = (
        f"The interval of {listed(curved)}, which is not linear in the coefficients, is the "
        "profile one at Student's threshold, and only approximate."
    )
    return Student(
        kind="least_squares",
        interval_kind="confidence",
        names=best.names,
        value=value,
        cov=factor[:0],
        factor=factor,
        raised=best.raised,
        notes=(*best.notes, *[note] * bool(curved)),
        labels=best.labels,
        dof=theory.dof,
        noise_sd=float(np.exp(noise.level(points[:1, noise.axis]))[0]),
        best=best,
        optimum=optimum,
        theory=theory,
        variables=variables,
        linear=linear,
        of_noise=of_noise,
    )
