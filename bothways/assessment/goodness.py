"""`bw.goodness_of_fit`: could the model have made these data?"""

import inspect
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from typing import Any

import numpy as np

from bothways.assessment.deviance import deviance_of
from bothways.assessment.fitted import Fitted
from bothways.assessment.pointwise import Pointwise, observed_data
from bothways.assessment.posterior import CHAINS, posterior_of
from bothways.errors import InputError
from bothways.inference import Assignment, Density, model_and
from bothways.results import Array
from bothways.results.goodness import GoodnessOfFit, Replicates
from bothways.results.rounding import listed
from bothways.studies.consistency import require_consistent
from bothways.studies.functions import call, real_numbers
from bothways.studies.simulate import LARGEST_SHAPE
from bothways.studies.source import simulate
from bothways.validate.arrays import random_generator, whole

# All the simulated data are held at once.
MOST_NUMBERS = 5e7
# By default there are as many data sets as hold this many numbers, within these limits.
USUAL_NUMBERS, FEWEST_SETS, MOST_SETS = 4e6, 200, 2000
FEWEST_DRAWS = 1000
# A statistic that varies by less than this share of its size is fixed by the fit.
CONSTANT = 1e-3


class StatisticError(InputError):
    """A fault in the user's function, which stops both sides."""


def goodness_of_fit(
    model: Any = None,
    statistic: Callable[..., float] | None = None,
    *,
    n: int | None = None,
    seed: int | None = None,
    draws: Any = None,
    executor: Executor | None = None,
    start: Assignment = None,
    potentials: Mapping[str, str] | None = None,
) -> GoodnessOfFit:
    """Compare a statistic of the data with that of `n` data sets from the model, both ways.

    The frequentist's come from the best fit, and each is fitted again. The Bayesian's come from the
    posterior: from `draws`, if they are given. The statistic is the deviance, or your own function
    `statistic(data)` or `statistic(data, parameters)` of dicts by variable name. A large value
    must mean a poor fit. By default `n` is 2,000, and as few as 200 for many observations.

    Returns a result with the `p_value` and the `predictive_p_value`, and their Monte Carlo `error`
    and `predictive_error`. One that does not exist is None, and `notes` say why.

    >>> print(bw.goodness_of_fit(model, seed=1))
    """
    model, statistic = model_and(model, statistic)
    fitted = Fitted(model, random_generator(seed), executor, start, potentials)
    measure = _Measure(fitted.source, statistic)
    size = sum(own.size for own in measure.observed.values())
    n = (
        int(np.clip(USUAL_NUMBERS / size, FEWEST_SETS, MOST_SETS))
        if n is None
        else whole("n", n, 1)
    )
    if n > (most := int(MOST_NUMBERS / size)):
        raise InputError(f"n must be at most {most:,} for so many observations, but it is {n:,}")
    notes: list[str] = []
    frequentist = bayesian = None
    try:
        frequentist = _from_best_fit(fitted, measure, n)
    except StatisticError:
        raise
    except InputError as error:
        notes.append(f"There is no frequentist p-value: {str(error).rstrip('.')}.")
    try:
        each = max(-(-n // CHAINS), FEWEST_DRAWS)
        posterior = posterior_of(model, fitted.source, draws, each, fitted.rng, start)
    except InputError as error:
        if draws is not None or frequentist is None:
            raise
        notes.append(f"There is no posterior predictive p-value: {str(error).rstrip('.')}.")
    else:
        count = min(n, len(posterior.points))
        points = posterior.points[np.arange(count) * len(posterior.points) // count]
        require_consistent(fitted.source, points[0])
        data = simulate(fitted.source, points, count, fitted.rng)
        bayesian = Replicates(measure(points, data), measure(points))
        notes += posterior.notes
    return GoodnessOfFit(
        statistic=measure.label,
        frequentist=frequentist,
        bayesian=bayesian,
        notes=(*notes, *measure.notes),
        has_power=measure.has_power,
    )


class _Measure:
    """The statistic at rows of parameters, of a data set for each or of the observed one."""

    def __init__(self, density: Density, function: Any) -> None:
        self.function, self.observed, parts = function, observed_data(density), density.graphs.parts
        self.label, self.notes, self.uses_parameters = "deviance", list[str](), True
        self.has_power = True
        if callable(function):
            name = getattr(function, "__name__", "")
            self.label = name if name.isidentifier() else "statistic"
            self.uses_parameters = _required_arguments(function) > 1
            self.variables = [*parts.parameters, *parts.deterministics]
            self._values = Pointwise(density, parts.in_values(self.variables))
        elif function is None:
            self._values, plain = deviance_of(density)
            if plain:
                self.has_power = False
                self.notes.append(
                    f"For {listed(plain)} the deviance is just −2 ln L, which can miss even a "
                    "gross misfit. Pass a statistic that looks for the fault that you fear."
                )
        else:
            raise InputError(
                f"statistic must be a function of the data, or None for the deviance, but it is "
                f"{function!r}"
            )

    def __call__(self, points: Array, data: Mapping[str, Any] | None = None) -> Array:
        if self.function is None:
            deviance = np.asarray(self._values(points, data)[0])
            if (np.isnan(deviance) & (points == 0).any(axis=1)).any():
                # A model with 1/φ in it has a limit on the bound φ = 0, but no value there.
                inside = self._values(np.where(points == 0, 1 / LARGEST_SHAPE, points), data)[0]
                return np.where(np.isnan(deviance), inside, deviance)
            return deviance
        if data is None and not self.uses_parameters:
            return np.full(len(points), self._one(None))
        stacks = self._values(points, data) if self.uses_parameters else None
        found = np.full(len(points), np.nan)
        for row in np.flatnonzero(~np.isnan(points).any(axis=1)):
            own = data and {name: stack[row] for name, stack in data.items()}
            pairs = zip(self.variables, stacks or (), strict=False)
            more = [{v.name: stack[row] for v, stack in pairs}] * self.uses_parameters
            found[row] = self._one(own, *more)
        return found

    def _one(self, data: Mapping[str, Any] | None, *parameters: Any) -> float:
        try:
            returned = call("the statistic", self.function, data or self.observed, *parameters)
            value = real_numbers("the statistic", returned)
        except InputError as error:
            raise StatisticError(str(error)) from error.__cause__
        if value.size != 1:
            raise StatisticError(f"the statistic must give one number, not the shape {value.shape}")
        if data is None and np.isnan(value):
            raise StatisticError("the statistic of the observed data is NaN")
        return float(value.item())


def _from_best_fit(fitted: Fitted, measure: _Measure, n: int) -> Replicates:
    best = fitted.best[None]
    if measure.uses_parameters and fitted.has_effects:
        raise InputError(
            "the group effects are integrated out of the fit, so it needs a statistic of the data "
            "alone"
        )
    if measure.uses_parameters or fitted.has_effects:
        (fits,) = fitted.simulated(best, n=n, task="Fitting simulated data")
        points, data = fits.estimates, fits.data
    else:
        require_consistent(fitted.source, best[0])
        points, data = best.repeat(n, axis=0), simulate(fitted.source, best, n, fitted.rng)
    if np.isnan(observed := measure(best)).any():
        raise InputError(f"the {measure.label} has no value at the best fit")
    simulated = measure(points if measure.uses_parameters else best.repeat(n, axis=0), data)
    known = np.append(simulated[np.isfinite(simulated)], observed)
    if (
        measure.function is None
        and len(known) > 1
        and np.ptp(known) < CONSTANT * np.abs(known).max(initial=1)
    ):
        measure.has_power = False
        raise InputError(
            "the fit gives every data set the same deviance, as when σ is estimated or there is a "
            "parameter for each observation. Pass a statistic, such as the largest residual"
        )
    return Replicates(simulated, observed)


def _required_arguments(function: Callable[..., Any]) -> int:
    with suppress(TypeError, ValueError):  # a built-in function may have no signature
        own = inspect.signature(function).parameters.values()
        return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in own)
    return 1
