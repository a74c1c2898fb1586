"""Any formula: y = f(columns; parameters) + noise."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from bothways.formula.curve import pose
from bothways.formula.initial import initial_values
from bothways.formula.limits import guarded
from bothways.formula.search import find_start
from bothways.formula.tree import FUNCTIONS, evaluate

# Least squares searches with seed 0. A second search is a check only if it tries other points.
OWN_CANDIDATES = 1
FINE = np.float64(2**52)


def curve(
    formula: str,
    data: Any,
    y: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    noise_cov: ArrayLike | None = None,
    poisson: bool = False,
    priors: Mapping[str, str] | None = None,
    fixed: Mapping[str, float] | None = None,
    start: Mapping[str, float] | None = None,
    search: bool = True,
) -> pm.Model:
    """`data` maps the formula's columns to their values, or is the column x; other names are
    parameters, flat unless `priors` has text such as `{"tau": "LogNormal(0, 1)"}`.

    The initial values are a rough guess from the raw data, helped by `start`.

    Returns a `pm.Model` of the formula's parameters.

    >>> bw.models.curve("a + b*log(t)", {"t": x}, y, sigma=0.3)
    """
    problem = pose(
        formula, data, y, sigma,
        noise_cov=noise_cov, poisson=poisson, priors=priors, fixed=fixed, start=start,
    )  # fmt: skip
    guess = find_start(problem, search=search, seed=OWN_CANDIDATES).values
    initial = initial_values(problem, guess)
    tree = guarded(problem.tree, problem.columns | guess, problem.names)

    with pm.Model() as model:

        def unused(name: str) -> str:
            while name in model.named_vars or name in problem.priors or name == problem.noise:
                name = f"data_{name}"
            return name

        def parameter(name: str) -> Any:
            prior = problem.priors[name]
            given = {k: pm.Data(unused(f"{name}_{k}"), v) for k, v in prior.arguments.items()}
            return getattr(pm, prior.family)(name, **given, initval=initial.get(name))

        values = {
            name: pm.Data(unused(name if name.isidentifier() else "column"), column)
            for name, column in problem.columns.items()
        }
        values |= {name: parameter(name) for name in problem.names}
        observed = pm.Data(unused("y"), problem.y)
        mean = pt.broadcast_to(evaluate(tree, values, OPERATIONS), observed.shape)

        if problem.poisson:
            pm.Poisson(unused("observed"), mean, observed=observed)
        elif problem.noise_cov is not None:
            root = pm.Data(unused("noise_root"), np.linalg.cholesky(problem.noise_cov))
            pm.MvNormal(unused("observed"), mean, chol=root, observed=observed)
        else:
            if problem.noise is None:
                noise = pm.Data(unused("sigma"), problem.sigma)
            elif problem.noise in problem.priors:
                noise = parameter(problem.noise)
            else:
                noise = pm.HalfFlat(problem.noise, initval=initial[problem.noise])
                pm.Potential(unused("prior_noise"), -pt.log(noise))
            pm.Normal(unused("observed"), mean, noise, observed=observed)
    return model


def power(base: Any, exponent: Any) -> Any:
    """base ** exponent, with derivatives that stay finite in rows where the base is zero."""
    if isinstance(exponent, float) and exponent.is_integer():
        return base**exponent
    zero = pt.eq(base, 0)
    at_zero = pt.switch(pt.gt(exponent, 0), 0.0, pt.switch(pt.lt(exponent, 0), np.inf, 1.0))
    return pt.switch(zero, at_zero, pt.switch(zero, 1.0, base) ** exponent)


def at_limit(result: Any) -> Any:
    """The result of one operation, with no derivative in rows where it meets an infinity."""
    operation, arguments = result.owner.op, result.owner.inputs
    # Rounding stops a gradient. PyMC's rewrites would remove a `disconnected_grad`.
    held = [pt.sign(own) * pt.ceil(abs(own) * FINE) / FINE for own in arguments]
    rows = pt.isinf(limit := operation(*held))
    for argument in arguments:
        rows |= pt.isinf(argument)
    return pt.switch(rows, limit, operation(*(pt.switch(rows, 0.5, own) for own in arguments)))


def _in_double(operation: Callable[..., Any]) -> Callable[..., Any]:
    """PyTensor would hold a number such as 2.0 in single precision, and work in that."""
    return lambda *args: operation(*(np.float64(a) if isinstance(a, float) else a for a in args))


OPERATIONS: dict[str, Callable[..., Any]] = {
    name: _in_double(operation)
    for name, operation in {
        **{name: getattr(pt, name) for name in FUNCTIONS},
        **{"+": pt.add, "-": pt.sub, "*": pt.mul, "/": pt.true_div, "neg": pt.neg},
        **{
            "**": power,
            "power": power,
            "at_limit": at_limit,
            "pow": pt.pow,
            "sqrt": lambda x: power(x, 0.5),
        },
    }.items()
}
