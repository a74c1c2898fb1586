"""The exact side still gives the numbers of release 0.1.0, to rounding error.

Running this file prints `released_answers.json`, from whichever version is installed.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bothways as bw

X = np.array([0.2, 1.1, 1.8, 3.3, 3.9, 5.2, 5.8, 7.1])
Y = np.array([1.3, 2.6, 4.9, 7.3, 9.4, 10.8, 13.1, 14.9])
NOISE = np.array([0.9, -1.4, 0.3, 1.1, -0.2, -0.8, 1.7, -0.6])
LINE = {"intercept": 1.1, "slope": 1.9, "sigma": 0.4}
SHOWN = [0, 1, -1]  # of the parameters
# The problem, its arguments and keywords, and a truth for its theory.
CASES = [
    ("binomial", (0, 9, (0.3, 2)), {}, {"p": 0.27}),
    ("binomial", ([1, 4], [5, 9], (2.5, 3.5)), {}, "prior"),
    ("poisson", ([4, 2, 3], 1.7, (2, 1)), {}, "prior"),
    ("poisson", ([1, 7], [1e-19, 3e-19], (0.5, 0)), {}, {"rate": 2e19}),
    ("signal_over_background", (2, 3.5), {}, {"signal": 1.7}),
    ("signal_over_background", (3, 80), {}, {"signal": 1.7}),
    ("bounded_mean", ([3.1, 2.2], [1.4, 1.9]), {}, {"mu": 0.6}),
    ("bounded_mean", (-40, 1.3), {}, {"mu": 0.6}),
    ("lifetime", ([1, 2, 3, 6], [1, 0, 1, 1]), {}, {"tau": 2.7}),
    ("uniform_max", ([2.5, 1],), {}, {"theta": 2.7}),
    ("gaussian", (Y[:3],), {}, {"mu": 1.2, "sigma": 2.3}),
    ("combine", ([10.3, 11.1], [[0.25, 0.44], [0.44, 1.21]]), {}, {"mu": 9.7}),
    ("line", (X + 1.7e9, Y), {}, LINE),
    ("line", (X, Y), {"prior_mean": [30, -4], "prior_cov": 3 * np.eye(2)}, LINE),
    ("polynomial", (X, Y, 3, 0.4), {"prior_cov": 0.7 * np.eye(4)}, {"coefficient": 0.3}),
    ("linear_gaussian", (np.column_stack([X, X, X**2]), Y), {"sigma": 0.3}, {"alpha": 1.2}),
    ("curve", ("a*sin(x) + b + x^2/9", X, Y), {}, "prior"),
    ("quadratic_density", (np.cos(Y),), {}, {"a1": 0.5, "a2": 0.5}),
    ("lighthouse", ([-5, -4.9, 5, 5.2], (-9, 9), (0.01, 0.5)), {}, "prior"),
    ("logistic", (X[:4], [0, 1, 3, 5], 5), {}, {"intercept": -2.8, "slope": 1.7}),
    ("local_level", (Y, 0.5, 0.9, 1.2, 2.3), {}, "prior"),
    ("random_effects", ([0, 0.01, 40, -40], [0.1, 0.1, 5, 5]), {}, "prior"),
    ("sinusoid", (X, np.cos(2.6 * X) + NOISE, 0.9, (0.05, 2)), {}, "prior"),
]
EXTRAS = (
    "wilson clopper_pearson jeffreys garwood feldman_cousins unbiased_sd weights skewness "
    "filtered log_evidence shrinkage frequency_regions cramer_rao"
)


def numbers_of(problem, arguments, keywords, truth):
    exact, found = getattr(bw.analytic, problem)(*arguments, **keywords), {}
    shown = sorted({i % len(exact.mle.names) for i in SHOWN})
    for kind in "mle", "map", "posterior", "least_squares", "marginal_mle":
        if estimate := getattr(exact, kind, None):
            rows = [i for i in shown if i < len(estimate.names)]
            ends = [estimate.interval(level)[rows] for level in (0.6827, 0.99)]
            found[kind] = [estimate.value[rows], estimate.cov[np.ix_(rows, rows)], *ends]
    if (posterior := exact.posterior).proper:
        found["pdf"] = [posterior.pdf(i, posterior.quantile(i, [0.1, 0.7])) for i in shown]
    for estimator in "mle", "map", "posterior":
        if theory := exact.theory(truth, estimator):
            moments = theory.mean, theory.spread, theory.mse, theory.bound
            found[f"theory of {estimator}"] = [moment[[0, -1]] for moment in moments]
    for name in EXTRAS.split():
        if (extra := getattr(exact, name, None)) is not None:
            found[name] = [extra() if callable(extra) else extra]
    return {name: np.concatenate(list(map(np.ravel, parts))) for name, parts in found.items()}


@pytest.mark.parametrize("case", range(len(CASES)), ids=[case[0] for case in CASES])
def test_the_numbers_are_those_released(case):
    released = json.loads(Path(__file__).with_name("released_answers.json").read_text())[case]
    found = numbers_of(*CASES[case])
    for name, expected in released.items():
        # Quadrature is good to 1e-8 of an error bar, so a mean near zero has fewer digits.
        size = np.nanmedian(np.abs(expected)) if np.isfinite(expected).any() else 0
        assert_allclose(found[name], expected, rtol=1e-8, atol=1e-9 * size, err_msg=name)


if __name__ == "__main__":
    cases = [
        {name: [float(f"{x:.12g}") for x in row] for name, row in numbers_of(*case).items()}
        for case in CASES
    ]
    print("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]")
