"""Models for studies as a user would write them, each beside a cost in Numba for iminuit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import pymc as pm

import bothways as bw
from bothways.models.quadratic_density import _random as draw_events

EVENTS, LIFETIMES, READINGS = 2000, 200, 30
TIMES = np.linspace(0, 10, 200)
BINS = np.arange(30) + 0.5
PEAK = np.exp(-0.5 * ((BINS - 15) / 2) ** 2) / (2 * np.sqrt(2 * np.pi))
MOMENTS = np.sort(np.random.default_rng(1).uniform(-5, 5, 40))


@dataclass
class Case:
    """`draw` makes one data set. `cost` and `limits` are for iminuit, and `smooth` is a case of the
    same size with no wall and one optimum.
    """

    label: str
    model: Callable[[Any], Any]
    truth: dict[str, float]
    draw: Callable[[np.random.Generator], Any]
    cost: Any = None
    limits: Any = None
    smooth: str | None = None


@numba.njit(fastmath=True)
def angular_cost(a: Any, x: Any) -> float:
    total = len(x) * np.log(2 + 2 * a[1] / 3)
    for value in x:
        total -= np.log(1 + value * (a[0] + a[1] * value))
    return total


def decay(counts: Any) -> Any:
    with pm.Model() as model:
        height, tau, floor = pm.HalfFlat("height"), pm.HalfFlat("tau"), pm.HalfFlat("floor")
        pm.Poisson("counts", height * pm.math.exp(-TIMES / tau) + floor, observed=counts)
    return model


@numba.njit(fastmath=True)
def decay_cost(a: Any, counts: Any) -> float:
    total = 0.0
    for i in range(len(counts)):
        mean = a[0] * np.exp(-TIMES[i] / a[1]) + a[2]
        total += mean - counts[i] * np.log(mean)
    return total


def weak_peak(counts: Any) -> Any:
    with pm.Model() as model:
        signal, background = pm.HalfNormal("signal", 50), pm.HalfNormal("background", 50)
        pm.Poisson("counts", signal * PEAK + background, observed=counts)
    return model


@numba.njit(fastmath=True)
def weak_peak_cost(a: Any, counts: Any) -> float:
    total = 0.0
    for i in range(len(counts)):
        mean = a[0] * PEAK[i] + a[1]
        total += mean - counts[i] * np.log(mean)
    return total


def peak_anywhere(counts: Any) -> Any:
    with pm.Model() as model:
        height, background = pm.HalfNormal("height", 50), pm.HalfNormal("background", 50)
        position = pm.Uniform("position", 0, 30)
        peak = pm.math.exp(-0.5 * ((BINS - position) / 2) ** 2)
        pm.Poisson("counts", height * peak + background, observed=counts)
    return model


def weibull(times: Any) -> Any:
    with pm.Model() as model:
        pm.Weibull("times", pm.HalfNormal("shape", 10), pm.HalfNormal("scale", 10), observed=times)
    return model


@numba.njit(fastmath=True)
def weibull_cost(a: Any, times: Any) -> float:
    total = -len(times) * np.log(a[0] / a[1])
    for time in times:
        logarithm = np.log(time / a[1])
        total += np.exp(a[0] * logarithm) - (a[0] - 1) * logarithm
    return total


def endpoint(x: Any) -> Any:
    with pm.Model() as model:
        pm.Uniform("x", 0, pm.HalfNormal("theta", 20), observed=x)
    return model


def lifetime(x: Any) -> Any:
    with pm.Model() as model:
        pm.Exponential("x", scale=pm.HalfNormal("tau", 20), observed=x)
    return model


def shifted(x: Any) -> Any:
    def delayed(delay: Any, tau: Any, size: Any) -> Any:
        return delay + pm.Exponential.dist(scale=tau, size=size)

    with pm.Model() as model:
        pm.CustomDist("x", pm.Flat("delay"), pm.HalfNormal("tau", 20), dist=delayed, observed=x)
    return model


def gaussian(x: Any) -> Any:
    with pm.Model() as model:
        pm.Normal("x", pm.Flat("mu"), pm.HalfNormal("sigma", 20), observed=x)
    return model


def wave(y: Any) -> Any:
    with pm.Model() as model:
        phase = 2 * np.pi * pm.Uniform("frequency", 0.2, 3) * MOMENTS
        mean = pm.Flat("cosine") * pm.math.cos(phase) + pm.Flat("sine") * pm.math.sin(phase)
        pm.Normal("y", mean, 0.5, observed=y)
    return model


def wave_of(cosine: float, sine: float) -> tuple[Any, ...]:
    phase = 2 * np.pi * 0.62 * MOMENTS
    mean = cosine * np.cos(phase) + sine * np.sin(phase)
    truth = {"frequency": 0.62, "cosine": cosine, "sine": sine}
    return wave, truth, lambda rng: rng.normal(mean, 0.5)


def peak_of(height: float) -> tuple[Any, ...]:
    mean = height * np.exp(-0.5 * ((BINS - 12) / 2) ** 2) + 10
    truth = {"height": height, "background": 10.0, "position": 12.0}
    return peak_anywhere, truth, lambda rng: rng.poisson(mean)


CASES = {
    "angular": Case(
        "2,000 angular events",
        lambda x: bw.examples.get("angular-distribution").model(x=x),
        {"a1": 0.5, "a2": 0.5},
        lambda rng: draw_events(0.5, 0.5, rng, (EVENTS,)),
        angular_cost,
    ),
    "decay": Case(
        "a decay in 200 Poisson bins",
        decay,
        {"height": 200.0, "tau": 2.5, "floor": 10.0},
        lambda rng: rng.poisson(200 * np.exp(-TIMES / 2.5) + 10),
        decay_cost,
    ),
    "weak-peak": Case(
        "a weak peak bounded at zero, in 30 bins",
        weak_peak,
        {"signal": 8.0, "background": 10.0},
        lambda rng: rng.poisson(8 * PEAK + 10),
        weak_peak_cost,
        [(0, None), (None, None)],
    ),
    "weibull": Case(
        "200 Weibull times",
        weibull,
        {"shape": 1.7, "scale": 3.2},
        lambda rng: 3.2 * rng.weibull(1.7, LIFETIMES),
        weibull_cost,
    ),
    "lifetime": Case(
        "an exponential lifetime",
        lifetime,
        {"tau": 7.3},
        lambda rng: rng.exponential(7.3, READINGS),
    ),
    "endpoint": Case(
        "the endpoint of 30 uniform values",
        endpoint,
        {"theta": 7.3},
        lambda rng: rng.uniform(0, 7.3, READINGS),
        smooth="lifetime",
    ),
    "gaussian": Case(
        "a Gaussian mean and width",
        gaussian,
        {"mu": 2.1, "sigma": 1.3},
        lambda rng: rng.normal(2.1, 1.3, READINGS),
    ),
    "shifted": Case(
        "a shifted exponential, of 30 values",
        shifted,
        {"delay": 2.1, "tau": 1.3},
        lambda rng: 2.1 + rng.exponential(1.3, READINGS),
        smooth="gaussian",
    ),
    "strong-wave": Case("a wave 10 times as strong", *wave_of(3.2, -1.8)),
    "weak-wave": Case(
        "a weak wave of unknown frequency, at 40 times", *wave_of(0.32, -0.18), smooth="strong-wave"
    ),
    "strong-peak": Case("a peak 50 times as high", *peak_of(100.0)),
    "peak-anywhere": Case(
        "a weak peak of unknown position, in 30 bins", *peak_of(2.0), smooth="strong-peak"
    ),
}
