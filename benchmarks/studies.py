"""bw.repeat beside iminuit and a loop over pm.sample. Run it with nothing else on the machine."""

import os
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
import pymc as pm
from _timing import header, quiet, row, timed, versions
from iminuit import Minuit
from iminuit.cost import UnbinnedNLL

import bothways as bw
from bothways.models.quadratic_density import _random as draw_events

EXPERIMENTS, EVENTS = 1000, 2000
ANGULAR = bw.examples.get("angular-distribution")
ANGULAR_TRUTH = {"a1": 0.5, "a2": 0.5}
TIMES = np.linspace(0, 10, 200)
DECAY_TRUTH = {"height": 200.0, "tau": 2.5, "floor": 10.0}


@numba.njit(fastmath=True)
def angular_cost(a: Any, x: Any) -> float:
    total = len(x) * np.log(2 + 2 * a[1] / 3)
    for value in x:
        total -= np.log(1 + value * (a[0] + a[1] * value))
    return total


@numba.njit(fastmath=True)
def decay_cost(a: Any, counts: Any) -> float:
    total = 0.0
    for i in range(len(counts)):
        mean = a[0] * np.exp(-TIMES[i] / a[1]) + a[2]
        total += mean - counts[i] * np.log(mean)
    return total


def events(rng: np.random.Generator) -> Any:
    return draw_events(0.5, 0.5, rng, (EVENTS,))


def counts(rng: np.random.Generator) -> Any:
    return rng.poisson(200 * np.exp(-TIMES / 2.5) + 10)


def decay_model() -> Any:
    with pm.Model() as model:
        height, tau, floor = pm.HalfFlat("height"), pm.HalfFlat("tau"), pm.HalfFlat("floor")
        mean = height * pm.math.exp(-TIMES / tau) + floor
        pm.Poisson("counts", mean, observed=counts(np.random.default_rng(0)))
    return model


def minuit_at_its_best(cost: Any, make: Callable[..., Any], truth: Any, profile: bool) -> None:
    rng = np.random.default_rng(1)
    data = make(rng).astype(float)
    minuit = Minuit(lambda a: cost(a, data), list(truth.values()))
    minuit.errordef, minuit.strategy = Minuit.LIKELIHOOD, 0
    for _ in range(EXPERIMENTS):
        data[:] = make(rng)
        minuit.values = list(truth.values())
        minuit.migrad()
        minuit.minos() if profile else minuit.hesse()


def minuit_as_usual(profile: bool) -> None:
    def density(x: Any, a1: float, a2: float) -> Any:
        return (1 + a1 * x + a2 * x**2) / (2 + 2 * a2 / 3)

    rng = np.random.default_rng(1)
    for _ in range(EXPERIMENTS):
        minuit = Minuit(UnbinnedNLL(events(rng), density), **ANGULAR_TRUTH)
        minuit.migrad()
        minuit.minos() if profile else minuit.hesse()


def fits() -> None:
    header("1,000 fits, one core", "bw.repeat", "tuned iminuit", "ratio", "as usual", "ratio")
    cases = (
        ("angular", ANGULAR.model(), ANGULAR_TRUTH, angular_cost, events),
        ("decay counts", decay_model(), DECAY_TRUTH, decay_cost, counts),
    )
    compiling = []
    for name, model, truth, cost, make in cases:
        compiling.append(f"{name} {timed(lambda: bw.repeat(model, truth, n=2))[0]:.1f} s")  # noqa: B023
        for intervals in ("wald", "profile"):
            row(f"{name}, {intervals}", *race(model, truth, cost, make, intervals))
    print("\nThe first call, which compiles:", ", ".join(compiling))


@contextmanager
def one_core() -> Iterator[None]:
    """iminuit uses one core, so bw.repeat gets no more."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def race(model: Any, truth: Any, cost: Any, make: Any, intervals: str) -> list[str]:
    profile = intervals == "profile"
    runners = [
        lambda: bw.repeat(model, truth, n=EXPERIMENTS, intervals=intervals),
        lambda: minuit_at_its_best(cost, make, truth, profile),
    ]
    with one_core():
        # They take turns, so that a slow spell of the machine falls on both.
        mine, *peers = np.median([[timed(run)[0] for run in runners] for _ in range(11)], axis=0)
        if make is events:
            peers.append(timed(lambda: minuit_as_usual(profile))[0])
    cells = [f"{peer:.2f} s | {peer / mine:.1f}" for peer in peers]
    return [f"{mine:.3f} s", *cells, *["| "] * (2 - len(cells))]


def posteriors() -> None:
    example, n = bw.examples.get("straight-line"), 200
    model, truth, rng = example.model(), example.study.truth, np.random.default_rng(1)

    def loop(times: int) -> None:
        for _ in range(times):
            mean = truth["intercept"] + truth["slope"] * model["x"].get_value()
            pm.set_data({"y": rng.normal(mean, 0.3)}, model=model)
            pm.sample(
                500, chains=2, model=model, progressbar=False, compute_convergence_checks=False
            )

    loop(1)
    bw.repeat(model, truth, n=2, estimator="posterior")
    mine, _ = timed(lambda: bw.repeat(model, truth, n=n, estimator="posterior"))
    peer = timed(lambda: loop(n // 20))[0] * 20
    header("2 × 500 draws each", "bw.repeat", "a loop over pm.sample", "ratio")
    row("200 posteriors of the line", f"{mine:.1f} s", f"{peer:.0f} s", f"{peer / mine:.0f}")


def growth() -> None:
    header("experiments of 2,000 events, profile intervals", "time", "peak memory of the process")
    model = ANGULAR.model()
    bw.repeat(model, ANGULAR_TRUTH, n=2)
    for n in (1000, 10_000, 100_000):
        seconds, _ = timed(lambda n=n: bw.repeat(model, ANGULAR_TRUTH, n=n))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        row(f"{n:,}", f"{seconds:.2f} s", f"{peak:.0f} MB")


if __name__ == "__main__":
    quiet()
    print(versions("pymc", "iminuit", "numba"))
    parts = {part.__name__: part for part in (growth, fits, posteriors)}
    for name in sys.argv[1:] or parts:
        parts[name]()
