"""`bw.exact`: the exact posterior of a user's own model."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from pytensor.compile import SharedVariable

from bothways.discovery.identity import require_identity
from bothways.discovery.posterior import Found, find_posterior
from bothways.discovery.prior import PriorMass, prior_of
from bothways.discovery.structure import Structure
from bothways.errors import InputError
from bothways.inference import Graphs, Values, graphs_of, map_estimate, mle, model_or_current
from bothways.results import Array, Estimate, Fact, Kind, Solution
from bothways.results.facts import OWN_PRIOR
from bothways.results.pickling import dumps

# A structure outlives only new observed values, and those run the same compiled code.
_audited: WeakSet[Structure] = WeakSet()
# While its graphs last, a model changes only in its data, so one pickle serves.
_pickles: WeakKeyDictionary[Graphs, bytes] = WeakKeyDictionary()


class Later:
    """What is worked out only if it is asked for, from a copy of the model as it was."""

    def __init__(
        self, model: Any, graphs: Graphs, potentials: Mapping[str, str] | None, found: Found
    ) -> None:
        self.potentials, self.names = dict(potentials or {}), found.posterior.names
        data = found.density.data
        containers = [own for own in data if isinstance(own, SharedVariable)]
        self.contents = [data[own] for own in containers]
        try:
            self.stored = _pickles[graphs] = _pickles.get(graphs) or dumps((model, containers))
        except (TypeError, pickle.PicklingError):
            # One that cannot be copied may be changed later, so nothing can wait.
            self.model = model
            self.__dict__ = self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {"mle": self.mle, "map": self.map, "prior": self.prior}

    @cached_property
    def model(self) -> Any:
        model, containers = pickle.loads(self.stored)
        for container, content in zip(containers, self.contents, strict=True):
            container.set_value(content)
        return model

    @cached_property
    def mle(self) -> Estimate:
        try:
            return mle(self.model, potentials=self.potentials)
        except InputError as error:
            return self._missing("mle", error)

    @cached_property
    def map(self) -> Estimate:
        try:
            return map_estimate(self.model)
        except InputError as error:
            return self._missing("map", error)

    @cached_property
    def prior(self) -> PriorMass:
        return prior_of(self.model, self.potentials)

    def _missing(self, kind: Kind, error: InputError) -> Estimate:
        why = str(error)
        return Estimate.missing(kind, self.names, "not_converged", f"{why[0].upper()}{why[1:]}.")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Discovered(Solution):
    """A Solution whose posterior comes from the model itself. Its MLE and MAP are PyMC's.

    `log_integral` is that of prior × likelihood as they are written, and `prior_mass` says whether
    the prior is proper. `peaks` are the points of high density that the search found.
    """

    log_integral: float
    peaks: Array
    later: Later

    def _mle(self) -> Estimate:
        return self.later.mle

    def _map(self) -> Estimate:
        return self.later.map

    def _log_evidence(self) -> float | None:
        log_mass = self.prior_mass.log_mass
        return None if log_mass is None else self.log_integral - log_mass

    mle: Estimate = field(init=False, default=cached_property(_mle))  # type: ignore[assignment]
    map: Estimate = field(init=False, default=cached_property(_map))  # type: ignore[assignment]
    log_evidence: float | None = field(init=False, default=cached_property(_log_evidence))  # type: ignore[assignment]

    @property
    def prior_mass(self) -> PriorMass:
        return self.later.prior

    def own_facts(self, level: float) -> list[Fact]:
        return [Fact("Evidence", f"none. {self.prior_mass.reason}")] * (self.log_evidence is None)


def exact(model: Any = None, *, potentials: Mapping[str, str] | None = None) -> Discovered:
    """The posterior with no sampling, if the model has a structure that allows it.

    Up to three continuous parameters are integrated by quadrature and discrete ones are summed
    over, if the rest are then Gaussian or conjugate. Independent parts count separately. Any other
    model is refused with an InputError that says what stood in the way.

    Returns a Solution. Its `posterior` has means, sds, intervals, cdfs, independent draws and the
    Deterministics, and `method` says what was found. `log_evidence` is None under an improper
    prior. `mle` and `map` are those of `bw.mle` and `bw.map_estimate`, found on first use.

    >>> print(bw.exact(model).posterior["slope"].cdf(1))
    """
    model = model_or_current(model)
    graphs = graphs_of(model, potentials, discrete=True)
    found = find_posterior(graphs)
    if found.posterior.proper and found.structure not in _audited:
        require_identity(found.posterior, found.density, found.draws)
        _audited.add(found.structure)
    return Discovered(
        posterior=found.posterior,
        n=count_observations(graphs, found.density.data),
        prior=OWN_PRIOR,
        method=found.method,
        log_integral=found.log_integral,
        peaks=found.peaks,
        later=Later(model, graphs, potentials, found),
    )


def count_observations(graphs: Graphs, data: Values) -> int:
    return sum(np.size(data[value]) for value in graphs.observed.values())
