"""`bw.evidence`: the chance of the data under a model, averaged over its prior."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm

from bothways.assessment.rewriting import only, roles_in
from bothways.diagnostics import diagnose, read_draws
from bothways.discovery import Found, find_posterior, prior_of
from bothways.errors import InputError
from bothways.inference import (
    NUMPY_MODE,
    Assignment,
    Density,
    SamplingWarning,
    bridge,
    graphs_of,
    model_or_current,
    prior_potentials,
    sample,
)
from bothways.results import Array, Evidence
from bothways.validate.arrays import random_generator

BRIDGE = "bridge sampling"
METHODS = "auto", "exact", "bridge"
CHAINS, DRAWS = 4, 2000
# In ln Z. With more error than this, or chains that mixed badly, a longer run is made.
GOOD_ENOUGH, LONGER = 0.03, 5
# With more observations a shorter run is tried first: it is dear, and the posterior near Gaussian.
MANY_OBSERVATIONS, SHORT = 2500, 500


class NoEvidenceError(InputError):
    """`reason` is a sentence."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"there is no evidence. {reason}")
        self.reason = reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason,)


def evidence(
    model: Any = None,
    *,
    seed: int | None = None,
    method: str = "auto",
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
) -> Evidence:
    """p(data) = ∫ likelihood × prior, which only a proper prior gives a meaning.

    It is exact where `bw.exact` applies, and otherwise found by bridge sampling. `method` may
    insist on "exact" or "bridge". An improper prior is refused, and so are chains that mixed badly.

    Returns the `log_evidence`, its standard `error` (0 if it is exact), and the `method`.

    >>> proper = bw.models.line(x, y, sigma=0.3, prior_cov=9 * np.eye(2))
    >>> print(bw.evidence(proper))
    """
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, but it is {method!r}")
    return Integrand(
        model_or_current(model), potentials, random_generator(seed), start, method
    ).evidence


@dataclass
class Integrand:
    """A model's prior × likelihood, as they are written. The model may have no parameters."""

    model: Any
    potentials: Mapping[str, str] | None
    rng: np.random.Generator
    start: Assignment = None
    method: str = "auto"

    def __post_init__(self) -> None:
        if not isinstance(self.model, pm.model.core.BaseModel):
            kind = type(self.model).__name__
            raise InputError(f"model must be a pm.Model, but it is of type {kind}")

    def like(self, model: Any) -> "Integrand":
        """For a model that was made from this one."""
        free = {rv.name for rv in model.free_RVs}
        start = {k: v for k, v in (self.start or {}).items() if k.partition("[")[0] in free}
        return Integrand(model, roles_in(model, self.potentials), self.rng, start or None)

    @cached_property
    def priors(self) -> list[Any]:
        """The Potentials that are part of the prior."""
        names = prior_potentials(self.model, self.potentials or {}, declared=True)
        return [term for term in self.model.potentials if term.name in names]

    @cached_property
    def evidence(self) -> Evidence:
        if not self.model.observed_RVs and len(self.priors) == len(self.model.potentials):
            raise NoEvidenceError("The model has no observed variable.")
        mass = self.prior_mass
        return self.integral.over(mass)

    @cached_property
    def prior_mass(self) -> Evidence:
        """The prior's own integral, which a Potential or an order can leave other than 1."""
        names = {term.name for term in self.priors}
        if not self.model.free_RVs:
            return self.like(only(self.model, names)).integral
        prior = prior_of(self.model, self.potentials)
        if prior.log_mass is not None:
            return Evidence(prior.log_mass, 0.0, "")
        if prior.unsolved is not None:
            return self.like(prior.unsolved).bridged
        advice = " Its height is then arbitrary, and so is the evidence: give a proper prior."
        raise NoEvidenceError(prior.reason + advice * bool(prior.improper))

    @cached_property
    def integral(self) -> Evidence:
        if not self.model.free_RVs:
            height = float(self.model.logp().eval(mode=NUMPY_MODE))
            return Evidence(height, 0.0, "exact, with no parameter to integrate over")
        if (found := self._exact) is None:
            return self.bridged
        if not found.posterior.proper:
            raise NoEvidenceError("The posterior is improper.")
        return Evidence(found.log_integral, 0.0, f"exact, by {found.method}")

    @cached_property
    def bridged(self) -> Evidence:
        result, problems, _ = self._sampled
        if problems:
            raise NoEvidenceError(" ".join(["The draws cannot be trusted.", *problems]))
        if math.isinf(result.error):
            raise NoEvidenceError("The posterior is too far from a Gaussian for bridge sampling.")
        return result

    @cached_property
    def draws(self) -> Array:
        """(chain, draw, parameter), of the posterior. Refused if they cannot be trusted."""
        if (found := self._exact) is not None:
            return found.posterior.draw(CHAINS * DRAWS, self.rng).reshape(CHAINS, DRAWS, -1)
        _, problems, draws = self._sampled
        if problems:
            raise InputError(" ".join(["the draws cannot be trusted.", *problems]))
        return draws

    @cached_property
    def density(self) -> Density:
        return Density(graphs_of(self.model, self.potentials, discrete=True), "posterior")

    @cached_property
    def _exact(self) -> Found | None:
        if self.method == "bridge":
            return None
        try:
            return find_posterior(graphs_of(self.model, self.potentials, discrete=True))
        except InputError:
            if self.method == "exact":
                raise
            return None

    @cached_property
    def _sampled(self) -> tuple[Evidence, tuple[str, ...], Array]:
        names = self.density.all_parameters.names
        short = [SHORT] if self.density.observations > MANY_OBSERVATIONS else []
        for count in (*short, DRAWS, LONGER * DRAWS):
            seed = int(self.rng.integers(2**63))
            with warnings.catch_warnings(action="ignore", category=SamplingWarning):
                tree = sample(self.model, draws=count, chains=CHAINS, seed=seed, start=self.start)
            read = read_draws(tree, names)
            draws, mixing = np.moveaxis(read.values, 0, -1), diagnose(read)
            found = bridge(self.density, draws, self.rng)
            if mixing.reliable and found.error < GOOD_ENOUGH:
                break
        return Evidence(*found, BRIDGE, mixing.remarks), mixing.problems, draws
