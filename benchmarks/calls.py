"""The CPU time of every public call and command: small and large, first and repeat.

    python benchmarks/calls.py [--limit 20] [--only small] [PATTERN ...]

A pattern is such as `mle` or `'analytic.*'`. Each first call is in a process of its own, after the
imports, and the repeat is on new data. The time includes printing the result, which computes its
intervals, or saving the figure. The first run also compiles each model. Needs a Unix, for fork.
"""

import argparse
import fnmatch
import io
import os
import resource
import signal
import subprocess
import sys
import tempfile
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
from _inputs import Inputs, problems
from _timing import header, quiet, row

import bothways as bw

SMALL, LARGE, MEDIUM, MODEST = 30, 100_000, 10_000, 1000
KINETICS = {"formula": "top*dose/(half + dose)", "y": "rate"}


def args(*positional, **named):
    return positional, named


# By name, with any variant after a colon: the large size, and the arguments from the inputs.
CALLS = {
    "bench": (None, lambda d: args("bothways", ["lifetime"], seed=1)),
    "calibrate": (MODEST, lambda d: args(d.kinetics(), seed=1)),
    "check": (MEDIUM, lambda d: args(d.draws, d.line)),
    "compare": (MEDIUM, lambda d: args(d.kinetics(), seed=1)),
    "compare:counts": (MEDIUM, lambda d: args(d.visits(), seed=1)),
    "compare:improper": (MODEST, lambda d: args(d.decay(), seed=1)),
    "confidence_interval": (LARGE, lambda d: args(d.kinetics(), "half")),
    "confidence_interval:bootstrap": (
        MODEST,
        lambda d: args(d.kinetics(), "half", method="bootstrap", seed=1),
    ),
    "confidence_interval:neyman": (
        MODEST,
        lambda d: args(d.kinetics(), "half", method="neyman", seed=1),
    ),
    "confidence_interval:wave": (
        None,
        lambda d: args(d.wave(), "frequency", method="neyman", seed=1),
    ),
    "evidence": (MEDIUM, lambda d: args(d.kinetics(), seed=1)),
    "exact": (MEDIUM, lambda d: args(d.kinetics())),
    "fit": (LARGE, lambda d: args("curve", d.table, **KINETICS, seed=1)),
    "fit:line": (LARGE, lambda d: args("line", d.table, seed=1)),
    "fit:robust": (MEDIUM, lambda d: args("line", d.table, robust=True, seed=1)),
    "goodness_of_fit": (MEDIUM, lambda d: args(d.visits(), seed=1)),
    "hypothesis_test": (MEDIUM, lambda d: args(d.visits(), {"b[3]": 0}, seed=1)),
    "likelihood_ratio": (LARGE, lambda d: args(d.visits(), {"b[3]": 0})),
    "map_estimate": (LARGE, lambda d: args(d.kinetics())),
    "mle": (LARGE, lambda d: args(d.kinetics())),
    "mle:counts": (LARGE, lambda d: args(d.visits())),
    "mle:slopes": (MEDIUM, lambda d: args(d.slopes())),
    "prior_sensitivity": (MEDIUM, lambda d: args(d.kinetics(), seed=1)),
    "rank_models": (MEDIUM, lambda d: args({"one": d.kinetics(), "two": d.kinetics(2)}, seed=1)),
    "read_table": (LARGE, lambda d: args(d.csv())),
    "repeat": (MEDIUM, lambda d: args(d.kinetics(), d.truth, seed=1)),
    "sample": (MEDIUM, lambda d: args(d.kinetics(), seed=1)),
    "sample:counts": (MEDIUM, lambda d: args(d.visits(), seed=1)),
    "sample:slopes": (MODEST, lambda d: args(d.slopes(), seed=1)),
    "scan": (MODEST, lambda d: args(d.kinetics(), "half", [2, 4, 8], truth=d.truth, seed=1)),
    "summarise": (MEDIUM, lambda d: args({"z": d.rng.normal(size=(4, 1000, d.n // 10))})),
    "examples.get": (None, lambda d: args("lifetime")),
}
PROBLEM_FIGURES = {
    "line": ("band", "both_ways", "contours", "fit", "marginal", "profile", "residuals"),
    "autoregression": ("lag_bias",),
    "binomial": ("coverage",),
    "change_point": ("change_of_rate",),
    "combine": ("weights",),
    "complex_gaussian": ("phasor",),
    "guarantee": ("failure_times",),
    "lighthouse": ("running_mean",),
    "local_level": ("smoother",),
    "logistic": ("dose_response",),
    "pooled_proportions": ("pooled_rates",),
    "quadratic_density": ("events",),
    "random_effects": ("shrinkage",),
    "ratio": ("fieller",),
    "sinusoid": ("periodogram",),
    "tank": ("serial_numbers",),
    "time_delay": ("matched_filter",),
    "variance_components": ("spread_of_groups",),
}
FIGURES = {
    **{
        name: (LARGE, lambda d, problem=problem: args(d.solved(problem)))
        for problem, names in PROBLEM_FIGURES.items()
        for name in names
    },
    **dict.fromkeys(
        ("estimates", "ladder", "pulls", "readings", "runs"), (LARGE, lambda d: args(d.study))
    ),
    **dict.fromkeys(("corner", "traces"), (None, lambda d: args(d.draws))),
    "sampler": (None, lambda d: args(d.draws, d.line)),
    "accept_reject": (
        LARGE,
        lambda d: args(bw.analytic.quadratic_density.accept_reject(d.n, 0, 1)),
    ),
    "bayes_factor": (None, lambda d: args(bw.hypothesis_test(d.kinetics(), {"half": 4}, seed=1))),
    "belt": (None, lambda d: args(bw.confidence_interval(d.decay(), "tau", method="neyman"))),
    "calibration": (None, lambda d: args(bw.calibrate(d.kinetics(), n=20, seed=1))),
    "example_figures": (LARGE, lambda d: args("straight-line", d.line)),
    "goodness_of_fit": (None, lambda d: args(bw.goodness_of_fit(d.kinetics(), seed=1))),
    "inconsistency": (None, lambda d: args()),
    "intervals": (None, lambda d: args({"confidence": (1, 3)}, {"credible": (1.2, 3.1)})),
    "limit": (LARGE, lambda d: args(d.solved("signal_over_background").posterior)),
    "new_axes": (None, lambda d: args(2, 2)),
    "outlines": (LARGE, lambda d: args({0.9: d.line.mle.contour(0, 1, 0.9)}, d.line.mle)),
    "prior_sensitivity": (None, lambda d: args(bw.prior_sensitivity(d.kinetics(), seed=1))),
    "profile_and_marginal": (LARGE, lambda d: args(d.solved("on_off"), "signal")),
    "quick_png": (LARGE, lambda d: args(bw.plots.band(d.line))),
    "scan": (None, lambda d: args(bw.scan(d.kinetics(), "half", [2, 8], truth=d.truth, n=100))),
    "study_figures": (LARGE, lambda d: args("sensors", d.study)),
    "sweep": (LARGE, lambda d: args(np.sort(d.dose), {"rate": (np.sort(d.rate), "black")})),
}
# `lessons.py` times `bothways learn`, in a browser.
COMMANDS = {
    "--help": (None, "--help"),
    "list": (None, "list"),
    "check": (None, "check lighthouse"),
    "check:exact": (None, "check --exact-only"),
    "study": (LARGE, "study straight-line --n {n}"),
    "fit": (LARGE, "fit line {file}"),
    "fit:exact": (LARGE, "fit line {file} --exact-only"),
    "fit:report": (MEDIUM, "fit curve {file} --formula {formula} --y rate --report {file}.html"),
}


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (0, resource.RUSAGE_CHILDREN))


def show(result):
    if isinstance(result, np.ndarray):
        result = result.flat[0]
    if isinstance(result, dict):
        for each in result.values():
            show(each)
    elif hasattr(result, "figure") and hasattr(result.figure, "savefig"):
        result.figure.savefig(io.BytesIO(), format="png")
    else:
        str(result)


def call(name, arguments, inputs):
    function = attrgetter(name.partition(":")[0])(bw)
    positional, named = arguments(inputs)
    return lambda: show(function(*positional, **named))


def both_ways(problem, inputs):
    """A model is for comparing, so its time is that of `bw.compare`."""
    exact, model = inputs.solved(problem), getattr(bw.models, problem)
    return lambda: show(bw.compare(model(*inputs.problems[problem]), exact, seed=1))


def command(line, inputs):
    def run():
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "rates.csv")
            file.write_bytes(table)
            own = {"file": file, "n": inputs.n, "formula": KINETICS["formula"].replace(" ", "")}
            words = [word.format(**own) for word in line.split()]
            done = subprocess.run([sys.executable, "-m", "bothways", *words], capture_output=True)
        if done.returncode > 1:
            raise RuntimeError(done.stderr.decode())

    table = inputs.csv()
    return run


def cases():
    """By name: the large size, and a function that readies the call from the inputs."""
    calls = CALLS | {f"plots.{name}": case for name, case in sorted(FIGURES.items())}
    known = [name for name in problems(SMALL, np.random.default_rng()) if name in dir(bw.analytic)]
    calls |= {f"analytic.{p}": (LARGE, lambda d, p=p: args(*d.problems[p])) for p in known}
    return {
        **{name: (large, partial(call, name, own)) for name, (large, own) in calls.items()},
        **{f"models.{problem}": (MEDIUM, partial(both_ways, problem)) for problem in known},
        **{f"bothways {name}": (n, partial(command, line)) for name, (n, line) in COMMANDS.items()},
    }


def public_names():
    inner = [(package, dir(getattr(bw, package))) for package in ("analytic", "models")]
    inner.append(("plots", bw.plots.__all__))
    names = [*bw.__all__, *(f"{package}.{name}" for package, own in inner for name in own)]
    found = {name: attrgetter(name)(bw) for name in names}
    return [name for name, own in found.items() if callable(own) and not isinstance(own, type)]


def measure(ready, n, limit):
    """The first call and a repeat, in a copy of this process that ends at the time limit."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            for seed in (1, 2):
                signal.setitimer(signal.ITIMER_PROF, 3 * limit)
                run = ready(Inputs(n, seed))
                signal.setitimer(signal.ITIMER_PROF, limit)
                began = cpu_seconds()
                run()
                os.write(writing, f"{cpu_seconds() - began:.2f}\n".encode())
        except Exception as error:
            os.write(writing, f"{type(error).__name__}: {str(error)[:100]!r}\n".encode())
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        cells = pipe.read().splitlines()
    if status := os.waitpid(child, 0)[1]:
        cells.append(f"over {limit:g}" if os.WTERMSIG(status) == signal.SIGPROF else "crashed")
    return [*cells, ""][:2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--limit", type=float, default=20, help="CPU seconds for one call")
    parser.add_argument("--only", choices=["small", "large"])
    options = parser.parse_args()
    quiet()
    every = cases()
    if missing := [name for name in public_names() if name not in every]:
        print(f"Not timed: {', '.join(missing)}.")
    header("CPU seconds", f"n = {SMALL}, first", "repeat", "large n", "first", "repeat")
    for name, (large, ready) in every.items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns):
            small = ["", ""] if options.only == "large" else measure(ready, SMALL, options.limit)
            if large and options.only != "small":
                row(name, *small, f"{large:,}", *measure(ready, large, options.limit))
            else:
                row(name, *small, "", "", "")


if __name__ == "__main__":
    main()
