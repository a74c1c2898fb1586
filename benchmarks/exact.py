"""bw.exact beside compiled nutpie. Run it with nothing else on the machine."""

import os
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import nutpie
import pymc as pm
from _timing import header, quiet, row, timed, versions

import bothways as bw

REPEATS = 9
SCHOOLS = bw.examples.get("random-effects").arguments()


def design(rows: int, columns: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns))
    return x, x @ rng.normal(size=columns) + rng.normal(size=rows)


def regression(rows: int, coefficients: int) -> Any:
    x, y = design(rows, coefficients - 1)
    with pm.Model() as model:
        mean = pm.Normal("a", 0, 10) + x @ pm.Normal("b", 0, 10, shape=coefficients - 1)
        pm.Normal("observed", mean, pm.HalfNormal("sigma", 5), observed=pm.Data("y", y))
    return model


def schools(centred: bool) -> Any:
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau, shape=8)
        else:
            theta = mu + tau * pm.Normal("z", shape=8)
        y = pm.Data("y", np.array(SCHOOLS["y"], dtype=float))
        pm.Normal("observed", theta, np.array(SCHOOLS["sigma"], dtype=float), observed=y)
    return model


def logistic(rows: int, coefficients: int) -> Any:
    x, y = design(rows, coefficients)
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=x @ pm.Normal("b", 0, 2, shape=coefficients), observed=y > 0)
    return model


def counts_in_groups(rows: int, groups: int) -> Any:
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        effect = pm.Normal("effect", pm.Normal("mu"), pm.HalfNormal("tau"), shape=groups)
        rate = pm.math.exp(effect[rng.integers(groups, size=rows)])
        pm.Poisson("y", rate, observed=rng.poisson(3, rows))
    return model


def network(rows: int, width: int) -> Any:
    x, y = design(rows, 5)
    with pm.Model() as model:
        hidden = pm.math.tanh(x @ pm.Normal("first", shape=(5, width)))
        pm.Normal("y", hidden @ pm.Normal("second", shape=width), pm.HalfNormal("s"), observed=y)
    return model


def on_new_data(model: Any, *calls: Callable[[int], Any]) -> list[float]:
    """The median time of each. They take turns, and no call sees data that it has seen before."""
    y, times = model["y"].get_value(), []
    for seed in range(1, REPEATS + 1):
        pm.set_data({"y": y + np.random.default_rng(seed).normal(0, 0.01, len(y))}, model=model)
        times.append([timed(partial(call, seed))[0] for call in calls])
    return [statistics.median(own) for own in zip(*times, strict=True)]


def beside_nutpie(name: str, model: Any) -> None:
    def ours(seed: int) -> Any:
        posterior = bw.exact(model).posterior
        return posterior.value, posterior.sd, posterior.draw(4000, seed)

    def theirs(seed: int) -> Any:
        fresh = compiled.with_data(y=model["y"].get_value())
        return nutpie.sample(fresh, draws=1000, chains=4, seed=seed, progress_bar=False)

    first, _ = timed(lambda: ours(0))
    compiling, compiled = timed(lambda: nutpie.compile_pymc_model(model))
    compiling += timed(lambda: theirs(0))[0]
    mine, peer = on_new_data(model, ours, theirs)
    repeated = f"{1e3 * mine:.0f} ms", f"{1e3 * peer:.0f} ms", f"{peer / mine:.1f}"
    row(name, *repeated, f"{first:.1f} s", f"{compiling:.1f} s")


def refusal(model: Any) -> None:
    try:
        bw.exact(model)
    except bw.InputError:
        return
    raise AssertionError("this model should have no exact answer")


if __name__ == "__main__":
    quiet()
    print(f"{versions('pymc', 'nutpie', 'numba')}, {os.cpu_count()} cores")
    header("4,000 draws", "bw.exact", "nutpie", "ratio", "first bw.exact", "first nutpie")
    for rows, count in ((20, 2), (200, 5), (100, 10), (1000, 10)):
        beside_nutpie(f"regression, {rows:,} rows, {count} coefficients", regression(rows, count))
    beside_nutpie("eight schools, centred", schools(centred=True))
    beside_nutpie("eight schools, non-centred", schools(centred=False))

    header("finding that there is no structure", "first call", "repeat call")
    hopeless = {
        "logistic regression, 1,000 rows, 5 coefficients": logistic(1000, 5),
        "logistic regression, 100,000 rows, 50 coefficients": logistic(100_000, 50),
        "Poisson counts, 40,000 rows in 5,000 groups": counts_in_groups(40_000, 5000),
        "neural network, 1,000 rows, 300 weights": network(1000, 50),
    }
    for name, model in hopeless.items():
        row(name, *(f"{timed(partial(refusal, model))[0]:.2f} s" for _ in range(2)))
