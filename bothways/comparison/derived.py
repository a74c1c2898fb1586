"""A model's Deterministics on the exact side, from the exact posterior's independent draws."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bothways.checking.derived import check_derived
from bothways.checking.summary import check_summary
from bothways.inference import Fit, View
from bothways.results import Check, Estimate, Posterior, Sampled, Solution
from bothways.results.sampled import derived_from
from bothways.results.selection import LONGEST_DERIVED, short_derived

# Ten times the usual sample, unless long Deterministics would make that too much to hold.
MOST_DRAWS, FEWEST_DRAWS, MOST_VALUES = 40_000, 2_000, 8_000_000
# The same posterior always gives the same numbers.
SEED = 0xDE21_7ED


def with_deterministics(exact: Solution, mode: Estimate) -> Solution:
    """`exact`, whose posterior has the model's Deterministics if it has every parameter."""
    posterior = exact.posterior
    if not (isinstance(mode, Fit) and posterior.proper and set(mode.names) == set(posterior.names)):
        return exact
    density = mode.optimum.density
    if not (variables := density.graphs.parts.deterministics):
        return exact
    derive = partial(_derived, posterior, density.view(variables))
    return replace(exact, posterior=replace(posterior, derive=derive))


def check_deterministics(
    tree: Any, sampled: Estimate, exact: Solution | None, level: float
) -> list[Check]:
    """Those that are quoted: their summary, and their draws where the exact side has them too."""
    if sampled.derived is None or not (names := short_derived(sampled.derived.names)):
        return []
    finite = [name for name in names if np.isfinite(sampled.derived[name].interval()).all()]
    checks = [check_summary(sampled.derived.subset(finite), tree, level)] if finite else []
    reference = None if exact is None else exact.posterior.derived
    if isinstance(reference, Sampled) and isinstance(sampled, Sampled) and not sampled.problems:
        checks.append(check_derived(tree, reference, [n for n in names if n in reference]))
    return checks


def _derived(posterior: Posterior, view: View) -> Sampled:
    """Long Deterministics wait until they are asked for, so that they cost the others no draws."""
    sizes = zip(view.variables, map(math.prod, view.shapes), strict=True)
    short = [variable for variable, size in sizes if size <= LONGEST_DERIVED]
    if not short or len(short) == len(view.variables):
        return _drawn(posterior, view)
    return _drawn(posterior, view.density.view(short), derive=partial(_drawn, posterior, view))


def _drawn(posterior: Posterior, view: View, **more: Any) -> Sampled:
    density = view.density
    count = int(np.clip(MOST_VALUES // len(view.names), FEWEST_DRAWS, MOST_DRAWS))
    points = posterior.draw(count, SEED)
    coordinates = density.coordinates(points[:, [*map(posterior.index, density.parameters.names)]])
    # A draw that rounds onto a bound has no coordinates.
    inside = np.isfinite(coordinates).all(axis=1)
    count = int(inside.sum())
    note = (
        f"The exact side's Deterministics come from {count:,} independent draws, so their means "
        f"are good to about {1 / math.sqrt(count):.1%} of an sd."
    )
    values = view(coordinates[inside])
    return derived_from(
        view.names, values, points[inside], labels=view.labels, notes=(note,), **more
    )
