"""A fit written out as plain PyMC. Text from the user enters it only through `repr`."""

import keyword
import textwrap
import unicodedata
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from bothways.formula.numeric import value_of
from bothways.formula.priors import FLAT, Prior
from bothways.formula.search import inside
from bothways.formula.tree import Call, Tree, as_python
from bothways.results import Array

if TYPE_CHECKING:
    from bothways.fitting import FitResult

MAX_NUMBERS_WRITTEN_OUT = 20_000
RESERVED = ("np", "pm", "pt", "bw", "data", "model", "mean", "print", "power")
HEAD = """\
import numpy as np
import pymc as pm
import pytensor.tensor as pt

import bothways as bw
"""
POWER = "from bothways.models.curve import power  # ** with a finite gradient where its base is 0\n"


def script_of(result: "FitResult") -> str:
    body = textwrap.indent("\n".join(_model(result)), "    ")
    guarded = _guarded(result) != result.problem.tree
    parts = [
        HEAD + POWER * guarded,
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
    given = result.options.given()
    for name in "at", "seed", "exact_only", "no_sample", "no_search", "report", "plots", "save":
        given.pop(name, None)
    given["intercept"] = not given.pop("no_intercept", False)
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
    initial = inside(curve, result.solved.start) if curve and result.solved.start else {}
    variables = list(dict.fromkeys(name.partition("[")[0] for name in names))
    free = variables if noise is None else [*variables, noise]
    fresh = _namer({*RESERVED, *free})
    python = {name: name if _is_plain(name) else fresh(name) for name in free}
    held = {key: fresh(key.removeprefix("x:")) for key in arrays}
    yield from (f"{own} = pm.Data({own!r}, data[{key!r}])" for key, own in held.items())

    def declared(name: str, prior: Prior) -> str:
        given = [f"{key}={value!r}" for key, value in prior.arguments.items()]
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


def _guarded(result: "FitResult") -> Tree:
    """The mean, with `power` for each root or power whose base is zero in some row."""
    values = result.columns.data | result.solved.start

    def guard(tree: Tree) -> Tree:
        if not isinstance(tree, Call):
            return tree
        args = tuple(map(guard, tree.args))
        if tree.op in ("**", "sqrt") and not value_of(tree.args[0], values).all():
            return Call("power", (*args, 0.5)[:2])
        return Call(tree.op, args)

    return guard(result.problem.tree) if result.solved.start else result.problem.tree


def _answers(result: "FitResult") -> Iterator[str]:
    yield "mle = bw.mle(model)\nmode = bw.map_estimate(model)"
    yield "print(mle, mode, sep='\\n\\n')"
    if result.draws is not None:
        yield f"\ndraws = bw.sample(model, seed={result.seed})"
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
