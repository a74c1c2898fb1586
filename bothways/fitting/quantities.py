"""What the experiment was for: derived quantities and inverted readings, in both schools."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bothways.fitting.inverse import Crossing, X
from bothways.fitting.peak import Peak
from bothways.formula.curve import Curve
from bothways.formula.numeric import linearise, value_of
from bothways.formula.tree import Tree
from bothways.results import Array, Distribution, Estimate, LeastSquares, Sampled
from bothways.results.sampled import by_name, derived_from

# Of an exact posterior: a mean is then good to 0.3% of an sd. The same fit gives the same numbers.
DRAWS, FEWEST_DRAWS, MOST_NUMBERS, SEED = 100_000, 4000, 8_000_000, 1
RARE = 0.002  # the share of the draws in which a quantity may have no value


@dataclass(frozen=True, eq=False)
class Quantities:
    curve: Curve
    crossings: list[Crossing]

    def __bool__(self) -> bool:
        return bool(self.curve.derived or self.crossings)

    def added_to_fit(self, fit: LeastSquares) -> LeastSquares:
        return replace(fit, derive=partial(self._frequentist, fit)) if self else fit

    def added_to_posterior(self, posterior: Estimate | None, peak: Peak | None) -> Estimate | None:
        if not (self and isinstance(posterior, Distribution)):
            return posterior
        return replace(posterior, derive=partial(self._bayesian, posterior, peak))

    def _frequentist(self, fit: LeastSquares) -> Estimate:
        from bothways.solvers.propagation import Function, propagated

        widening = self.curve.scatter.worth_for_curve**-0.5
        functions: dict[str, Function] = {
            name: partial(_derived, tree, fit.names) for name, tree in self.curve.derived.items()
        }
        for own in self.crossings:
            error = widening * (own.error or fit.noise_sd or 0.0)
            functions[own.name] = partial(_inverted, own, error, fit.names)
        readings = max((own.reading + 1 for own in self.crossings), default=0)
        return propagated(self.curve, fit, functions, readings)

    def _bayesian(self, posterior: Distribution, peak: Peak | None) -> Sampled:
        rng, size = (
            np.random.default_rng(SEED),
            len(posterior.names) + len(self.curve.derived) + len(self.crossings),
        )
        count = int(np.clip(MOST_NUMBERS // size, FEWEST_DRAWS, DRAWS))
        points = posterior.points if isinstance(posterior, Sampled) else posterior.draw(count, rng)
        values, count = by_name(posterior.names, points), len(points)
        found = {
            name: value_of(tree, values) + np.zeros(count)
            for name, tree in self.curve.derived.items()
        }
        noise: dict[int, Array] = {}
        for own in self.crossings:
            fresh = self.curve.scatter.draw(rng, count)
            error = own.error or values[str(self.curve.noise)]
            found[own.name] = own.solve(
                values, own.height + error * noise.setdefault(own.reading, fresh)
            )[0]
        notes = []
        for name, draws in found.items():
            if (share := np.mean(lost := ~np.isfinite(draws))) > RARE:
                notes.append(
                    f"{name} has no value in {share:.1%} of the draws, so it has no posterior."
                )
            elif share:
                draws[lost] = rng.choice(draws[~lost], lost.sum())
        columns = np.column_stack(list(found.values()))
        derived = derived_from(list(found), columns, points, notes=tuple(notes))
        return peak.without_doubtful_moments(derived, derived, values) if peak else derived


def _derived(tree: Tree, names: list[str], point: Array) -> tuple[float, Array]:
    value, slopes = linearise(tree, dict(zip(names, point, strict=False)), names, ())
    return float(value), np.pad(slopes, (0, len(point) - len(names)))


def _inverted(
    crossing: Crossing, error: float, names: list[str], point: Array
) -> tuple[float, Array]:
    values, place = dict(zip(names, point, strict=False)), len(names) + crossing.reading
    x, slope = crossing.solve(values, crossing.height + error * point[place])
    slopes = np.zeros(len(point))
    slopes[: len(names)], slopes[place] = (
        -linearise(crossing.tree, values | {X: x}, names, ())[1],
        error,
    )
    with np.errstate(divide="ignore", invalid="ignore"):  # at a turning point
        return float(x), slopes / slope
