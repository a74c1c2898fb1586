"""Classic problems, in most of which the two schools part."""

from typing import Any

import numpy as np

from bothways.examples.example import Example, Plan

DATA_SEED = 1763


def _flashes() -> dict[str, Any]:
    angles = np.random.default_rng(DATA_SEED).uniform(-np.pi / 2, np.pi / 2, 200)
    x = 1.2 + 1.7 * np.tan(angles)
    return {"x": x.round(3), "position_range": (-5, 5), "distance_range": (0, 5)}


def _wandering() -> dict[str, Any]:
    steps, noise = np.random.default_rng(DATA_SEED).normal(size=(2, 20))
    y = 10 + 0.4 * steps.cumsum() + 0.8 * noise
    return {"y": y.round(2), "sigma": 0.8, "drift": 0.4, "prior_mean": 10, "prior_sd": 2}


def _wave() -> dict[str, Any]:
    rng = np.random.default_rng(DATA_SEED)
    t = np.r_[0, np.sort(rng.uniform(0, 10, 38)), 10].round(2)
    phase = 2 * np.pi * 0.62 * (t - 5)
    y = 1.6 * np.cos(phase) - 0.9 * np.sin(phase) + 0.5 * rng.normal(size=len(t))
    return {"t": t, "y": y.round(2), "sigma": 0.5, "band": (0.2, 1.2)}


CLASSICS = (
    Example(
        name="binomial",
        teaches="A proportion: the textbook Wald interval covers less than it says.",
        problem="binomial",
        arguments=lambda: {"k": 3, "n": 12},
        study=Plan(truth={"p": 0.1}, intervals="wald"),
    ),
    Example(
        name="poisson",
        teaches="A rate from a few counts: ±√N misleads, and the exact interval is lopsided.",
        problem="poisson",
        arguments=lambda: {"counts": [3]},
        study=Plan(truth={"rate": 1.5}, intervals="wald"),
    ),
    Example(
        name="signal-over-background",
        teaches="Setting a limit: Feldman–Cousins against the Bayesian upper limit.",
        problem="signal_over_background",
        arguments=lambda: {"n": 10, "background": 3},
        study=Plan(truth={"signal": 0.8}),
    ),
    Example(
        name="bounded-mean",
        teaches="Data beyond a physical bound: the MLE stops at zero, the posterior does not.",
        problem="bounded_mean",
        arguments=lambda: {"y": [-0.8, -0.2, -0.6, -0.4], "sigma": 1},
        study=Plan(truth={"mu": 0.2}),
    ),
    Example(
        name="lifetime",
        teaches="A lifetime from four decays: lopsided errors, and a heavy-tailed posterior.",
        problem="lifetime",
        arguments=lambda: {"t": [1, 2, 3, 6]},
        study=Plan(truth={"tau": 3}),
    ),
    Example(
        name="uniform-max",
        teaches="An estimate on a cliff edge, where curvature and the Cramér–Rao bound fail.",
        problem="uniform_max",
        arguments=lambda: {"x": [2.3, 5.9, 0.7, 7.4, 4.1, 6.6, 1.8, 3.5]},
        study=Plan(truth={"theta": 8}),
    ),
    Example(
        name="lighthouse",
        teaches="Heavy tails: the sample mean never settles, but the likelihood does.",
        problem="lighthouse",
        arguments=_flashes,
        study=Plan(truth={"position": 1.2, "distance": 1.7}),
    ),
    Example(
        name="combine",
        teaches="Averaging correlated measurements: the best weights can be negative.",
        problem="combine",
        arguments=lambda: {"values": [10.3, 11.1], "cov": [[0.25, 0.44], [0.44, 1.21]]},
        study=Plan(truth={"mu": 10}),
    ),
    Example(
        name="local-level",
        teaches="Tracking a drifting level: the Kalman smoother is a Gaussian posterior.",
        problem="local_level",
        arguments=_wandering,
        study=Plan(truth="prior", estimator="map", intervals="wald"),
    ),
    Example(
        name="random-effects",
        teaches="Eight schools: shrinking noisy groups towards their mean lowers the error.",
        problem="random_effects",
        arguments=lambda: {
            "y": [28, 8, -3, 7, -1, 1, 18, 12],
            "sigma": [15, 10, 16, 11, 9, 11, 10, 18],
        },
        study=Plan(
            truth={"mu": 5, "tau": 4, "theta": [11, 6, 1, 5, -1, 3, 9, 6]},
            n=100,
            estimator="posterior",
            intervals="credible",
        ),
    ),
    Example(
        name="sinusoid",
        teaches="Finding a frequency: many peaks, and a bound that only strong signals reach.",
        problem="sinusoid",
        arguments=_wave,
        study=Plan(truth={"frequency": 0.62, "cosine": 1.6, "sine": -0.9}, intervals="wald"),
    ),
    Example(
        name="logistic",
        teaches="A small dose–response test: a skewed posterior, and often no MLE at all.",
        problem="logistic",
        arguments=lambda: {"x": [-0.86, -0.30, -0.05, 0.73], "k": [0, 1, 3, 5], "n": 5},
        study=Plan(truth={"intercept": 0.85, "slope": 7.75}, n=300),
    ),
)
