"""The time and precision of a Neyman interval, and the coverage of each kind of interval.

An interval covers if it accepts the true value, so coverage needs one test an experiment, and no
search for the ends. The tests of all the experiments are simulated together.
"""

import sys
import time
from typing import Any

import numpy as np
import pymc as pm
from _timing import header, quiet, row, versions
from scipy import stats
from study_cases import CASES, PEAK, endpoint, weibull

import bothways as bw
from bothways.results.tail import reaches
from bothways.studies.refits import simulated_fits

LEVEL, SEEDS = 0.9, 8
# With 99 data sets, a simulated test at 10% has exactly that size.
EXPERIMENTS, EACH = 2000, 99
WEAK = CASES["weak-peak"]


def on_and_off() -> Any:
    with pm.Model() as model:
        signal, background = pm.HalfFlat("signal"), pm.HalfFlat("background")
        pm.Poisson("on", signal + background, observed=4)
        pm.Poisson("off", 3 * background, observed=5)
    return model


def models() -> dict[str, tuple[Any, str, list[float]]]:
    """Each with the quantity to cover, and the truth of every parameter."""
    rng, x = np.random.default_rng(3), np.arange(5.0)
    return {
        "a weak peak in 30 bins": (WEAK.model(WEAK.draw(rng)), "signal", [8, 10]),
        "1 count expected over 1.5, with a side band": (on_and_off(), "signal", [1, 1.5]),
        "the slope of 5 points, σ unknown": (bw.models.line(x, x**2), "slope", [1, 2, 0.5]),
        "the shape of 6 Weibull times": (weibull(rng.weibull(2, 6)), "shape", [1.7, 3.2]),
        "the top of a uniform range, 5 readings": (endpoint(x + 1), "theta", [7.3]),
    }


def speed() -> None:
    header("90% Neyman interval, weak peak", "CPU time", "data sets", "error of an end", "worst")
    for label, signal in ("an upper limit", 0), ("two-sided", 30):
        counts = np.random.default_rng(3).poisson(10 + signal * PEAK)
        model, options = WEAK.model(counts), {"level": LEVEL, "method": "neyman"}
        bw.confidence_interval(model, "signal", method="bootstrap")  # compiles
        start = time.process_time()
        found = [bw.confidence_interval(model, "signal", seed=i, **options) for i in range(SEEDS)]
        seconds, centre = (time.process_time() - start) / SEEDS, np.mean(found, axis=0)
        scatter = np.std(found, axis=0, ddof=1).max() / np.ptp(centre)
        worst = np.abs(np.array(found) - centre).max() / np.ptp(centre)
        count = np.mean([own.n for own in found])
        row(label, f"{seconds:.1f} s", f"{count:,.0f}", f"{scatter:.2%}", f"{worst:.2%}")


def coverage(model: Any, name: str, truth: list[float]) -> list[float]:
    def fits(truths: Any, values: Any, n: int, seed: int) -> tuple[Any, Any, Any]:
        free, held = simulated_fits(model, truths, [{}, {name: values}], n=n, seed=seed)
        return 2 * (held.cost - free.cost), free.estimates, held.estimates

    def around(truths: Any, seed: int) -> tuple[Any, Any]:
        truths = truths.repeat(EACH, axis=0)
        ratios, estimates, _ = fits(truths, truths[:, column], len(truths), seed)
        return ratios.reshape(-1, EACH), estimates[:, column].reshape(-1, EACH)

    def is_accepted(extreme: Any, rest: float) -> Any:
        return extreme.sum(axis=1) + 1 > round(rest * (EACH + 1))

    column, rest = bw.mle(model).names.index(name), 1 - LEVEL
    ratio, best, held = fits(truth, truth[column], EXPERIMENTS, 1)
    profile = ratio <= stats.chi2.ppf(LEVEL, 1)
    neyman = is_accepted(reaches(around(held, 2)[0], ratio[:, None]), rest)
    ratios, estimates = around(best, 3)
    bootstrap = profile | is_accepted(reaches(ratios, ratio[:, None]), rest)
    above, below = (reaches(sign * estimates, sign * truth[column], 0) for sign in (1, -1))
    percentile = is_accepted(above, rest / 2) & is_accepted(below, rest / 2)
    return [covers.mean() for covers in (profile, neyman, bootstrap, percentile)]


if __name__ == "__main__":
    quiet()
    print(versions("bothways", "pymc"))
    if "coverage" not in sys.argv:
        speed()
    if "speed" not in sys.argv:
        header("90% interval for", "profile", "neyman", "bootstrap", "percentile")
        for label, case in models().items():
            row(label, *(f"{share:.1%}" for share in coverage(*case)))
