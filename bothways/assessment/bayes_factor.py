"""The Bayes factor of a model over a null within it, and how the prior's width moves that."""

import math
import pickle
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt

from bothways.assessment.evidence import Integrand, NoEvidenceError
from bothways.assessment.null_model import Trials, null_model
from bothways.assessment.rewriting import only, parameters_in, rewritten
from bothways.errors import InputError
from bothways.inference import join, split
from bothways.progress import progress
from bothways.results import Array, BayesFactor, Evidence, WidthScan
from bothways.results.names import variable_of
from bothways.results.pickling import dumps
from bothways.results.rounding import listed


def bayes_factor(full: Integrand, null: Mapping[str, Any]) -> BayesFactor:
    """If there is none, its `log` is NaN, and its notes say why."""
    try:
        return _Nested(full, null).factor()
    except InputError as error:
        why = str(getattr(error, "reason", error)).rstrip(".")
        return BayesFactor(notes=(f"{why[0].upper()}{why[1:]}.",))


class Widths:
    """Gives a test's Bayes factor under wider or narrower priors, from the model as it was."""

    def __init__(self, full: Integrand, null: Mapping[str, Any]) -> None:
        self.seed = int(full.rng.integers(2**63))
        self.stored = dumps((full.model, full.potentials, full.start, dict(null)))

    def __call__(self, factor: BayesFactor, widths: Array) -> WidthScan:
        model, potentials, start, null = pickle.loads(self.stored)
        full = Integrand(model, potentials, np.random.default_rng(self.seed), start)
        return _Nested(full, null).scan(factor, widths)


class _Nested:
    def __init__(self, full: Integrand, null: Mapping[str, Any]) -> None:
        self.full, self.values, self.trials = full, null, Trials(full.density)
        model, self.pins = null_model(full.model, full.density, null, self.trials)
        self.null = full.like(model)

    def factor(self) -> BayesFactor:
        try:
            mass = self._prior_mass(self.full)
        except NoEvidenceError as error:
            reason = error.reason.replace("the evidence", "the Bayes factor")
            raise NoEvidenceError(reason) from None
        try:
            null_mass = self._prior_mass(self.null)
        except NoEvidenceError:
            raise NoEvidenceError(
                "Given the null, the prior has no finite integral that could be found. Write the "
                "null as a model with a prior of its own, for bw.rank_models."
            ) from None
        whole, part = self.full.integral.over(mass), self.null.integral.over(null_mass)
        ratio = whole.over(part)
        method = "bridge sampling" if ratio.error else "exact"
        return BayesFactor(ratio.log_evidence, ratio.error, method, self._prior(), ratio.notes)

    def scan(self, factor: BayesFactor, widths: Array) -> WidthScan:
        """The prior is stretched about the null, by moving what the rest of the model sees."""
        model, names = self.full.model, [pin.name for pin in self.pins]
        if len(self.pins) > 1 and self._is_conditioned:
            raise InputError("the prior's width is varied for parameters, or one Deterministic")
        if not set(names) <= set(self.trials.stacks) - parameters_in(model, self.full.priors):
            raise InputError(
                f"the prior of {listed(names)} is discrete or has a Potential, so it has no width"
            )
        width = pytensor.shared(np.array(1.0))
        stretched = model
        for pin in self.pins:
            rv = stretched.named_vars[pin.name]
            stretched = rewritten(stretched, rv, pin.expression(stretched, width))
        logs, errors = np.full((2, len(widths)), np.nan)
        with progress("Varying the prior's width", len(widths)) as advance:
            for i, own in enumerate(widths):
                width.set_value(np.array(own))
                if self._stays_in_range(width):
                    try:
                        change = self.full.like(stretched).integral.over(self.full.integral)
                    except InputError:
                        continue
                    logs[i] = factor.log + change.log_evidence
                    errors[i] = math.hypot(factor.error, change.error)
                advance(1)
        return WidthScan(listed(list(self.values)), widths, logs, errors, factor.log)

    def _stays_in_range(self, width: Any) -> bool:
        model, density = self.full.model, self.full.density
        stacks = self.trials.stacks | {
            pin.name: self.trials.function(model, pin.expression(model, width))()
            for pin in self.pins
        }
        values = join(list(stacks.values()), density.parameters.shapes, len(self.trials.rows))
        return not np.isnan(density.coordinates(values)).any()

    @property
    def _is_conditioned(self) -> bool:
        return not set(map(variable_of, self.values)) <= {
            rv.name for rv in self.full.model.free_RVs
        }

    def _prior(self) -> str:
        weighs = any(pin.log_slope is not None for pin in self.pins)
        if weighs:
            return "your prior, conditioned on the null's value"
        if not self.null.model.free_RVs:
            return "none, as the null leaves no parameter"
        return "the other parameters keep their priors"

    @cached_property
    def _affected(self) -> set[str]:
        """The parameters whose prior the null can change. That of the others cancels."""
        model, before = self.full.model, set[str]()
        weights = self.null.priors[len(self.full.priors) :]
        found = {pin.name for pin in self.pins} | parameters_in(self.null.model, weights)
        terms = [parameters_in(model, [term]) for term in self.full.priors]
        lines = {rv.name: parameters_in(model, [rv]) for rv in model.free_RVs}
        while found != before:
            before = set(found)
            found |= {name for name, line in lines.items() if line & before}
            found = found.union(*(term for term in terms if term & before))
        return found

    def _prior_mass(self, side: Integrand) -> Evidence:
        """Over the affected parameters, with any others that govern them at some value."""
        model, whole = side.model, self.full
        # A Potential that the null has made a constant still belongs to the part.
        shared = {
            t.name for t in whole.priors if not parameters_in(whole.model, [t]) & self._affected
        }
        names = self._affected | {term.name for term in side.priors} - shared
        view = whole.density.all_parameters
        starts = split(
            [rv.name for rv in view.variables], view.shapes, view(whole.density.start[None])[0]
        )
        kept = [own for name, own in model.named_vars.items() if name in names]
        for name in parameters_in(model, kept) - names:
            model = rewritten(model, model.named_vars[name], pt.constant(starts[name]))
        return side.like(only(model, names)).prior_mass
