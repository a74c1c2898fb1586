"""What was integrated out, predicted from the fit: the conditional mode, and its errors.

To first order a quantity's error has two independent parts: that of the effects given the
parameters, and that which the parameters' own errors pass on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pytensor.scalar as ps
from pymc.logprob.transforms import LogOddsTransform, LogTransform, SimplexTransform
from pytensor.compile.ops import ViewOp
from scipy import sparse

from bothways.inference.compile.structure import Variable
from bothways.inference.fit import Fit
from bothways.inference.marginal.block import Conditional
from bothways.inference.marginal.cholesky import Cholesky
from bothways.inference.marginal.density import Marginal
from bothways.inference.marginal.joint import Joint
from bothways.inference.marginal.sparsity import Sparsity
from bothways.inference.marginal.structure import design_of
from bothways.inference.model.density import View
from bothways.inference.model.dependence import Indices
from bothways.inference.model.support import op_of
from bothways.results import Array, Estimate, MarginalEstimate
from bothways.results.marginal import NO_SPREAD, PREDICTED
from bothways.results.rounding import listed
from bothways.validate.arrays import EPSILON

# In sd, for the differences that give each part. They are longer where rounding is coarse.
STEP, LONGEST_STEP = 1e-3, 0.1


@dataclass(frozen=True, eq=False)
class Errors:
    """The covariance is passed·passedᵀ + slopes·H⁻¹·slopesᵀ, where H is the first of `factor`."""

    passed: Array
    slopes: sparse.csr_array
    factor: Cholesky

    @property
    def variance(self) -> Array:
        return np.asarray(
            np.square(self.passed).sum(axis=1) + self.factor.variances_of(self.slopes)
        )

    def __call__(self, keep: Indices) -> Array:
        own, first = self.slopes[keep], np.zeros(len(keep), dtype=np.intp)
        given = own @ self.factor.solve(own.toarray(), first).T
        return np.asarray(self.passed[keep] @ self.passed[keep].T + given)


@dataclass(frozen=True, eq=False)
class Predictor:
    fit: Fit
    density: Marginal

    @cached_property
    def _centre(self) -> Conditional:
        return self.density.conditional(self.fit.optimum.state.point)

    @cached_property
    def pooled(self) -> Array | None:
        has_escaped = "not_converged" in self.fit.raised
        return self.density.pooled(self.fit.optimum.state.point[0]) if has_escaped else None

    def estimate(self, variables: Sequence[Variable], outer: Estimate | None) -> MarginalEstimate:
        """`outer` has those of the variables' elements that do not depend on the block."""
        optimum, view = self.fit.optimum, self.density.joint.view(variables)
        state = optimum.state
        inner = self._centre.points[0, self.density.integral.block.places]
        size = np.abs(np.append(state.point[0], inner))
        sd = np.append(state.sd[0], np.sqrt(np.abs(self._centre.factor.variances[0])))
        rounding = EPSILON * np.fmax.reduce(size[sd > 0] / sd[sd > 0], initial=0)
        step = float(np.clip(rounding**0.25, STEP, LONGEST_STEP))
        steps = np.vstack(step * np.array([1, -1, 2, -2])[:, None, None] * state.basis[0].T)
        # On a bound, the coordinate is taken to its limit, and has no error to pass on.
        centre = state.point + optimum.ridges.push
        with np.errstate(all="ignore"):
            values = self._predicted(view, centre + np.vstack([0 * steps[:1], steps]))
            value, (ahead, behind, far_ahead, far_behind) = values[0], np.split(values[1:], 4)
            passed = (8 * (ahead - behind) - (far_ahead - far_behind)).T / (12 * step)
            errors = Errors(passed, self._slopes(view, centre), self._centre.factor)
            variance = errors.variance
            lost = optimum.ridges.unfixed(
                lambda points: self._predicted(view, points), state, np.sqrt(variance)
            )
        lost |= "not_converged" in self.fit.raised
        place = {name: i for i, name in enumerate(view.names)}
        own = np.array([place[name] for name in (outer.names if outer else ())], dtype=np.intp)
        value[lost] = variance[lost] = passed[lost] = np.nan
        if self.pooled is not None:
            value = view(self.pooled)[0]
        if outer is not None:
            value[own], variance[own], passed[own] = outer.value, outer.sd**2, outer.factor
        sizes = [int(np.prod(shape)) for shape in view.shapes]
        return MarginalEstimate(
            kind="mle",
            names=view.names,
            value=value,
            variance=variance,
            block=errors,
            labels=view.labels,
            raised=frozenset() if outer is None else outer.raised,
            notes=() if outer is None else outer.notes,
            log_density=self.fit.log_density,
            outer=outer,
            ceilings=np.repeat([self._ceiling(v) for v in variables], sizes),
            method=self.density.integral.method,
            reml=bool(_coefficients(self.density)),
        )

    def derived(self) -> MarginalEstimate | None:
        variables = self.density.joint.graphs.parts.deterministics
        return self.estimate(variables, self.fit.derived) if variables else None

    def _predicted(self, view: View, points: Array) -> Array:
        whole = self.density.conditional(points - self.fit.optimum.ridges.push).points
        whole[:, self.density.outer] = points
        return view(whole)

    def _slopes(self, view: View, centre: Array) -> sparse.csr_array:
        """Of the view's elements, along the block's coordinates."""
        whole = self._centre.points.copy()
        whole[:, self.density.outer] = centre
        pieces, count = [], 0
        for own in (view.density.view([v]) for v in view.variables):
            rows, columns, slopes = self._slopes_of(own, whole)
            pieces.append((count + rows, columns, slopes))
            count += int(np.prod(own.shapes[0]))
        rows, columns, slopes = map(np.concatenate, zip(*pieces, strict=True))
        shape = count, len(self.density.integral.block.places)
        return sparse.csr_array((slopes, (rows, columns)), shape=shape)

    def _slopes_of(self, view: View, whole: Array) -> tuple[Indices, Indices, Array]:
        """The rows, columns and values of one variable's entries."""
        joint, block = view.density.graphs, self.density.integral.block
        assert isinstance(joint, Joint)
        design = design_of(view.density, view.mapped.values.inputs)
        key = *view.variables, *self.density.integrated, design
        rows, columns, colour = joint.known.get(key, lambda: _pattern(joint, view, block.places))
        slopes = np.empty(len(rows))
        if not len(rows):
            return rows, columns, slopes
        if colour is None:
            count = int(np.prod(view.shapes[0]))
            each = view.gradient(np.repeat(whole, count, axis=0), np.eye(count))
            return rows, columns, each[rows, block.places[columns]]
        steps = STEP * np.sqrt(self._centre.factor.variances[0])
        for own in range(colour.max() + 1):
            moves = np.outer([1, -1], steps * (colour == own))
            ahead, behind = view(block.shifted(np.repeat(whole, 2, axis=0), moves))
            read = colour[columns] == own
            slopes[read] = (ahead - behind)[rows[read]] / (2 * steps[columns[read]])
        return rows, columns, slopes

    def _ceiling(self, variable: Variable) -> float:
        """1 for a chance, infinite for what is positive, and NaN for anything else."""
        transform = self.density.joint.graphs.parts.transforms.get(variable)
        while isinstance(op := op_of(variable), ps.Identity | ViewOp):
            (variable,) = variable.owner.inputs
        if isinstance(transform, LogOddsTransform | SimplexTransform) or isinstance(op, ps.Sigmoid):
            return 1.0
        return np.inf if isinstance(transform, LogTransform) or isinstance(op, ps.Exp) else np.nan


def _pattern(joint: Joint, view: View, places: Indices) -> tuple[Indices, Indices, Indices | None]:
    """The rows and columns at which a variable's elements may change with the block's coordinates.

    Coordinates of one colour meet in no element, and so can be moved together. There are no
    colours if a gradient of each element takes fewer evaluations.
    """
    dependence = joint.dependence_of(view.density, view.mapped.outputs, summands=False)
    pattern = sparse.csr_array(dependence.pattern[:, places])
    if not view.mapped.outputs[0].dtype.startswith("float"):
        pattern = sparse.csr_array(pattern.shape)
    rows, columns = pattern.nonzero()
    if not len(rows) or pattern.shape[0] <= np.diff(pattern.indptr).max():
        return rows, columns, None
    return rows, columns, Sparsity(sparse.csr_array(pattern.T @ pattern)).colour


def with_predictions(fit: Fit) -> MarginalEstimate:
    """The fit of a marginal likelihood, with what was integrated out back among its names."""
    density = fit.optimum.density
    assert isinstance(density, Marginal)
    predictor, joint = Predictor(fit, density), density.joint.graphs
    if predictor.pooled is not None:
        fit = replace(fit, notes=(NO_SPREAD,))
    estimate = predictor.estimate(joint.free, fit)
    notes = (*fit.notes, *how_integrated(density), PREDICTED)
    return replace(estimate, notes=notes, derive=predictor.derived)


def _coefficients(density: Marginal) -> list[str]:
    return [rv.name for rv in density.integrated if rv.name not in density.effects]


def how_integrated(density: Marginal) -> list[str]:
    joint, effects = density.joint.graphs, density.effects
    assert isinstance(joint, Joint)
    flat = _coefficients(density)
    sentences = {
        f"Integrated out {density.integral.method}: {listed(effects)}.": effects,
        f"REML: the coefficients ({listed(flat)}) are integrated out, with flat priors.": flat,
    }
    tied = [v.name for v in joint.tied]
    sentences[f"The Potential {listed(tied)} counts as part of their density, as written."] = tied
    return [sentence for sentence, names in sentences.items() if names]
