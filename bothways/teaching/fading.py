"""How the estimates of a signal fare as it fades into noise of sd 1.

A signal's strength is the root of the sum of its squared samples.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bothways.analytic.sinusoid import sinusoid
from bothways.analytic.time_delay import time_delay
from bothways.figures.canvas import BAYESIAN, FREQUENTIST, GREY, INK, label, log_scale
from bothways.plots.teaching import sweep
from bothways.results import Array
from bothways.results.levels import normal_quantile
from bothways.solvers.distributions import tail

STRENGTHS = [1, 2, 3, 4, 5, 6, 8, 11, 16]
EXPERIMENTS, LEVEL = 3000, 0.9
SEED = 6  # of the experiment that is shown, whose errors and noise peaks are of ordinary size
LOBE = 2  # the true peak reaches about this many of the bound at a strength of 1
FLOOR = -50  # in ln L: further down, single precision would turn to slow subnormal numbers


@dataclass(frozen=True)
class Search:
    """A signal whose first parameter, its place, is searched for: a wave, or a pulse of `width`."""

    samples: int
    place: float
    width: float | None = None
    band: tuple[float, float] = (0.05, 0.45)

    @property
    def t(self) -> Array:
        return np.arange(float(self.samples))

    @property
    def shape(self) -> Array:
        """At an amplitude of 1."""
        if self.width is None:
            return np.cos(2 * np.pi * self.place * (self.t - self.t.mean()))
        return np.exp(-(((self.t - self.place) / self.width) ** 2) / 2)

    def signal(self, strength: float) -> Array:
        return strength * self.shape / float(np.linalg.norm(self.shape))

    def arguments(self, strength: float) -> dict[str, Any]:
        """Of one experiment, whose noise is the same at every strength."""
        y = self.signal(strength) + np.random.default_rng(SEED).standard_normal(self.samples)
        own = {"band": self.band} if self.width is None else {"width": self.width}
        return {"t": self.t, "y": y, "sigma": 1.0, **own}

    def solved(self, strength: float) -> Any:
        problem: Any = sinusoid if self.width is None else time_delay
        return problem(**self.arguments(strength))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The MLE's `errors` in many experiments, their Cramér–Rao `bound`, and what `covers`.

    Those that are `astray` are on a peak of the noise.
    """

    errors: Array
    astray: NDArray[np.bool_]
    bound: float
    covers: dict[str, float]

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.errors**2)))

    @property
    def rms_error(self) -> float:
        return float(np.std(self.errors**2) / np.sqrt(len(self.errors)) / (2 * self.rms))


@cache
def study(search: Search) -> dict[int, Outcomes]:
    """By strength. All the experiments are fitted at once on a grid, with flat priors."""
    exact = search.solved(STRENGTHS[-1])
    values = [search.place, 1 / np.linalg.norm(search.shape), 0]
    bound = exact.cramer_rao(dict(zip(exact.mle.names, values, strict=False)))[0]
    # The grid passes through the truth, in steps as narrow as the narrowest peak.
    step, (low, high) = bound / STRENGTHS[-1], np.subtract(exact.signal.bounds, search.place)
    offsets = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
    truth, each = int(np.argmin(abs(offsets))), np.arange(EXPERIMENTS)
    basis, scales = np.linalg.qr(exact.signal.shapes(search.place + offsets).mT)
    basis, volume = basis.T.astype(np.float32), 1 / abs(np.linalg.det(scales)).astype(np.float32)
    noise = np.random.default_rng(0).standard_normal((EXPERIMENTS, search.samples), np.float32)
    of_noise, of_signal = noise @ basis, search.signal(1).astype(np.float32)[None] @ basis
    blank = np.square(of_noise).sum(axis=0)
    cut = np.quantile(blank.max(axis=1) - blank[:, truth], LEVEL)
    z, found = normal_quantile(LEVEL), {}
    for strength in STRENGTHS:
        heights = np.square(of_noise + strength * of_signal).sum(axis=0) / 2
        node = heights.argmax(axis=1).clip(1, len(offsets) - 2)
        left, middle, right = (heights[each, node + side].astype(float) for side in (-1, 0, 1))
        slope, bend = (right - left) / 2, np.maximum(2 * middle - left - right, np.finfo("f4").eps)
        shift = np.clip(slope / bend, -1, 1)
        errors, top = offsets[node] + step * shift, middle + shift * (slope - bend * shift / 2)
        mass = volume * np.exp(np.maximum(heights - heights.max(axis=1, keepdims=True), FLOOR))
        # The trapezium rule, with Euler and Maclaurin's correction at the truth.
        below = mass[:, :truth].sum(axis=1) + mass[:, truth - 1 : truth + 2] @ [
            1 / 24,
            0.5,
            -1 / 24,
        ]
        covered = {
            "curvature": abs(errors) < z * step / np.sqrt(bend),
            "likelihood": 2 * (top - heights[:, truth]) < z**2,
            "calibrated": 2 * (top - heights[:, truth]) < cut,
            "credible": abs(below / mass.sum(axis=1) - 0.5) < 0.5 - tail(LEVEL),
        }
        covers = {name: float(own.mean()) for name, own in covered.items()}
        found[strength] = Outcomes(errors, abs(errors) > LOBE * bound, bound / strength, covers)
    return found


def draw(search: Search, strength: int, axes: Any) -> Any:
    """One experiment's data and posterior, and the study. Returns that experiment's solution."""
    exact, outcomes = search.solved(strength), study(search)
    name, y = exact.mle.names[0], search.arguments(strength)["y"]
    axes[0].plot(search.t, y, ".", color=GREY, label="samples")
    axes[0].plot(search.t, search.signal(strength), color=INK, linewidth=1, label="truth")
    label(axes[0], "time")
    axes[0].set_yticks([])
    low, high = exact.signal.bounds
    places = np.union1d(np.linspace(low, high, 500), exact.mle.value[0])
    density = exact.posterior.pdf(name, places)
    axes[1].axvline(search.place, color=INK, linewidth=1)
    axes[1].plot(places, density / density.max(), color=BAYESIAN, label="posterior")
    removed = y @ y - exact.signal.given(places).deviance
    style = {"color": FREQUENTIST, "linewidth": 0.8, "markevery": [removed.argmax()], "ms": 5}
    axes[1].plot(places, removed / removed.max(), "v-", label="χ² removed, and the MLE", **style)
    axes[1].set(xlim=(low, high), ylim=(0, 1.08), yticks=[])
    label(axes[1], name)
    curves = {
        "MLE's rms error": ([own.rms for own in outcomes.values()], FREQUENTIST),
        "Cramér–Rao bound": ([own.bound for own in outcomes.values()], FREQUENTIST),
    }
    sweep(STRENGTHS, curves, at=strength, log=True, x_label="ρ", y_label="error", ax=axes[2])
    log_scale(axes[2], "y")
    axes[2].set_xticks([1, 2, 4, 8, 16])
    axes[2].minorticks_off()
    return exact
