"""A model with its best fit, from which data sets are simulated and refitted."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.inference import Assignment, Density, Fit, mle
from bothways.results import DEFAULT_LEVEL, Array, MarginalEstimate, PointEstimate
from bothways.studies.refits import Fits, observed_fits, simulated_fits
from bothways.studies.repeat import make_job


@dataclass
class Fitted:
    model: Any
    rng: np.random.Generator
    executor: Executor | None
    start: Assignment
    potentials: Mapping[str, str] | None

    @cached_property
    def estimate(self) -> PointEstimate:
        found = mle(self.model, start=self.start, potentials=self.potentials)
        if "not_converged" in found.raised:
            raise InputError(" ".join(["the model has no best fit.", *found.notes]))
        return found

    @cached_property
    def source(self) -> Density:
        """What draws the data. A model that cannot is refused here."""
        options = DEFAULT_LEVEL, None, None, self.potentials, (), 0
        return make_job(self.model, None, "map", "wald", *options, discrete=True).source

    @cached_property
    def fit(self) -> Fit:
        """Of the parameters that are refitted."""
        if discrete := self.source.graphs.parts.discrete:
            raise InputError(
                f"{discrete[0].name} is discrete, and refits of simulated data need continuous "
                "parameters: sum it out of the model, or put its value in the model"
            )
        fit = self.estimate.outer if isinstance(self.estimate, MarginalEstimate) else self.estimate
        if not isinstance(fit, Fit):
            raise InputError("every variable is integrated out, so there is nothing to refit")
        return fit

    @cached_property
    def best(self) -> Array:
        """The best fit, with any one of the equally good values where the data fix none."""
        reached = self.fit.view(self.fit.optimum.state.point)[0]
        return np.where(np.isnan(self.fit.value), reached, self.fit.value)

    @property
    def has_effects(self) -> bool:
        """Whether group effects are integrated out, and drawn anew for each simulated data set."""
        return len(self.best) < len(self.source.all_parameters.names)

    def simulated(self, truths: Array, *holds: Mapping[str, Any], **options: Any) -> list[Fits]:
        """Free fits, and then fits with each of `holds`. They start at their truths."""
        options |= {"executor": self.executor, "potentials": self.potentials}
        seed = int(self.rng.integers(2**63))
        return simulated_fits(self.model, truths, ({}, *holds), seed=seed, **options)

    def given(self, near: Array, hold: Mapping[str, Any], **options: Any) -> Fits:
        return observed_fits(self.model, near, hold, potentials=self.potentials, **options)
