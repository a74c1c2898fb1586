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


def minuit_for(case: Case) -> tuple[Minuit, Any]:
    """iminuit at its best, and the array from which it reads its data."""
    data = case.draw(np.random.default_rng(0)).astype(float)
    minuit = Minuit(lambda a: case.cost(a, data), list(case.truth.values()))
    minuit.errordef, minuit.strategy = Minuit.LIKELIHOOD, 0
    minuit.limits = case.limits or [(None, None)] * len(case.truth)
    return minuit, data


def minuit_study(case: Case, profile: bool) -> None:
    (minuit, data), rng, truth = (
        minuit_for(case),
        np.random.default_rng(1),
        list(case.truth.values()),
    )
    for _ in range(EXPERIMENTS):
        data[:], minuit.values = case.draw(rng), truth
        if minuit.migrad().valid:
            minuit.minos() if profile else minuit.hesse()


def cpu_times(*runners: Callable[[], Any]) -> Any:
    """Medians. They take turns, so that a slow spell of the machine falls on all."""
    times = np.empty((RUNS, len(runners)))
    for i, j in np.ndindex(times.shape):
        start = time.process_time()
        runners[j]()
        times[i, j] = time.process_time() - start
    return np.median(times, axis=0)


def gap_from_minuit(case: Case, study: Any) -> str:
    """In sd. MINOS is too rough near a bound, so each end is held and the rest refitted."""
    (minuit, data), (data_sets,), gaps = minuit_for(case), study.data.values(), []
    order, minuit.tol = [study.names.index(name) for name in case.truth], 1e-4
    for one, found, ends in zip(
        data_sets, study.estimates[:, order], study.intervals[:, order], strict=True
    ):
        data[:], minuit.values, minuit.fixed = one, list(case.truth.values()), False
        minuit.errors = (half := np.ptp(ends, axis=1) / 2)
        least = minuit.migrad().fval
        gaps += list(np.abs(found - minuit.values) / half)
        for axis, end in np.ndindex(ends.shape):
            minuit.values, minuit.errors, minuit.fixed = (
                found + half / 10,
                half,
                np.arange(len(found)) == axis,
            )
            minuit.values[axis] = ends[axis, end]
            miss = np.sqrt(2 * max(minuit.migrad().fval - least, 0)) - 1
            gaps.append(miss if ends[axis, end] in minuit.limits[axis] else abs(miss))
    return f"{max(gaps):.1g}"


def gap_from_mle(case: Case, study: Any) -> str:
    """Of the estimates and ends, in half-widths of the intervals."""
    (data_sets,), gaps = study.data.values(), []
    for i, data in enumerate(data_sets[:REFITTED]):
        fit = bw.mle(case.model(data))
        own = np.column_stack([study.estimates[i], study.intervals[i]])
        other = np.column_stack([fit.value, fit.interval()])
        same = (own == other) | (np.isnan(own) & np.isnan(other))
        gaps.append(np.where(same, 0, np.abs(own - other) / np.diff(own[:, 1:]) * 2))
    return f"{np.max(gaps):.1g}"


def race(case: Case, intervals: str) -> list[str]:
    study, profile = studier(case), intervals == "profile"
    mine, peer = cpu_times(lambda: study(intervals), lambda: minuit_study(case, profile))
    result = study(intervals)
    gaps = [gap(case, result) if profile else "" for gap in (gap_from_minuit, gap_from_mle)]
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
    gap = gap_from_mle(case, own("profile"))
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
