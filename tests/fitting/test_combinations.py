"""Options combine: each pair is held to a likelihood that is written out here."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import bothways as bw

T, RUN = np.tile(np.linspace(0.3, 6, 9), 2), np.repeat([0, 1], 9)
NOISE = np.random.default_rng(3).normal(0, 0.05, 18)
# The options, the curve, the true values, and the name of the second parameter.
MODELS = {
    "line": ({"x": "t"}, lambda t, a, b: a + b * t, (1.3, 0.7), "slope"),
    "polynomial": (
        {"x": "t", "degree": 2},
        lambda t, a, b, c: a + b * t + c * t * t,
        (1.3, 0.7, 0.11),
        "coefficient[1]",
    ),
    "linear": ({"x": ["t"]}, lambda t, a, b: a + b * t, (1.3, 0.7), "alpha[1]"),
    "curve": ({"formula": "A*exp(-t/tau)"}, lambda t, a, b: a * np.exp(-t / b), (3.2, 4.1), "tau"),
}
FEATURES = "share", "measured", "x_sigma", "robust", "percent", "where"


def written_out(function, truth, y, pair):
    """The second parameter's estimate. Each true x is an unknown of its own."""
    rows = np.greater(T, 1 if "where" in pair else 0)
    t, y, run, k = T[rows], y[rows], RUN[rows] * ("share" in pair), len(truth)
    size = 2 * k if "share" in pair else k

    def heights(point, x):
        own = point[:size].reshape(-1, k)[run].T
        return function(x, own[0], point[1], *own[2:])

    def residuals(point, sigma):
        shifts = point[size:] if "x_sigma" in pair else np.zeros(len(t))
        misses = np.array([(heights(point, t + 0.04 * shifts) - y) / sigma, shifts])
        if "robust" in pair:
            squares = np.sum(misses**2, axis=0)
            misses *= np.sqrt(5 * np.log1p(squares / 4) / squares)
        return [*misses.ravel(), (point[1] - truth[1] - 0.02) / 0.03 * ("measured" in pair)]

    point = np.append(np.resize(truth, size), np.zeros(len(t) * ("x_sigma" in pair)))
    for _ in range(5 if "percent" in pair else 1):
        sigma = 0.03 * heights(point, t) if "percent" in pair else 0.05
        point = least_squares(residuals, point, args=(sigma,), ftol=1e-13, xtol=1e-13).x
    return point[1]


@pytest.mark.parametrize("pair", [*combinations(FEATURES, 2)], ids="-".join)
@pytest.mark.parametrize("model", MODELS)
def test_a_pair_of_options(model, pair):
    base, function, truth, name = MODELS[model]
    y = function(T, *truth) + NOISE
    features = {
        "share": {"by": "run", "share": name},
        "measured": {"measured": {name: (truth[1] + 0.02, 0.03)}},
        "x_sigma": {"x_sigma": 0.04},
        "robust": {"robust": True},
        "percent": {"sigma": "3%"},
        "where": {"where": "t>1"},
    }
    options = base | {"y": "U", "sigma": 0.05} | features[pair[0]] | features[pair[1]]
    table = pd.DataFrame({"t": T, "U": y, "run": RUN})
    found = bw.fit(model, table, derive=f"twice=2*{name}", exact_only=True, **options).frequentist
    own, twice = found[name], found["twice"]
    assert own.value == pytest.approx(written_out(function, truth, y, pair), abs=1e-3 * own.sd)
    assert (twice.value, twice.sd) == pytest.approx((2 * own.value, 2 * own.sd))


def test_a_group_that_fails_does_not_stop_the_rest():
    table = b"run,t,U\na,1,2.1\na,2,3.9\na,3,6.2\nb,1,2\nc,1,1.1\nc,2,oops\nc,3,3\n"
    fits = bw.fit("line", table, x="t", y="U", by="run", exact_only=True)
    assert (list(fits), list(fits.failed), fits.succeeded) == (["a"], ["b", "c"], False)
    assert [own["n"] for own in fits.as_json()] == [3, 0, 0]


def test_the_figure_shows_groups_outliers_and_what_was_left_out():
    y = 1.3 + 0.7 * T + RUN + NOISE + (np.arange(18) == 4)
    table = pd.DataFrame({"t": T, "U": y, "run": RUN})
    options = {"x": "t", "y": "U", "sigma": 0.05, "by": "run", "share": "slope", "where": "t<5.5"}
    ax = bw.fit("line", table, exact_only=True, **options).figures["fit"].axes[0]
    drawn = dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
    assert drawn.keys() >= {"run 0", "run 1", "outlier", "left out"}
    assert list(drawn["outlier"].get_xdata()) == [T[4]]
    assert [x for line in ax.lines if line.get_marker() == "x" for x in line.get_xdata()] == [6, 6]


@pytest.mark.parametrize(("t", "miss", "rows"), [(0.4, 0, []), (0.4, 0.4, [8]), (9e3, 400, [8])])
def test_an_outlier_among_many_rows_is_named_even_if_it_drags_the_line(t, miss, rows):
    x = np.linspace(0, 1, 30_000)
    x[6] = t
    y = 1.3 + 0.7 * x + 0.05 * np.sin(np.arange(len(x))) + miss * (np.arange(len(x)) == 6)
    table = pd.DataFrame({"x": x, "y": y}).to_csv(index=False).encode()
    assert bw.fit("line", table, sigma=0.05, exact_only=True).outlying_rows == rows
