"""p-values under the null, and the error of bridge sampling, as the tables of docs/testing.md.

python benchmarks/testing.py [--scale 1.0] [--only p-values|bridge]
"""

import argparse

import numpy as np
import pymc as pm
from _timing import header, quiet, row, versions
from scipy import stats

import bothways as bw
from bothways.assessment.hypothesis import p_value_of
from bothways.inference import ratio_of

LEVELS = 0.01, 0.05, 0.2
# With this many, each of the levels is a p-value that can occur.
SIMULATED = 199
BINS = np.linspace(0, 10, 30)


def regression():
    x = np.arange(6.0)
    return bw.models.line(x, x % 2), {"slope": 0}, lambda rng: rng.normal(1, 0.4, 6)


def peak(position):
    with pm.Model() as model:
        background, signal = pm.Gamma("background", 2, 0.5), pm.HalfNormal("signal", 5)
        shape = pm.math.exp(-2 * (BINS - position()) ** 2)
        pm.Poisson("counts", background + signal * shape, observed=pm.Data("y", np.full(30, 3)))
    return model, {"signal": 0}, lambda rng: rng.poisson(3, 30)


def p_values(scale):
    cases = {
        "slope of a six-point line": (regression(), 1000),
        "signal ≥ 0 over 3 counts a bin": (peak(lambda: 4.0), 300),
        "the same, at an unknown position": (peak(lambda: pm.Uniform("position", 1, 9)), 100),
    }
    header("null", "data sets", *(f"p ≤ {level}" for level in LEVELS), "plain χ², p ≤ 0.05")
    for name, ((model, null, draw), count) in cases.items():
        rng, found = np.random.default_rng(1), []
        for _ in range(count := max(int(scale * count), 2)):
            pm.set_data({"y": draw(rng)}, model=model)
            # The p-value of bw.hypothesis_test, without the time that its Bayes factor takes.
            ratio = ratio_of(model, null)
            own = p_value_of(model, ratio, rng, SIMULATED).value
            found.append((own, stats.chi2.sf(ratio.statistic, 1)))
        ours, wilks = np.transpose(found)
        assert not np.isnan(ours).any()
        shares = [*((ours <= level).mean() for level in LEVELS), (wilks <= 0.05).mean()]
        row(name, count, *(f"{p:.3f} ± {np.sqrt(p * (1 - p) / count):.3f}" for p in shares))


def schools():
    with pm.Model() as model:
        effects = pm.Normal("effects", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        errors = np.array([15, 10, 16, 11, 9, 11, 10, 18])
        pm.Normal("y", effects, errors, observed=[28, 8, -3, 7, -1, 1, 18, 12])
    return model


def coefficients(count):
    rng = np.random.default_rng(count)
    design = rng.normal(size=(count + 10, count))
    with pm.Model() as model:
        mean = design @ pm.Normal("b", 0, 1, shape=count)
        y = rng.normal(design @ rng.normal(size=count))
        pm.Normal("y", mean, pm.HalfNormal("sigma", 2), observed=y)
    return model


def two_modes():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("root", 0.5, 2) ** 2, 0.5, observed=4.0)
    return model


def bridge(scale):
    cases = {
        "regression, 3 parameters": (coefficients(2), 40),
        "regression, 31 parameters": (coefficients(30), 20),
        "centred eight schools": (schools(), 30),
        "two separate modes": (two_modes(), 30),
    }
    header(
        "posterior", "runs", "stated error", "actual error", "within 2 errors", "worst, in errors"
    )
    for name, (model, count) in cases.items():
        exact = bw.evidence(model, method="exact").log_evidence
        seeds = range(max(int(scale * count), 2))
        runs = [bw.evidence(model, method="bridge", seed=seed) for seed in seeds]
        misses, errors = np.transpose([(run.log_evidence - exact, run.error) for run in runs])
        sizes = (f"{np.sqrt(np.mean(own**2)):.4f}" for own in (errors, misses))
        pulls = np.abs(misses / errors)
        row(name, len(runs), *sizes, np.count_nonzero(pulls < 2), f"{pulls.max():.1f}")


if __name__ == "__main__":
    tables = {"p-values": p_values, "bridge": bridge}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of runs")
    parser.add_argument("--only", choices=tables)
    arguments = parser.parse_args()
    quiet()
    print(versions("bothways", "pymc"))
    for name, table in tables.items():
        if arguments.only in (None, name):
            table(arguments.scale)
