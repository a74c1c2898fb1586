"""A fit written out as plain PyMC. Text from the user enters it only through `repr`."""

import keyword
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from bothways.fitting.inverse import Crossing, X
from bothways.fitting.options import OPTIONS
from bothways.formula.curve import Curve
from bothways.formula.events import sample_names
from bothways.formula.initial import initial_values
from bothways.formula.limits import guarded
from bothways.formula.priors import FLAT, Prior
from bothways.formula.scatter import STUDENT_DOF
from bothways.formula.tree import GROUP, Call, Tree, as_python, degree, walk
from bothways.results import Array

if TYPE_CHECKING:
    from bothways.fitting.result import FitResult

MAX_NUMBERS_WRITTEN_OUT = 20_000
# What the script takes from the library, where it needs them.
HELPERS = {
    "add_events": "the events' likelihood, with each shape normalised",
    "at_limit": "keeps the gradient finite in rows where part of the formula is infinite",
    "power": "keeps the gradient finite in rows where the base is zero",
    "pick": "gives each row its own group's parameter",
    "sinc": "sin(x) / x",
    "step": "0 below zero, and otherwise 1",
    "tangent": "the tangent at the curve's nearest point, and y's sd about it",
    "voigt": "the Voigt profile, of unit area",
}
RESERVED = (
    "np",
    "pm",
    "pt",
    "bw",
    "data",
    "model",
    "mle",
    "rival",
    "mean",
    "print",
    "pow",
    "start",
    "curve",
    "sd",
    "range",
    "place",
    "height",
)
INVERSE_STEPS = 6
HEAD = """\
import numpy as np
import pymc as pm
import pytensor.tensor as pt

import bothways as bw
"""


def script_of(result: "FitResult") -> str:
    fits = [result] if result.rival is None else [result, result.rival]
    trees = [tree for own in fits for tree in (_guarded(own), *own.problem.curve.derived.values())]
    used = {node.op for tree in trees for node in walk(tree) if isinstance(node, Call)}
    used |= {"add_events"} if result.problem.curve.events else set()
    used |= {"tangent" for own in fits if own.problem.curve.x_sigma}
    helpers = [name for name in HELPERS if name in used]
    imports = "".join(f"from bothways.models.curve import {n}  # {HELPERS[n]}\n" for n in helpers)
    parts = [HEAD + imports, _data(result), _block(result, helpers, "model"), *_answers(result)]
    if result.rival is not None:
        parts += _rival(result, result.rival, helpers)
    return "\n".join(parts) + "\n"


def _block(result: "FitResult", helpers: list[str], name: str) -> str:
    body = textwrap.indent("\n".join(_model(result, helpers)), "    ")
    return f"with pm.Model() as {name}:\n{body}\n"


def _rival(result: "FitResult", rival: "FitResult", helpers: list[str]) -> Iterator[str]:
    yield "\n# The rival"
    yield _data(result, rival)
    yield _block(rival, helpers, "rival")
    if rival.problem.curve.names or rival.problem.curve.noise:
        yield "rival_mle = bw.mle(rival)\nprint()\nprint(rival_mle)"
        best = "rival_mle.log_density"
    else:
        best = "rival.compile_logp()({})"
    if result.errors.relative or result.errors.scale:
        yield "# Each has the errors of its own curve here, so their likelihoods do not compare."
        return
    # Each measured constant's density has a factor of its own, which χ² leaves out.
    factors = [
        f" {sign} np.log(2 * np.pi * {own.error!r}**2)"
        for sign, fit, other in (("+", result, rival), ("-", rival, result))
        for name, own in fit.problem.curve.measured.items()
        if name not in other.problem.curve.measured
    ]
    yield f"gain = 2 * (mle.log_density - {best}){''.join(factors)}"
    yield "print('The rival has a -2 ln L, or chi2, that is larger by', gain)"


def _data(result: "FitResult", rival: "FitResult | None" = None) -> str:
    arrays = (rival or result).arrays
    if sum(values.size for values in arrays.values()) <= MAX_NUMBERS_WRITTEN_OUT:
        entries = (f"    {name!r}: {_literal(values)}," for name, values in arrays.items())
        return "\n".join(["data = {", *entries, "}\n"])
    given = {name: own for name, own in result.options.given().items() if OPTIONS[name].in_script}
    if "cov" in given:
        given["cov"] = "covariance.csv" if hasattr(given["cov"], "shape") else str(given["cov"])
    source: object = list(result.sources) if result.sources[1:] else result.source
    which = "" if result.label is None or not result.options.by else f"[{result.label!r}]"
    which += ".rival" * (rival is not None)
    options = "".join(f"    {name}={value!r},\n" for name, value in given.items())
    return (
        "# There are too many numbers to write out, so they are read again: check the paths.\n"
        f"data = bw.fit(\n    {result.options.model!r},\n    {source!r},\n{options}"
        f"    exact_only=True,\n){which}.arrays\n"
    )


def _literal(values: Array) -> str:
    if not values.ndim:
        return repr(float(values))
    lines = textwrap.wrap(repr(values.tolist())[1:-1], 84, break_on_hyphens=False)
    if len(lines) == 1 and len(lines[0]) < 60:
        return f"np.array([{lines[0]}])"
    return "np.array([\n" + "".join(f"        {line}\n" for line in lines) + "    ])"


def _model(result: "FitResult", helpers: list[str]) -> Iterator[str]:
    curve, arrays, guess = result.problem.curve, result.arrays, result.solved.start
    names, noise, priors = curve.names, curve.noise, curve.priors
    initial = initial_values(curve, guess) if guess else {}
    in_vectors = result.problem.textbook is not None
    variables = (
        list(dict.fromkeys(name.partition("[")[0] for name in names)) if in_vectors else names
    )
    free = variables if noise is None else [*variables, noise]
    fresh = _namer({*RESERVED, *helpers, *free, *curve.derived})
    python = {n: n if _is_plain(n) and n not in helpers else fresh(n, "parameter") for n in free}
    rows = {} if curve.events else arrays
    held = {key: fresh(key.removeprefix("x:").partition(":")[0]) for key in rows}
    yield from (f"{own} = pm.Data({own!r}, data[{key!r}])" for key, own in held.items())

    def declared(name: str, prior: Prior) -> str:
        given = [f"{key}={_number(value, prior)}" for key, value in prior.arguments.items()]
        if name not in (*names, noise):
            given.append(f"shape={len(names)}")
        if name in initial:
            given.append(f"initval={initial[name]!r}")
        line = f"{python[name]} = pm.{prior.family}({', '.join([repr(name), *given])})"
        return line + "  # flat over the peak" * prior.over_peak

    yield from (declared(name, priors.get(name, FLAT)) for name in variables)
    if noise is not None:
        yield declared(noise, priors.get(noise, Prior("HalfFlat", {})))
        if noise not in priors:
            yield f"pm.Potential({fresh('prior_sigma')!r}, -pt.log({python[noise]}))"
    spelling = {name: python.get(name, name) for name in names} | {GROUP: held.get("group", "")}
    sd = python[noise] if noise else held.get("sigma", "")
    if curve.events:
        yield from _events(curve, spelling, fresh(curve.samples[0].column))
    else:
        spelling |= {name: held[f"x:{name}"] for name in result.columns.inputs}
        yield from _likelihood(result, spelling, held, sd, fresh)
    for name, (value, error) in curve.measured.items():
        numbers = f"np.float64({error!r}), observed=np.float64({value!r})"
        yield f"pm.Normal({fresh(f'{name}_measured')!r}, {spelling[name]}, {numbers})"
    for name, tree in curve.derived.items():
        yield f"pm.Deterministic({name!r}, pt.as_tensor({as_python(tree, spelling, 'pt')}))"
    yield from _inverses(result, spelling, sd, fresh)


def _likelihood(
    result: "FitResult",
    spelling: dict[str, str],
    held: dict[str, str],
    sd: str,
    fresh: Callable[[str], str],
) -> Iterator[str]:
    curve, mean = result.problem.curve, as_python(_guarded(result), spelling, "pt")
    if curve.x_sigma:
        x = ", ".join(spelling[name] for name in curve.x_sigma)
        errors = ", ".join(own for key, own in held.items() if key.startswith("x_sigma"))
        straight = ", straight=True" * (degree(curve.tree, curve.x_sigma) <= 1)
        yield f"curve = lambda {x}: {mean}"
        yield f"mean, sd = tangent(curve, [{x}], [{errors}], {held['y']}, {sd}{straight})"
        yield "# The likelihood is that of the distance alone, so the density's 1/sd must go."
        yield "pm.Potential('likelihood_along_curve', pt.log(sd))"
        sd = "sd"
    else:
        yield (
            f"mean = {mean}" if result.columns.inputs else f"mean = ({mean}) * pt.ones({result.n})"
        )
    observed, y = repr(fresh("observed")), f"observed={held['y']}"
    if curve.poisson:
        yield f"pm.Poisson({observed}, mean, {y})"
    elif "noise_cov" in held:
        yield f"pm.MvNormal({observed}, mean, {held['noise_cov']}, {y})"
    elif curve.robust:
        yield f"pm.StudentT({observed}, {STUDENT_DOF}, mu=mean, sigma={sd}, {y})"
    else:
        yield f"pm.Normal({observed}, mean, {sd}, {y})"


def _events(curve: Curve, spelling: dict[str, str], x: str) -> Iterator[str]:
    for name, sample in zip(sample_names(curve.groups), curve.samples, strict=True):
        yield f"add_events(\n    {name!r},\n    [  # each yield, and its shape"
        for term in sample.terms:
            number, shape = (as_python(own, spelling | {sample.column: x}, "pt") for own in term)
            yield f"        ({number}, lambda {x}: {shape}),"
        yield f"    ],\n    data[{name!r}],\n    data[{f'{name}:panels'!r}],"
        if sample.events.bins:
            yield f"    bins={sample.events.bins},"
        if sample.may_be_negative(curve.positive):
            yield "    keep_positive=True,"
        yield ")"


def _inverses(
    result: "FitResult", spelling: dict[str, str], sd: str, fresh: Callable[[str], str]
) -> Iterator[str]:
    readings: dict[int, str] = {}
    for own in result.quantities.crossings:
        if own.reading not in readings:
            name = readings[own.reading] = fresh("reading_noise")
            law = "StudentT" if result.problem.curve.robust else "Normal"
            dof = f"{STUDENT_DOF}, " * result.problem.curve.robust
            yield "# A new reading is off by so many errors. Newton's method finds its x."
            yield f"{name} = pm.Flat({name!r})"
            yield f"pm.{law}({fresh('reading')!r}, {dof}mu={name}, sigma=1.0, observed=0.0)"
        error = sd if own.error is None else repr(own.error)
        yield f"place = pt.as_tensor(np.float64({own.x!r}))"
        yield f"for _ in range({1 if degree(own.tree, [X]) <= 1 else INVERSE_STEPS}):"
        yield f"    height = {as_python(own.tree, spelling | {X: 'place'}, 'pt')}"
        wanted = f"{own.height!r} + {error} * {readings[own.reading]}"
        yield f"    place += ({wanted} - height) / pt.grad(height, place)"
        yield f"pm.Deterministic({_variable(own)!r}, place)"


def _variable(crossing: Crossing) -> str:
    return crossing.name.replace("/", "∕").replace("::", ":")


def _number(value: float, prior: Prior) -> str:
    """`np.log(2.1)` for an argument that was typed as log(2.1)."""
    short = float(f"{np.exp(min(value, 700)):.12g}")
    is_log = prior.typed and value and short > 0 and np.log(short) == value
    return f"np.log({short!r})" if is_log else repr(value)


def _guarded(result: "FitResult") -> Tree:
    tree, guess = result.problem.curve.tree, result.solved.start
    if result.problem.curve.events:
        return tree
    return guarded(tree, result.columns.data | guess, guess)


def _answers(result: "FitResult") -> Iterator[str]:
    start = ", start=start" * result.solved.kept_to_start
    if start:
        yield f"start = {initial_values(result.problem.curve, result.solved.start)!r}"
    yield f"mle = bw.mle(model{start})\nmode = bw.map_estimate(model{start})"
    yield "print(mle, mode, sep='\\n\\n')"
    if result.quantities:
        yield "print()\nprint(mle.derived)"
    fit = result.least_squares
    if fit.noise_sd and not result.problem.curve.measured:
        yield f"print('Least squares has errors larger by', np.sqrt({result.n} / {fit.dof}))"
    if result.draws is not None:
        yield f"\ndraws = bw.sample(model{start}, seed={result.seed})"
        yield "posterior = bw.summarise(draws)"
        yield "print()\nprint(posterior)"
        if result.quantities:
            names = [*result.problem.curve.derived, *map(_variable, result.quantities.crossings)]
            yield f"print(bw.summarise(draws, {names!r}))"


def _is_plain(name: str) -> bool:
    as_read = unicodedata.normalize("NFKC", name)
    clashes = keyword.iskeyword(name) or name in RESERVED
    return name.isidentifier() and name == as_read and not clashes


def _namer(taken: set[str]) -> Callable[..., str]:
    """Makes Python names that are like the ones wanted, and differ from all before them."""

    def fresh(wanted: str, otherwise: str = "column") -> str:
        name = re.sub(r"\[(\w+)\]", r"_\1", unicodedata.normalize("NFKC", wanted)).rstrip("_")
        stem = name = name if name.isidentifier() else otherwise
        for number in range(1, len(taken) + 3):
            if name not in taken and _is_plain(name):
                break
            name = f"{stem}_{number}"
        taken.add(name)
        return name

    return fresh
