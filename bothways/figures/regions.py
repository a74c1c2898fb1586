"""Two parameters together: contours of the likelihood and of the posterior."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter

from bothways.diagnostics.draws import read_draws
from bothways.errors import InputError
from bothways.figures.canvas import (
    BAYESIAN,
    CENTRES,
    FREQUENTIST,
    INK,
    colour_of,
    label,
    legend,
    new_axes,
)
from bothways.figures.ranges import enclosing, limits_of
from bothways.results import DEFAULT_LEVEL, Array, Estimate, Posterior, Solution
from bothways.results.rounding import percent

LEVELS = (DEFAULT_LEVEL, 0.9545)
DASHES = ("-", "--", "-.")
MESH = 81
EXACT_DRAWS = 100_000
FEWEST_DRAWS = 8000
MOST_VALUES = 8_000_000
MOST_DOTS = 2000


def contours(
    solution: Solution,
    a: str | int = 0,
    b: str | int = 1,
    *,
    of: Literal["likelihood", "posterior"] = "likelihood",
    truth: Mapping[str, float] | Sequence[float] | None = None,
    draws: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Joint 68.27% and 95.45% regions, with each parameter's own interval as an error bar.

    The likelihood's need a problem of two parameters; for more, see `outlines`.
    """
    if of not in ("likelihood", "posterior"):
        raise InputError(f'of must be "likelihood" or "posterior", but it is {of!r}')
    estimate = solution.mle if of == "likelihood" else solution.posterior
    pair = [estimate.index(a), estimate.index(b)]
    ax = ax or new_axes(size=(6, 5))
    if of == "likelihood":
        _likelihood_regions(ax, solution, pair)
    else:
        posterior_regions(ax, solution.posterior, exact_draws(solution.posterior), pair)
    if draws is not None:
        dots(ax, read_draws(draws, [estimate.names[i] for i in pair]).points)
    return _finish(ax, estimate, pair, truth)


def outlines(
    curves: Mapping[float, Array],
    estimate: Estimate,
    a: str | int = 0,
    b: str | int = 1,
    *,
    truth: Mapping[str, float] | Sequence[float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Contours that are already traced: `curves` maps a level to `fit.contour(a, b, level)`."""
    ax = ax or new_axes(size=(6, 5))
    for i, (level, points) in enumerate(sorted(curves.items())):
        style: dict[str, Any] = {
            "color": colour_of(estimate.kind),
            "linestyle": DASHES[i % len(DASHES)],
        }
        ax.plot(*np.vstack([points, points[:1]]).T, **style, label=f"{percent(level)} joint region")
    return _finish(ax, estimate, [estimate.index(a), estimate.index(b)], truth)


def exact_draws(posterior: Posterior) -> Array:
    """Enough to set the heights of contours or, with more parameters, to trace them too."""
    k = len(posterior.names)
    wanted = EXACT_DRAWS if k > 2 or posterior.log_density is None else 0
    return posterior.draw(max(min(wanted, MOST_VALUES // k), FEWEST_DRAWS), seed=0)


def dots(ax: Axes, points: Array) -> None:
    some = points[:: math.ceil(len(points) / MOST_DOTS)]
    style: dict[str, Any] = {
        "markersize": 2.5,
        "markeredgewidth": 0,
        "alpha": 0.3,
        "rasterized": True,
    }
    ax.plot(*some.T, "o", color=BAYESIAN, zorder=1, **style)


def posterior_regions(
    ax: Axes, posterior: Posterior, exact: Array, pair: list[int], colour: str = BAYESIAN
) -> None:
    """Highest-density regions: of the density itself, or of its marginal from `exact` draws."""
    x, y = exact[:, pair].T
    centre = np.median(x)
    low, high = np.quantile(x, [0.16, 0.84])
    middle = (low <= x) & (x <= high)
    offsets = x[middle] - x[middle].mean()
    slope = offsets @ (y[middle] - y[middle].mean()) / (offsets @ offsets or 1)
    # A mesh sheared along a strong correlation resolves its narrow direction.
    if np.ptp(limits_of(y - slope * (x - centre))) > np.ptp(limits_of(y)) / 2:
        slope = 0.0
    across = y - slope * (x - centre)
    density = posterior.log_density if len(posterior.names) == 2 else None
    # A histogram must stop with the draws, or its smoothing would spill over a bound.
    spans = [enclosing(limits_of(own), margin=0.06 if density else 0) for own in (x, across)]
    edges = [np.linspace(*span, MESH + 1) for span in spans]
    mesh_x, mesh_y = np.meshgrid(*[(own[1:] + own[:-1]) / 2 for own in edges], indexing="ij")
    mesh_y += slope * (mesh_x - centre)
    if density:
        height = _on_mesh(density, mesh_x, mesh_y, pair)
        at_draws = density(exact)
    else:
        height = gaussian_filter(np.histogram2d(x, across, edges)[0], 1.8, mode="nearest")
        cells = np.array([np.digitize(x, edges[0]), np.digitize(across, edges[1])])
        at_draws = np.pad(height, 1)[tuple(cells)]
    for level, dashes in zip(LEVELS, DASHES, strict=False):
        words = f"exact {percent(level)} credible region"
        _contour(
            ax, mesh_x, mesh_y, height, np.quantile(at_draws, 1 - level), colour, dashes, words
        )


def _likelihood_regions(ax: Axes, solution: Solution, pair: list[int]) -> None:
    mle, log_likelihood = solution.mle, solution.log_likelihood
    if log_likelihood is None or len(mle.names) != 2 or np.isnan(mle.value).any():
        raise InputError(
            "contours of the likelihood need a problem with two parameters and an MLE; for "
            "others, pass the contours of bw.mle(model) to outlines"
        )
    value, sd, rho = mle.value[pair], mle.sd[pair], mle.correlation[0, 1]
    boxes = zip(value, mle.interval(0.993)[pair], mle.wald_interval(0.993)[pair], strict=True)
    spans = [
        enclosing(centre, ends if np.isfinite(ends).all() else [ends, wald])
        for centre, ends, wald in boxes
    ]
    x, y = np.meshgrid(*[np.linspace(*span, MESH) for span in spans], indexing="ij")
    if abs(rho) > 0.95:
        squeeze = min(3 * math.sqrt(max(1 - rho**2, 1e-8)), 1)
        y = value[1] + rho * sd[1] / sd[0] * (x - value[0]) + squeeze * (y - value[1])
    deviance = 2 * (log_likelihood(mle.value[None]) - _on_mesh(log_likelihood, x, y, pair))
    _contour(ax, x, y, deviance, 1.0, FREQUENTIST, ":", "Δ(−2 ln L) = 1: each one's own error")
    for level, dashes in zip(LEVELS, DASHES, strict=False):
        cut = -2 * math.log(1 - level)
        words = f"Δ = {cut:.2f}: {percent(level)} joint region"
        _contour(ax, x, y, deviance, cut, FREQUENTIST, dashes, words)


def _on_mesh(function: Callable[[Array], Array], x: Array, y: Array, pair: list[int]) -> Array:
    points = np.stack([x, y], axis=-1)[..., np.argsort(pair)]
    with np.errstate(all="ignore"):
        return np.array([function(row) for row in points])


def _contour(
    ax: Axes, x: Array, y: Array, height: Array, cut: Any, colour: str, dashes: str, words: str
) -> None:
    # Masking leaves a contour open where it meets the edge of the parameter space.
    traced = ax.contour(x, y, np.ma.masked_invalid(height), [cut])
    pieces = [np.vstack([piece, [np.nan, np.nan]]) for piece in traced.allsegs[0]]
    # As plain lines, contours get a key and set the axes' range by themselves.
    traced.remove()
    ax.relim()
    ax.plot(*np.vstack(pieces).T, color=colour, linestyle=dashes, linewidth=1.5, label=words)


def _finish(
    ax: Axes,
    estimate: Estimate,
    pair: list[int],
    truth: Mapping[str, float] | Sequence[float] | None,
) -> Axes:
    names, colour = [estimate.names[i] for i in pair], colour_of(estimate.kind)
    (x, y), (x_ends, y_ends) = estimate.value[pair], estimate.interval()[pair]
    words = f"{CENTRES[estimate.kind]}, {percent(DEFAULT_LEVEL)} intervals"
    cross = [*x_ends, np.nan, x, x], [y, y, np.nan, *y_ends]
    ax.plot(*cross, color=colour, linewidth=2.5, solid_capstyle="butt", label=words)
    ax.plot(x, y, "o", color=colour, markerfacecolor="white")
    if truth is not None:
        point = [truth[name] for name in names] if isinstance(truth, Mapping) else truth
        ax.plot(*point, "*", color=INK, markersize=11, label="truth")
    label(ax, *names)
    legend(ax)
    return ax
