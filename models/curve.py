"""Any formula: y = f(columns; parameters) + noise."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.gradient import disconnected_type
from pytensor.graph import ancestors, graph_replace
from pytensor.scalar import UnaryScalarOp
from pytensor.tensor.elemwise import Elemwise

from bothways.formula.curve import Curve
from bothways.formula.events import sample_names
from bothways.formula.guess import first_guess
from bothways.formula.initial import initial_values
from bothways.formula.limits import guarded
from bothways.formula.numeric import SINC_SERIES
from bothways.formula.panels import GAUSS_ORDER, corners, gauss_rule, panels
from bothways.formula.posing import pose
from bothways.formula.scatter import STUDENT_DOF
from bothways.formula.tree import FUNCTIONS, Tree, degree, evaluate
from bothways.models._voigt import voigt as voigt  # the report's script takes it from here
from bothways.results import Array

# Least squares searches with seed 0. A second search is a check only if it tries other points.
OWN_CANDIDATES = 1
FINE = np.float64(2**52)
# In the search for a curve's nearest point. Lengths are in errors of x.
NEWTON_STEPS, STENCIL, LONGEST_STEP = 6, 2.0**-8, 2.0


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
    return model_of(problem, own_guess(problem, search=search))


def own_guess(problem: Curve, *, search: bool = True) -> dict[str, float]:
    return first_guess(problem, search=search, seed=OWN_CANDIDATES).values


def model_of(problem: Curve, guess: dict[str, float]) -> pm.Model:
    """`guess` is a rough point, near which the initial values are put."""
    initial = initial_values(problem, guess)
    taken = {*problem.priors, *problem.derived, problem.noise}

    with pm.Model() as model:

        def unused(name: str) -> str:
            while name in model.named_vars or name in taken:
                name = f"data_{name}"
            return name

        def data(name: str, numbers: Any) -> Any:
            return pm.Data(unused(name), numbers)

        def parameter(name: str) -> Any:
            prior = problem.priors[name]
            given = {k: data(f"{name}_{k}", v) for k, v in prior.arguments.items()}
            return getattr(pm, prior.family)(name, **given, initval=initial.get(name))

        values = {name: parameter(name) for name in problem.names}
        if problem.events:
            _add_samples(problem, guess, values)
        else:
            _add_rows(problem, guess, values, unused, parameter, initial)
        for name, (value, error) in problem.measured.items():
            error, value = data(f"{name}_error", error), data(f"{name}_value", value)
            pm.Normal(unused(f"{name}_measured"), values[name], error, observed=value)
        add_derived(problem, values)
    return model


def _add_rows(
    problem: Curve,
    guess: dict[str, float],
    values: dict[str, Any],
    unused: Callable[[str], str],
    parameter: Callable[[str], Any],
    initial: dict[str, float],
) -> None:
    tree = guarded(problem.tree, problem.columns | guess, problem.names)
    values = values | {
        name: pm.Data(unused(name if name.isidentifier() else f"column_{place}"), column)
        for place, (name, column) in enumerate(problem.columns.items())
    }
    observed = pm.Data(unused("y"), problem.y)
    mean = pt.broadcast_to(evaluate(tree, values, OPERATIONS), observed.shape)

    if problem.poisson:
        pm.Poisson(unused("observed"), mean, observed=observed)
    elif problem.noise_cov is not None:
        root = pm.Data(unused("noise_root"), np.linalg.cholesky(problem.noise_cov))
        pm.MvNormal(unused("observed"), mean, chol=root, observed=observed)
    else:
        if problem.noise is None:
            sd = pm.Data(unused("sigma"), problem.sigma)
        elif problem.noise in problem.priors:
            sd = parameter(problem.noise)
        else:
            sd = pm.HalfFlat(problem.noise, initval=initial[problem.noise])
            pm.Potential(unused("prior_noise"), -pt.log(sd))
        if on_x := problem.x_sigma:
            mean, sd = tangent(
                lambda *x: evaluate(tree, values | dict(zip(on_x, x, strict=True)), OPERATIONS),
                [values[name] for name in on_x],
                [pm.Data(unused("x_sigma"), errors) for errors in on_x.values()],
                observed,
                sd,
                straight=degree(problem.tree, on_x) <= 1,
            )
            # The likelihood is that of the distance alone, so the density's 1/sd must go.
            pm.Potential("likelihood_along_curve", pt.log(sd))
        if problem.robust:
            pm.StudentT(unused("observed"), STUDENT_DOF, mu=mean, sigma=sd, observed=observed)
        else:
            pm.Normal(unused("observed"), mean, sd, observed=observed)


def _add_samples(problem: Curve, guess: dict[str, float], values: dict[str, Any]) -> None:
    def shape_of(tree: Tree, column: str) -> Callable[[Any], Any]:
        return lambda x: evaluate(tree, values | {column: x}, OPERATIONS)

    for name, sample in zip(sample_names(problem.groups), problem.samples, strict=True):
        terms = [
            (evaluate(number, values, OPERATIONS), shape_of(shape, sample.column))
            for number, shape in sample.terms
        ]
        add_events(
            name,
            terms,
            sample.x,
            panels(sample, guess, GAUSS_ORDER),
            bins=sample.events.bins,
            keep_positive=sample.may_be_negative(problem.positive),
        )


def add_events(
    name: str,
    terms: Sequence[tuple[Any, Callable[[Any], Any]]],
    x: Array,
    edges: Array,
    *,
    bins: int | None = None,
    keep_positive: bool = False,
) -> None:
    """The likelihood of events `x`, whose density is Σ yield·shape(x) / area over the `terms`.

    Each area is found by Gauss's rule between the `edges`, among which are those of any `bins`.
    """
    rule = zip(("nodes", "weights"), gauss_rule(edges, GAUSS_ORDER), strict=True)
    nodes, weights = (pm.Data(f"{name}:{part}", own.ravel()) for part, own in rule)
    heights = [number / pt.sum(weights * shape(nodes)) for number, shape in terms]

    def density(at: Any) -> Any:
        parts = zip(heights, terms, strict=True)
        return sum((height * shape(at) for height, (_, shape) in parts), pt.zeros_like(at))

    if bins is None:
        seen = pt.log(density(pm.Data(f"{name}:x", x))).sum()
    else:
        counts, cuts = np.histogram(x, bins, (edges[0], edges[-1]))
        place = np.repeat(np.digitize(edges[:-1], cuts) - 1, GAUSS_ORDER)
        means = pt.zeros(bins)[pm.Data(f"{name}:bin", place)].inc(weights * density(nodes))
        filled = pm.Data(f"{name}:filled", np.flatnonzero(counts))
        seen = pt.sum(pm.Data(f"{name}:counts", 1.0 * counts[counts > 0]) * pt.log(means[filled]))
    pm.Potential(f"likelihood_{name}", seen - sum(number for number, _ in terms))
    if keep_positive:
        is_positive = pt.all(density(pm.Data(f"{name}:corners", corners(edges))) >= 0)
        pm.Potential(f"likelihood_{name}:positive", pt.switch(is_positive, 0.0, -np.inf))


def add_derived(problem: Curve, values: Mapping[str, Any]) -> None:
    """Inside a model, whose variables `values` has by name."""
    for name, tree in problem.derived.items():
        pm.Deterministic(name, pt.as_tensor(evaluate(tree, values, OPERATIONS), dtype="float64"))


def tangent(
    function: Callable[..., Any],
    x: Sequence[Any],
    x_sigma: Sequence[Any],
    y: Any,
    sigma: Any,
    *,
    straight: bool = False,
) -> tuple[Any, Any]:
    """The height at `x` of the curve's tangent at its nearest point, and y's sd about that.

    (y − height) / sd is then the distance to the curve, in errors. Unless the `function` is
    `straight` there is one x, and Newton's method finds the point. An error in that place changes
    the distance only to second order, so differences will do for its derivatives, and the
    gradient need not follow it.
    """
    shift = pt.zeros_like(y) if straight else _nearest(function, x[0], x_sigma[0], y, sigma)
    nearest = [own + error * shift for own, error in zip(x, x_sigma, strict=True)]
    height = function(*nearest)
    slopes = [s * own for s, own in zip(pt.grad(height.sum(), nearest), x_sigma, strict=True)]
    return height - slopes[0] * shift, pt.sqrt(sigma**2 + sum(slope**2 for slope in slopes))


def _nearest(function: Callable[..., Any], x: Any, x_sigma: Any, y: Any, sigma: Any) -> Any:
    """In errors of x. It is a loop, since written out its steps take minutes to compile."""
    shift, longest = pt.dvector(), pt.dscalar()
    below, height, above = (function(x + x_sigma * (shift + s)) for s in (-STENCIL, 0, STENCIL))
    slope, bend = (above - below) / (2 * STENCIL), (above + below - 2 * height) / STENCIL**2
    miss, stiffness = y - height, sigma**2 + slope**2
    move = (miss * slope - sigma**2 * shift) / pt.maximum(stiffness - miss * bend, stiffness / 2)
    moved = shift + pt.clip(move, -longest, longest)
    model = pm.modelcontext(None)
    known = [*model.free_RVs, *model.data_vars]
    used = set(ancestors([moved], blockers=known))
    known = [own for own in known if own in used]
    shifts = pytensor.scan(
        lambda *own: graph_replace(moved, dict(zip([longest, shift, *known], own, strict=True))),
        sequences=pt.constant([np.inf, *[LONGEST_STEP] * (NEWTON_STEPS - 1)], dtype="float64"),
        outputs_info=pt.zeros(y.shape),
        non_sequences=known,
        return_updates=False,
    )
    return held(shifts[-1])


class Held(UnaryScalarOp):  # type: ignore[misc]
    """Its argument, with no gradient. PyMC's rewrites would remove a `disconnected_grad`."""

    name, nfunc_spec = "held", ("positive", 1, 1)

    def impl(self, x: Any) -> Any:
        return x

    def c_code(self, node: Any, name: str, inputs: Any, outputs: Any, sub: Any) -> str:
        return f"{outputs[0]} = {inputs[0]};"

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[False]]

    def pullback(self, inputs: Any, outputs: Any, gradients: Any) -> list[Any]:
        return [disconnected_type()]


held = Elemwise(Held())


def pick(group: Any, *choices: Any) -> Any:
    """In each row, the choice that belongs to its group."""
    return pt.stack([pt.as_tensor(own, dtype="float64") for own in choices])[group.astype("int64")]


def step(x: Any) -> Any:
    return pt.switch(x >= 0, np.float64(1), np.float64(0))


def sinc(x: Any) -> Any:
    """sin(x) / x."""
    small = abs(x) < SINC_SERIES
    safe = pt.switch(small, 1.0, x)
    return pt.switch(small, 1 - x**2 / 6, pt.sin(safe) / safe)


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
    fixed = [pt.sign(own) * pt.ceil(abs(own) * FINE) / FINE for own in arguments]
    rows = pt.isinf(limit := operation(*fixed))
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
        **{"min": pt.minimum, "max": pt.maximum, "step": step, "sinc": sinc},
        **{"voigt": voigt, "pick": pick},
        **{
            "**": power,
            "power": power,
            "at_limit": at_limit,
            "pow": pt.pow,
            "sqrt": lambda x: power(x, 0.5),
        },
    }.items()
}
