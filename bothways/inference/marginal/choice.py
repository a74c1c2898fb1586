"""From a model and the options `integrate` and `reml`, the likelihood to maximise."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bothways.errors import InputError
from bothways.inference.marginal.density import Marginal
from bothways.inference.marginal.effects import effects_of
from bothways.inference.marginal.joint import Joint, joint_of
from bothways.inference.model.assignments import flatten
from bothways.inference.model.density import Density
from bothways.inference.model.dependence import dependence_of
from bothways.inference.model.graphs import Graphs
from bothways.results.names import variable_of
from bothways.results.rounding import listed

type Names = str | Sequence[str] | None

# Beyond this, REML's errors have fewer than five digits.
MOST_COLLINEAR = 1e10


def likelihood_from(
    graphs: Graphs,
    integrate: Names = None,
    reml: bool = False,
    fixed: Mapping[str, Any] | None = None,
) -> Density:
    """A Marginal if there is anything to integrate out, and otherwise the plain likelihood."""
    if not isinstance(reml, bool | np.bool_):
        raise InputError(f"reml must be True or False, but it is {reml!r}")
    parts = graphs.parts
    if integrate is None:
        names = [] if parts.discrete else effects_of(parts)
    else:
        names = _checked(graphs, integrate)
    if not names and not reml:
        return Density(graphs, "mle")
    if parts.discrete:
        raise InputError(
            f"nothing can be integrated out beside the discrete {parts.discrete[0].name}: put its "
            "value in the model, or use bw.sample"
        )
    held = {variable_of(str(name)) for name in fixed or ()}
    if clash := [name for name in names if name in held]:
        raise InputError(
            f"{listed(clash)} is integrated out, and cannot be fixed: pass integrate=[] to keep "
            "the effects as parameters"
        )
    names += [rv.name for rv in parts.missing]
    parts.require_data_fit(data := parts.read())
    joint = Density(joint_of(parts, names), "mle", data)
    if not reml:
        return Marginal.over(joint, names)
    marginal = Marginal.over(joint, [*names, *_coefficients(joint, names, fixed or {})])
    _require_separable(marginal)
    return marginal


def start_among(density: Density, start: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    """Without what is integrated out, which needs no start."""
    if not (start and isinstance(density, Marginal)):
        return start
    flatten(density.joint, "start", start)
    kept = {rv.name for rv in density.graphs.free}
    return {name: value for name, value in start.items() if variable_of(name) in kept}


def _checked(graphs: Graphs, integrate: Any) -> list[str]:
    names = [integrate] if isinstance(integrate, str) else integrate
    if not isinstance(names, Iterable):
        raise InputError(f"integrate must be a list of variables' names, but it is {integrate!r}")
    names, known = [getattr(v, "name", v) for v in names], [rv.name for rv in graphs.free]
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"integrate names {unknown[0]!r}, but the free variables are {', '.join(known)}: name "
            "whole variables, and of effects written as mu + tau*z, name z"
        )
    return [name for name in known if name in names]


def _coefficients(density: Density, effects: list[str], fixed: Collection[str]) -> list[str]:
    """The variables in which the model is Gaussian, together with its effects."""
    joint = density.graphs
    assert isinstance(joint, Joint)
    parts, free = joint.parts, joint.free
    terms = [parts.factors[v] for v in (*parts.observed, *parts.likelihoods, *joint.effects)]
    in_values, in_coordinates = dependence_of(parts, density.data, terms), joint.dependence(density)

    def is_gaussian(names: Collection[str], dependence: Any = in_coordinates) -> bool:
        marked = np.array([rv.name in names for rv in free])[dependence.owners]
        return bool(dependence.is_quadratic(marked))

    found: list[str] = []
    for rv in free if is_gaussian(effects) else ():
        if rv.name in (*effects, *fixed):
            continue
        if is_gaussian([*effects, *found, rv.name]) and joint.transforms[rv] is None:
            found.append(rv.name)
        elif is_gaussian([*effects, *found, rv.name], in_values):
            raise InputError(
                f"REML integrates each coefficient over all numbers, but the prior of {rv.name} "
                "limits its range: give it a Normal or Flat prior"
            )
    if partly := [name for name in fixed if variable_of(name) in found]:
        raise InputError(
            f"with reml=True, {partly[0]} cannot be fixed alone: fix all or none of it"
        )
    if not found and not (effects and is_gaussian(effects)):
        raise InputError(
            "REML is for Gaussian noise and effects about a mean that is linear in its "
            "coefficients, which this model's is not: leave reml out"
        )
    return found


def _require_separable(marginal: Marginal) -> None:
    factor = marginal.integral.conditional(marginal.joint.start[None], np.zeros(1, np.intp)).factor
    if not (factor.positive[0] and factor.inflation[0] < MOST_COLLINEAR):
        raise InputError(
            "REML cannot tell the coefficients apart: drop a column that the others add up to, or "
            "subtract its mean from one that is far from zero"
        )
