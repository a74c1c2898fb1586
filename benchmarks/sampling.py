"""bw.sample and bw.mle beside PyMC and nutpie. Run it with nothing else on the machine."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import _posteriors
import arviz
import nutpie
import pymc as pm
from _posteriors import MODELS, line, regression
from _timing import header, median_time, quiet, row, timed, versions

import bothways as bw

CALLS = 3


def ours(model: Any, seed: int = 0) -> Any:
    return bw.sample(model, seed=seed)


def pymc(model: Any, seed: int = 0) -> Any:
    return pm.sample(1000, chains=4, model=model, random_seed=seed, progressbar=False)


def effective_size(model: Any, tree: Any) -> float:
    """The least of any parameter's bulk and tail sizes. Antithetic draws inflate only the bulk."""
    names = [rv.name for rv in model.free_RVs]
    bulk = arviz.ess(tree, var_names=names)
    tail = arviz.ess(tree, var_names=names, method="tail", prob=(0.05, 0.95))
    return min(float(own.min()) for sizes in (bulk, tail) for own in sizes.data_vars.values())


def rates(model: Any, sampler: Callable[[Any, int], Any]) -> tuple[float, float]:
    """Effective draws in each second of a whole call, by the clock and of CPU time: medians."""
    found = []
    for seed in range(1, CALLS + 1):
        pm.set_data({"y": model["y"].get_value()}, model=model)
        began = time.process_time()
        seconds, tree = timed(lambda seed=seed: sampler(model, seed))
        used, size = time.process_time() - began, effective_size(model, tree)
        found.append((size / seconds, size / used))
    by_clock, by_cpu = map(statistics.median, zip(*found, strict=True))
    return by_clock, by_cpu


def repeat_calls() -> None:
    columns = "bw.sample", "nutpie", "ratio", "ratio by CPU time", "first call", "nutpie's compile"
    header("effective draws a second", *columns)
    ratios = []
    for make, name in MODELS.items():
        model = make()
        first = timed(lambda model=model: ours(model))[0]
        compiling, compiled = timed(lambda model=model: nutpie.compile_pymc_model(model))

        def precompiled(model: Any, seed: int, compiled: Any = compiled) -> Any:
            fresh = compiled.with_data(y=model["y"].get_value())
            return nutpie.sample(fresh, chains=4, seed=seed, progress_bar=False)

        mine, peer = (rates(model, sampler) for sampler in (ours, precompiled))
        ratios.append([a / b for a, b in zip(mine, peer, strict=True)])
        speeds = f"{mine[0]:,.0f}", f"{peer[0]:,.0f}", *(f"{ratio:.1f}" for ratio in ratios[-1])
        row(name, *speeds, f"{first:.1f} s", f"{compiling:.1f} s")
    for name, summary in ("geometric mean", statistics.geometric_mean), ("least", min):
        row(name, "", "", *(f"{summary(own):.1f}" for own in zip(*ratios, strict=True)), "", "")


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
        model = getattr(_posteriors, first)()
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
