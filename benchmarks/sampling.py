"""bw.sample and bw.mle beside PyMC and nutpie. Run it with nothing else on the machine."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import arviz
import numpy as np
import nutpie
import pymc as pm
from _timing import header, median_time, quiet, row, timed, versions

import bothways as bw

LINE = bw.examples.get("straight-line").arguments()


def line(x: Any = LINE["x"], y: Any = LINE["y"]) -> Any:
    with pm.Model() as model:
        mean = pm.Flat("intercept") + pm.Flat("slope") * np.asarray(x)
        pm.Normal("observed", mean, 0.3, observed=pm.Data("y", y))
    return model


def regression(n: int = 200, k: int = 5) -> Any:
    rng = np.random.default_rng(0)
    design = rng.normal(size=(n, k))
    y = design @ rng.normal(size=k) + rng.normal(size=n)
    with pm.Model() as model:
        mean = design @ pm.Normal("beta", 0, 2, shape=k)
        pm.Normal("observed", mean, pm.HalfNormal("sigma", 2), observed=pm.Data("y", y))
    return model


def schools() -> Any:
    data = bw.examples.get("random-effects").arguments()
    with pm.Model() as model:
        theta = pm.Normal("mu", 0, 5) + pm.HalfCauchy("tau", 5) * pm.Normal("z", shape=8)
        y = pm.Data("y", np.array(data["y"], dtype=float))
        pm.Normal("observed", theta, np.array(data["sigma"], dtype=float), observed=y)
    return model


def ours(model: Any, seed: int = 0) -> Any:
    return bw.sample(model, seed=seed)


def pymc(model: Any, seed: int = 0) -> Any:
    return pm.sample(1000, chains=4, model=model, random_seed=seed, progressbar=False)


def rate(model: Any, sampler: Callable[[Any, int], Any]) -> float:
    """The smallest bulk effective size per second of the whole call: the median of five calls."""
    sampler(model, 0)
    rates = []
    for seed in range(1, 6):
        y = model["y"].get_value()
        pm.set_data({"y": y + np.random.default_rng(seed).normal(0, 0.01, len(y))}, model=model)
        seconds, tree = timed(lambda seed=seed: sampler(model, seed))
        rates.append(min(float(v.min()) for v in arviz.ess(tree).data_vars.values()) / seconds)
    return statistics.median(rates)


def repeat_calls() -> None:
    header("effective draws a second", "bw.sample", "pm.sample", "ratio", "nutpie", "ratio")
    cases = {"founding line": line, "well-scaled regression": regression, "eight schools": schools}
    for name, make in cases.items():
        compiled = nutpie.compile_pymc_model(make())

        def precompiled(model: Any, seed: int, compiled: Any = compiled) -> Any:
            fresh = compiled.with_data(y=model["y"].get_value())
            return nutpie.sample(fresh, chains=4, seed=seed, progress_bar=False)

        mine, *peers = (rate(make(), sampler) for sampler in (ours, pymc, precompiled))
        row(name, f"{mine:,.0f}", *(f"{peer:,.0f} | {mine / peer:.1f}" for peer in peers))


def in_new_process(*arguments: object, cache: str | None = None) -> list[float]:
    caches = {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "NUMBA_CACHE_DIR": cache}
    environment = os.environ | (caches if cache else {})
    command = [sys.executable, __file__, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    return [float(word) for word in done.stdout.split()]


def first_calls() -> None:
    header("first call in a new process", "bw.sample", "pm.sample", "ratio")
    for make in ("line", "schools"):
        with tempfile.TemporaryDirectory() as mine, tempfile.TemporaryDirectory() as theirs:
            for state in ("empty", "filled"):
                (a,), (b,) = (
                    in_new_process("first", make, sampler, cache=cache)
                    for sampler, cache in (("ours", mine), ("pymc", theirs))
                )
                row(f"{make}, {state} disk cache", f"{a:.1f} s", f"{b:.1f} s", f"{a / b:.2f}")


def point_estimate() -> None:
    model = line()
    mine = median_time(lambda: bw.mle(model).cov, 21)
    peer = median_time(lambda: pm.find_MAP(model=model, progressbar=False), 7)
    header("repeat call", "bw.mle", "pm.find_MAP", "ratio")
    row("founding line", f"{1e3 * mine:.1f} ms", f"{1e3 * peer:.0f} ms", f"{peer / mine:.0f}")


def growth() -> None:
    header("regression, repeat call", "bw.mle", "bw.sample", "pm.sample", "memory above import")
    for n, k in ((10_000, 2), (100_000, 2), (1000, 20), (1000, 200)):
        fit, mine, memory, peer = in_new_process("grow", n, k)
        size = f"{n:,} observations, {k} coefficients"
        row(size, f"{fit:.2f} s", f"{mine:.2f} s", f"{peer:.2f} s", f"{memory:.0f} MB")


def megabytes(field: str) -> float:
    """From Linux's own record, since getrusage's peak starts from the parent's."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024e-6


def child(task: str, first: str, second: str) -> None:
    if task == "first":
        model = globals()[first]()
        print(timed(lambda: globals()[second](model))[0])
        return
    before = megabytes("VmRSS")
    model = regression(int(first), int(second))
    ours(model)
    print(timed(lambda: bw.mle(model))[0], timed(lambda: ours(model))[0])
    print(megabytes("VmHWM") - before)
    pymc(model)
    print(timed(lambda: pymc(model))[0])


if __name__ == "__main__":
    quiet()
    if len(sys.argv) == 4:
        child(*sys.argv[1:])
    else:
        print(versions("pymc", "nutpie", "numba"))
        parts = {
            part.__name__: part for part in (repeat_calls, point_estimate, first_calls, growth)
        }
        for name in sys.argv[1:] or parts:
            parts[name]()
