"""bw.repeat beside iminuit and a loop over pm.sample. Run it with nothing else on the machine."""

import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
from _timing import header, quiet, row, timed, versions
from iminuit import Minuit
from study_cases import CASES, Case

import bothways as bw

EXPERIMENTS, RUNS = 1000, 5
# Experiments that are fitted again by `bw.mle`, one at a time.
REFITTED = 8


def studier(case: Case) -> Callable[..., Any]:
    model = case.model(case.draw(np.random.default_rng(0)))
    bw.repeat(model, case.truth, n=2, seed=1)
    return lambda intervals: bw.repeat(
        model, case.truth, n=EXPERIMENTS, seed=1, intervals=intervals
    )


def minuit_fits(case: Case, data_sets: Any, profile: bool, tolerance: float = 0.1) -> Any:
    """iminuit at its best. Yields the one Minuit after each fit."""
    data, truth = case.draw(np.random.default_rng(0)).astype(float), list(case.truth.values())
    minuit = Minuit(lambda a: case.cost(a, data), truth)
    minuit.errordef, minuit.strategy, minuit.tol = Minuit.LIKELIHOOD, 0, tolerance
    minuit.limits = case.limits
    for one in data_sets:
        data[:], minuit.values = one, truth
        minuit.migrad()
        if minuit.valid:
            minuit.minos() if profile else minuit.hesse()
        yield minuit


def cpu_times(*runners: Callable[[], Any]) -> Any:
    """Medians. They take turns, so that a slow spell of the machine falls on all."""
    times = np.empty((RUNS, len(runners)))
    for i, j in np.ndindex(times.shape):
        start = time.process_time()
        runners[j]()
        times[i, j] = time.process_time() - start
    return np.median(times, axis=0)


def largest_gap(study: Any, others: Any) -> str:
    """Of the estimates and ends from `others`, in half-widths of the study's intervals."""
    own = np.concatenate([study.estimates[..., None], study.intervals], axis=2)[: len(others)]
    gaps = np.abs(own - others) / (np.diff(study.intervals)[: len(others)] / 2)
    gaps[(own == others) | (np.isnan(own) & np.isnan(others))] = 0
    return f"{gaps.max():.1g}"


def by_minuit(case: Case, study: Any) -> Any:
    (data_sets,) = study.data.values()
    order = [list(case.truth).index(name) for name in study.names]
    found = [
        [[e.min, e.min + e.lower, e.min + e.upper] for e in minuit.merrors.values()]
        for minuit in minuit_fits(case, data_sets, True, tolerance=1e-4)
    ]
    return np.array(found)[:, order]


def by_mle(case: Case, study: Any) -> Any:
    (data_sets,) = study.data.values()
    fits = [bw.mle(case.model(data)) for data in data_sets[:REFITTED]]
    return np.array([np.column_stack([fit.value, fit.interval()]) for fit in fits])


def race(case: Case, intervals: str) -> list[str]:
    study, rng, profile = studier(case), np.random.default_rng(1), intervals == "profile"
    mine, peer = cpu_times(
        lambda: study(intervals),
        lambda: list(minuit_fits(case, (case.draw(rng) for _ in range(EXPERIMENTS)), profile)),
    )
    result = study(intervals)
    gaps = [largest_gap(result, by(case, result)) if profile else "" for by in (by_minuit, by_mle)]
    return [f"{mine:.3f} s", f"{peer:.2f} s", f"{peer / mine:.1f}", *gaps]


def fits() -> None:
    gaps = "largest gap from iminuit", "from `bw.mle`"
    header("1,000 experiments", "`bw.repeat`", "tuned iminuit", "ratio", *gaps)
    for case in CASES.values():
        for intervals in ("profile", "wald") if case.cost else ():
            row(f"{case.label}, {intervals.replace('wald', 'Wald')}", *race(case, intervals))


def against_smooth(case: Case, smooth: Case) -> list[str]:
    own, other = studier(case), studier(smooth)
    mine, plain = cpu_times(lambda: own("profile"), lambda: other("profile"))
    gap = largest_gap(study := own("profile"), by_mle(case, study))
    return [f"{mine:.3f} s", smooth.label, f"{plain:.3f} s", f"{mine / plain:.1f}", gap]


def hard() -> None:
    cells = "time", "a smooth model of that size", "time", "ratio", "largest gap from `bw.mle`"
    header("1,000 experiments, profile", *cells)
    for case in CASES.values():
        if case.smooth:
            row(case.label, *against_smooth(case, CASES[case.smooth]))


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
    truth = CASES["angular"].truth
    model = bw.examples.get("angular-distribution").model()
    bw.repeat(model, truth, n=2)
    for n in (1000, 10_000, 100_000):
        seconds, _ = timed(lambda n=n: bw.repeat(model, truth, n=n))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        row(f"{n:,}", f"{seconds:.2f} s", f"{peak:.0f} MB")


if __name__ == "__main__":
    quiet()
    print(versions("pymc", "iminuit", "numba"))
    parts = {part.__name__: part for part in (growth, fits, hard, posteriors)}
    for name in sys.argv[1:] or parts:
        parts[name]()
