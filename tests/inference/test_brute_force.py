"""Random small models, held to a grid search of PyMC's own log density.

Set BOTHWAYS_RANDOM_MODELS to try more of them.
"""

import os

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.model.transform.conditioning import remove_value_transforms
from pytensor.graph.replace import vectorize_graph

import bothways as bw

pytestmark = pytest.mark.slow

COUNT = int(os.environ.get("BOTHWAYS_RANDOM_MODELS", "3"))
# A vanished rate, a corner on a bound, a bound beside a wall, impossible data, a far plateau, and
# a profile that forks.
AWKWARD = 17, 19, 56, 199, 235, 425
ONE_SD = 0.682689492

# Each takes a name and the size that the parameter is likely to have.
POSITIVE = [
    lambda name, size: pm.HalfFlat(name),
    lambda name, size: pm.HalfNormal(name, 3 * size),
    lambda name, size: pm.Gamma(name, 2.5, 1 / size),
    lambda name, size: pm.Uniform(name, 0.9 * size, 30 * size),
]
ANY_SIGN = [
    lambda name, size: pm.Flat(name),
    lambda name, size: pm.Normal(name, 0.3 * size, 2 * size),
    lambda name, size: pm.Uniform(name, -4 * size, 1.1 * size),
    lambda name, size: pm.Exponential(name, 1 / size),
    lambda name, size: pm.Laplace(name, 0, size),
]
PASSING = [
    lambda y: y,
    lambda y: list(y),
    lambda y: pd.Series(y),
    lambda y: pm.Data("data", y),
]


def shifted_logp(y, start, scale):
    return pt.switch(y >= start, (start - y) / scale - pt.log(scale), -np.inf)


def located(rng, x):
    return rng.choice([-0.5, 0.1, 1, 3]) + rng.normal(size=len(x))


def counted(rng, x):
    return rng.poisson(rng.choice([1, 8]) * (1.05 - x) ** 2) + (x == 0)


def waited(rng, x):
    return rng.gamma(rng.choice([0.7, 4]), size=len(x))


# Each is the priors of a and b, whether they and the data carry the unit, data, and a likelihood.
PROBLEMS = {
    "normal": (ANY_SIGN, POSITIVE, "aby", located, lambda a, b, x, u: (pm.Normal, a, b)),
    "laplace": (ANY_SIGN, POSITIVE, "aby", located, lambda a, b, x, u: (pm.Laplace, a, b)),
    "cauchy": (ANY_SIGN, POSITIVE, "aby", located, lambda a, b, x, u: (pm.Cauchy, a, b)),
    "gumbel": (ANY_SIGN, POSITIVE, "aby", located, lambda a, b, x, u: (pm.Gumbel, a, b)),
    "box": (ANY_SIGN, POSITIVE, "aby", located, lambda a, b, x, u: (pm.Uniform, a - b, a + b)),
    "shifted": (ANY_SIGN, POSITIVE, "aby", located, lambda a, b, x, u: (pm.CustomDist, a, b)),
    "line": (ANY_SIGN, ANY_SIGN, "aby", located, lambda a, b, x, u: (pm.Normal, a + b * x, u)),
    "median": (ANY_SIGN, ANY_SIGN, "aby", located, lambda a, b, x, u: (pm.Laplace, a + b * x, u)),
    "decay": (
        POSITIVE,
        POSITIVE,
        "ay",
        located,
        lambda a, b, x, u: (pm.Normal, a * pt.exp(-b * x), u),
    ),
    "counts": (POSITIVE, ANY_SIGN, "", counted, lambda a, b, x, u: (pm.Poisson, a + b * x)),
    "log counts": (
        ANY_SIGN,
        ANY_SIGN,
        "",
        counted,
        lambda a, b, x, u: (pm.Poisson, pt.exp(a + b * x)),
    ),
    "weibull": (POSITIVE, POSITIVE, "by", waited, lambda a, b, x, u: (pm.Weibull, a, b)),
}


def random_model(seed):
    rng = np.random.default_rng(seed)
    name = list(PROBLEMS)[rng.integers(len(PROBLEMS))]
    *priors, with_unit, simulate, likelihood = PROBLEMS[name]
    unit, x = 10.0 ** rng.choice([-7, -2, 0, 0, 3, 8]), np.linspace(0, 1, rng.choice([4, 7, 30]))
    sizes = [unit if letter in with_unit else 1.0 for letter in "aby"]
    y = simulate(rng, x) * (unit if "y" in with_unit else 1)
    with pm.Model() as model:
        a, b = (
            family[rng.integers(len(family))](letter, size)
            for family, letter, size in zip(priors, "ab", sizes, strict=False)
        )
        distribution, *arguments = likelihood(a, b, x, unit)
        more = {"logp": shifted_logp} if distribution is pm.CustomDist else {}
        distribution("y", *arguments, observed=PASSING[rng.integers(len(PASSING))](y), **more)
    return model, sizes[:2], name


def own_logp(model, with_prior):
    """PyMC's log density on arrays of a and b, run by NumPy. The prior's support always counts."""
    plain = remove_value_transforms(model)
    prior, likelihood = plain.logp(plain.free_RVs), plain.logp(plain.observed_RVs)
    logp = likelihood + (prior if with_prior else pt.switch(pt.isinf(prior), -np.inf, 0))
    grids = {plain.rvs_to_values[plain[name]]: pt.vector(name) for name in "ab"}
    mode = pytensor.compile.mode.get_mode("FAST_COMPILE")
    function = pytensor.function(
        list(grids.values()),
        vectorize_graph(without_checks(logp), grids),
        mode=mode,
    )

    def at(a, b):
        a, b = np.broadcast_arrays(a, b)
        with np.errstate(all="ignore"):
            return np.nan_to_num(
                function(a.ravel(), b.ravel()), nan=-np.inf, neginf=-np.inf
            ).reshape(a.shape)

    return at


def without_checks(logp):
    from pymc.logprob.utils import local_check_parameter_to_ninf_switch as to_minus_infinity
    from pytensor.graph.rewriting.basic import in2out
    from pytensor.graph.rewriting.utils import rewrite_graph

    return rewrite_graph(logp, include=[], custom_rewrite=in2out(to_minus_infinity))


def search(logp, a, b):
    """The highest value on a grid that closes in on its own best point, and that point."""
    for _ in range(16):
        heights = logp(a[:, None], b)
        place = np.unravel_index(np.argmax(heights), heights.shape)
        best = a[place[0]], b[place[1]]
        a, b = (
            np.union1d(np.linspace(g[max(i - 3, 0)], g[min(i + 3, len(g) - 1)], 25), g[i])
            for g, i in zip((a, b), place, strict=True)
        )
    return heights.max(), best


def wide_grid(size, *more):
    return np.union1d(
        size * np.sinh(np.linspace(-12, 12, 401)) / 30, [x for x in more if np.isfinite(x)]
    )


@pytest.mark.parametrize("seed", sorted({*range(COUNT), *AWKWARD}))
def test_estimates_and_intervals_match_a_grid_search(seed):
    model, sizes, name = random_model(seed)
    for estimator, with_prior in ((bw.mle, False), (bw.map_estimate, True)):
        logp = own_logp(model, with_prior)
        highest, best = search(logp, *map(wide_grid, sizes))
        try:
            fit = estimator(model)
        except bw.InputError as refusal:
            assert highest == -np.inf, refusal  # noqa: PT017
            continue
        story = f"{name}, {model.str_repr()}\n{fit}\ngrid: {highest} at {best}"
        grids = [wide_grid(size, value) for size, value in zip(sizes, fit.value, strict=True)]

        def profile(i, value, logp=logp, grids=grids):
            return search(logp, *(np.array([value]) if j == i else g for j, g in enumerate(grids)))[
                0
            ]

        if "not_converged" in fit.flags or "local_optimum" in fit.flags:
            far = [profile(i, grid[end]) for i, grid in enumerate(grids) for end in (0, -1)]
            assert max(far) > highest - 1e-6 or abs(best[1]) < 1e-6 * sizes[1], story
            continue
        assert fit.log_density > highest - 1e-6, story
        for i, (value, ends) in enumerate(zip(fit.value, fit.interval(ONE_SD), strict=True)):
            if np.isnan(value):
                aside = best[i] + sizes[i] * np.array([-0.1, 0.1])
                assert max(profile(i, x) for x in aside) > highest - 1e-6, story
                continue
            step = 1e-3 * (np.ptp(ends) if np.isfinite(ends).all() else sizes[i])
            peak = max(profile(i, value + 1e-6 * step * side) for side in (-1, 0, 1))
            assert peak == pytest.approx(fit.log_density, abs=1e-5), story
            for end, way in zip(ends, (-1, 1), strict=True):
                if np.isinf(end):
                    assert profile(i, way * grids[i][-1]) > peak - 0.5, story
                else:
                    within, beyond = profile(i, end - way * step), profile(i, end + way * step)
                    assert within > peak - 0.5 - 1e-4 > beyond - 2e-4, (
                        i,
                        end,
                        within,
                        beyond,
                        story,
                    )
