"""A fit written out as plain PyMC. Text from the user enters it only through `repr`."""

import keyword
import textwrap
import unicodedata
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from bothways.fitting.options import OPTIONS
from bothways.formula.initial import initial_values
from bothways.formula.limits import guarded
from bothways.formula.priors import FLAT, Prior
from bothways.formula.tree import Tree, as_python
from bothways.results import Array

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

MAX_NUMBERS_WRITTEN_OUT = 20_000
RESERVED = (
    "np",
    "pm",
    "pt",
    "bw",
    "data",
    "model",
    "mean",
    "print",
    "pow",
    "power",
    "at_limit",
    "start",
)
HEAD = """\
import numpy as np
import pymc as pm
import pytensor.tensor as pt

import bothways as bw
"""
GUARDS = """
# These keep the gradient finite in rows where part of the formula is zero or infinite.
from bothways.models.curve import at_limit, power
"""


def script_of(result: "FitResult") -> str:
    body = textwrap.indent("\n".join(_model(result)), "    ")
    parts = [
        HEAD + GUARDS * (_guarded(result) != result.problem.tree),
        _data(result),
        f"with pm.Model() as model:\n{body}\n",
        *_answers(result),
    ]
    return "\n".join(parts) + "\n"


def _data(result: "FitResult") -> str:
    arrays = result.arrays
    if sum(values.size for values in arrays.values()) <= MAX_NUMBERS_WRITTEN_OUT:
        entries = (f"    {name!r}: {_literal(values)}," for name, values in arrays.items())
        return "\n".join(["data = {", *entries, "}\n"])
    given = {name: own for name, own in result.options.given().items() if OPTIONS[name].in_script}
    if "cov" in given:
        given["cov"] = "covariance.csv" if hasattr(given["cov"], "shape") else str(given["cov"])
    options = "".join(f"    {name}={value!r},\n" for name, value in given.items())
    return (
        "# There are too many numbers to write out, so they are read again: check the paths.\n"
        f"data = bw.fit(\n    {result.options.model!r},\n    {result.source!r},\n{options}"
        "    exact_only=True,\n).arrays\n"
    )


def _literal(values: Array) -> str:
    if not values.ndim:
        return repr(float(values))
    lines = textwrap.wrap(repr(values.tolist())[1:-1], 84, break_on_hyphens=False)
    if len(lines) == 1 and len(lines[0]) < 60:
        return f"np.array([{lines[0]}])"
    return "np.array([\n" + "".join(f"        {line}\n" for line in lines) + "    ])"


def _model(result: "FitResult") -> Iterator[str]:
    curve, arrays, names = result.problem.curve, result.arrays, result.least_squares.names
    noise = None if result.errors.known else "sigma" if curve is None else curve.noise
    priors = {} if curve is None else curve.priors
    initial = initial_values(curve, result.solved.start) if curve and result.solved.start else {}
    variables = list(dict.fromkeys(name.partition("[")[0] for name in names))
    free = variables if noise is None else [*variables, noise]
    fresh = _namer({*RESERVED, *free})
    python = {name: name if _is_plain(name) else fresh(name) for name in free}
    held = {key: fresh(key.removeprefix("x:")) for key in arrays}
    yield from (f"{own} = pm.Data({own!r}, data[{key!r}])" for key, own in held.items())

    def declared(name: str, prior: Prior) -> str:
        given = [f"{key}={_number(value, prior)}" for key, value in prior.arguments.items()]
        if name not in (*names, noise):
            given.append(f"shape={len(names)}")
        if name in initial:
            given.append(f"initval={initial[name]!r}")
        return f"{python[name]} = pm.{prior.family}({', '.join([repr(name), *given])})"

    yield from (declared(name, priors.get(name, FLAT)) for name in variables)
    spelling = {name: python.get(name, name) for name in names}
    spelling |= {name: held[f"x:{name}"] for name in result.columns.inputs}
    mean = as_python(_guarded(result), spelling, "pt")
    yield f"mean = {mean}" if result.columns.inputs else f"mean = ({mean}) * pt.ones({result.n})"
    if noise is not None:
        yield declared(noise, priors.get(noise, Prior("HalfFlat", {})))
        if noise not in priors:
            yield f"pm.Potential({fresh('prior_sigma')!r}, -pt.log({python[noise]}))"
    observed, y = repr(fresh("observed")), f"observed={held['y']}"
    if result.errors.poisson:
        yield f"pm.Poisson({observed}, mean, {y})"
    elif "x_sigma" in held:
        yield f"sd = pt.sqrt({held['sigma']}**2 + (slope * {held['x_sigma']})**2)"
        yield f"pm.Normal({observed}, mean, sd, {y})"
        yield "# York's likelihood is exp(-chi2/2), so this cancels the Normal's 1/sd."
        yield f"pm.Potential('likelihood_along_line', pt.log(sd) * pt.ones_like({held['y']}))"
    elif "noise_cov" in held:
        yield f"pm.MvNormal({observed}, mean, {held['noise_cov']}, {y})"
    else:
        yield f"pm.Normal({observed}, mean, {python[noise] if noise else held['sigma']}, {y})"


def _number(value: float, prior: Prior) -> str:
    """`np.log(2.1)` for an argument that was typed as log(2.1)."""
    short = float(f"{np.exp(min(value, 700)):.12g}")
    is_log = prior.typed and value and short > 0 and np.log(short) == value
    return f"np.log({short!r})" if is_log else repr(value)


def _guarded(result: "FitResult") -> Tree:
    tree, guess = result.problem.tree, result.solved.start
    return guarded(tree, result.columns.data | guess, guess)


def _answers(result: "FitResult") -> Iterator[str]:
    start = ", start=start" * result.solved.kept_to_start
    if start and result.problem.curve is not None:
        yield f"start = {initial_values(result.problem.curve, result.solved.start)!r}"
    yield f"mle = bw.mle(model{start})\nmode = bw.map_estimate(model{start})"
    yield "print(mle, mode, sep='\\n\\n')"
    if result.draws is not None:
        yield f"\ndraws = bw.sample(model{start}, seed={result.seed})"
        yield "posterior = bw.summarise(draws)"
        yield "print()\nprint(posterior)"


def _is_plain(name: str) -> bool:
    as_read = unicodedata.normalize("NFKC", name)
    clashes = keyword.iskeyword(name) or name in RESERVED
    return name.isidentifier() and name == as_read and not clashes


def _namer(taken: set[str]) -> Callable[[str], str]:
    """Makes Python names that are like the ones wanted, and differ from all before them."""

    def fresh(wanted: str) -> str:
        name = unicodedata.normalize("NFKC", wanted).rstrip("_")
        stem = name = name if name.isidentifier() else "column"
        for number in range(1, len(taken) + 3):
            if name not in taken and _is_plain(name):
                break
            name = f"{stem}_{number}"
        taken.add(name)
        return name

    return fresh
