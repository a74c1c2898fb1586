"""Two parameters together: contours of the likelihood and of the posterior."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter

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
from bothways.figures.sides import level_of, sides_of
from bothways.results import (
    DEFAULT_LEVEL,
    Array,
    Estimate,
    PointEstimate,
    Posterior,
    Solution,
    flat_names,
)
from bothways.results.levels import normal_quantile
from bothways.results.rounding import percent

TWO_SD = 0.9545
DASHES = ("-", "--", "-.")
MESH = 81
EXACT_DRAWS = 100_000
FEWEST_DRAWS = 8000
MOST_VALUES = 8_000_000
MOST_DOTS = 2000
CONTOUR_POINTS = 96
# A mesh reaches this far, in units of the widest contour, so that the contour closes.
MESH_REACH = 1.085
# Above this correlation a region is too narrow for an upright mesh.
NARROW = 0.95
# A contour may fall short of an interval's end by this share of its width, between two rays.
SHORTFALL = 0.05
# In cells, for EXACT_DRAWS. Fewer draws are smoothed more, by the sixth root as in Scott's rule.
SMOOTHING = 1.8


def contours(
    solution: Any,
    a: str | int = 0,
    b: str | int = 1,
    *,
    of: Literal["likelihood", "posterior"] | None = None,
    truth: Mapping[str, float] | Sequence[float] | None = None,
    draws: Any = None,
    level: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The joint region of two quantities, with each one's own interval. Returns the axes.

    `solution` is a comparison, a fit, an exact solution, an MLE or draws. The region is `of` the
    likelihood if there is an MLE, with the other parameters refitted, and otherwise of the
    posterior. At the default level, the 95.45% region is drawn too.

    >>> bw.plots.contours(comparison, "intercept", "slope")
    """
    if of not in ("likelihood", "posterior", None):
        raise InputError(f'of must be "likelihood" or "posterior", but it is {of!r}')
    sides, level = sides_of("contours", solution, draws), level_of(level, solution)
    if b == 1 and len(sides.names.usual) == 1:
        raise InputError("contours needs two parameters, and this result has one: use marginal")
    pair = dict(map(sides.names.one, (a, b)))
    if len(pair) < 2:
        raise InputError("contours needs two different parameters")
    optimum = None if of == "posterior" else sides.optimum_of(*pair)
    if optimum is not None and not optimum.has_contours and of != "likelihood":
        optimum = None
    estimate = optimum or (None if of == "likelihood" else sides.credible(*pair))
    exact, sampled = sides.posterior_of(*pair), sides.sampled(*pair)
    if estimate is None or not (optimum or exact or sampled is not None):
        raise _no_region(of, pair)
    if sampled is not None and not (optimum or exact or np.all(np.ptp(sampled, axis=0) > 0)):
        raise InputError("contours needs draws that are finite and vary, in both quantities")
    ax = ax or new_axes(size=(6, 5))
    if optimum is not None:
        _likelihood_regions(ax, optimum, sides.solution, list(pair), level)
    elif exact is not None:
        exact_regions(ax, exact, exact_draws(exact), list(pair), level)
    elif sampled is not None:
        _credible_regions(ax, sampled, None, level, BAYESIAN, "sampled")
    if sampled is not None:
        dots(ax, sampled)
    return _finish(ax, estimate, pair, truth, level)


def outlines(
    curves: Mapping[float, Array],
    estimate: Estimate | None = None,
    a: str | int = 0,
    b: str | int = 1,
    *,
    truth: Mapping[str, float] | Sequence[float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Contours that you have traced yourself, round their `estimate`. Returns the axes.

    `curves` maps a level to `estimate.contour(a, b, level)`.

    >>> bw.plots.outlines({0.9: exact.mle.contour(0, 1, 0.9)}, exact.mle)
    """
    if not isinstance(estimate, Estimate) or not isinstance(curves, Mapping):
        raise InputError(
            "outlines needs {level: estimate.contour(a, b, level)} and then that estimate; "
            "contours draws them straight from a result"
        )
    pair = dict(map(sides_of("outlines", estimate).names.one, (a, b)))
    ax = ax or new_axes(size=(6, 5))
    for i, (level, points) in enumerate(sorted(curves.items())):
        style: dict[str, Any] = {
            "color": colour_of(estimate.kind),
            "linestyle": DASHES[i % len(DASHES)],
        }
        ax.plot(*np.vstack([points, points[:1]]).T, **style, label=f"{percent(level)} joint region")
    return _finish(ax, estimate, pair, truth, DEFAULT_LEVEL)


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


def exact_regions(
    ax: Axes,
    posterior: Posterior,
    exact: Array,
    pair: list[str],
    level: float,
    colour: str = BAYESIAN,
) -> None:
    """The regions of the density itself or, with more parameters, of its `exact` draws."""
    places, joint = [posterior.index(name) for name in pair], posterior.log_density

    def density(points: Array) -> Array:
        assert joint is not None
        return joint(points[:, np.argsort(places)])

    is_whole = len(posterior.names) == 2 and joint is not None
    _credible_regions(ax, exact[:, places], density if is_whole else None, level, colour, "exact")


def _levels(level: float) -> list[tuple[float, str]]:
    """The regions to draw, each with its dashes."""
    return [(level, "-"), *[(TWO_SD, "--")] * (level == DEFAULT_LEVEL)]


def _no_region(of: str | None, pair: Mapping[str, str]) -> InputError:
    likelihood = "an MLE of both, as two parameters or two Deterministics"
    posterior = "draws of both, or their proper exact posterior"
    needs = {
        "likelihood": likelihood,
        "posterior": posterior,
        None: f"{likelihood}; or {posterior}",
    }
    return InputError(f"contours of {' and '.join(pair.values())} need {needs[of]}")


def _credible_regions(
    ax: Axes,
    points: Array,
    density: Callable[[Array], Array] | None,
    level: float,
    colour: str,
    source: str,
) -> None:
    """Highest-density regions: of the log `density`, or without one of the smoothed `points`."""
    x, y = points.T
    centre = np.median(x)
    low, high = np.quantile(x, [0.16, 0.84])
    middle = (low <= x) & (x <= high)
    offsets = x[middle] - x[middle].mean()
    slope = offsets @ (y[middle] - y[middle].mean()) / (offsets @ offsets or 1)
    # A mesh sheared along a strong correlation resolves its narrow direction.
    if np.ptp(limits_of(y - slope * (x - centre))) > np.ptp(limits_of(y)) / 2:
        slope = 0.0
    across = y - slope * (x - centre)
    # A histogram must stop with the draws, or its smoothing would spill over a bound.
    spans = [enclosing(limits_of(own), margin=0.06 if density else 0) for own in (x, across)]
    edges = [np.linspace(*span, MESH + 1) for span in spans]
    mesh_x, mesh_y = np.meshgrid(*[(own[1:] + own[:-1]) / 2 for own in edges], indexing="ij")
    mesh_y += slope * (mesh_x - centre)
    if density:
        height = _on_mesh(density, mesh_x, mesh_y)
        at_draws = density(points)
    else:
        width = SMOOTHING * (EXACT_DRAWS / len(x)) ** (1 / 6)
        height = gaussian_filter(np.histogram2d(x, across, edges)[0], width, mode="nearest")
        cells = np.array([np.digitize(x, edges[0]), np.digitize(across, edges[1])])
        at_draws = np.pad(height, 1)[tuple(cells)]
    for share, dashes in _levels(level):
        words = f"{source} {percent(share)} credible region"
        cut = np.quantile(at_draws, 1 - share)
        _contour(ax, mesh_x, mesh_y, height, cut, colour, dashes, words)


def _likelihood_regions(
    ax: Axes, optimum: PointEstimate, solution: Solution | None, pair: list[str], level: float
) -> None:
    own, of = normal_quantile(level) ** 2, "L" if optimum.kind == "mle" else "posterior"
    cuts = [(own, ":", f"Δ(−2 ln {of}) = {own:.3g}: each one's own error")]
    for share, dashes in _levels(level):
        cut = -2 * math.log1p(-share)
        cuts.append((cut, dashes, f"Δ = {cut:.2f}: {percent(share)} joint region"))
    is_whole = solution is not None and optimum is solution.mle and len(optimum.names) == 2
    if is_whole and solution is not None and solution.log_likelihood is not None:
        # With nothing to refit a mesh is cheap, and it also finds hollows and further peaks.
        mesh = _deviance_mesh(optimum, solution.log_likelihood, pair, max(cuts)[0])
        for cut, dashes, words in cuts:
            _contour(ax, *mesh, cut, FREQUENTIST, dashes, words)
        return
    for cut, dashes, words in cuts:
        points = optimum.contour(pair[0], pair[1], -math.expm1(-cut / 2), CONTOUR_POINTS)
        ax.plot(*points.T, color=colour_of(optimum.kind), linestyle=dashes, label=words)
        if cut == own and not _spans(points, [optimum[name].interval(level) for name in pair]):
            ax.set_title("Traced outwards from one peak: part of each region is missing", size=9)


def _spans(points: Array, intervals: list[Array]) -> bool:
    """Whether a contour reaches the ends of both intervals, as it does if it is the whole of it."""
    reached = np.array([enclosing(own) for own in points.T])
    with np.errstate(invalid="ignore"):
        return bool(np.all(np.abs(reached - intervals) < SHORTFALL * np.diff(intervals)))


def _deviance_mesh(
    mle: Estimate, log_likelihood: Callable[[Array], Array], pair: list[str], cut: float
) -> tuple[Array, Array, Array]:
    places = [mle.index(name) for name in pair]
    wide = math.erf(MESH_REACH * math.sqrt(cut / 2))
    value, sd, rho = mle.value[places], mle.sd[places], mle.correlation[0, 1]
    boxes = zip(value, mle.interval(wide)[places], mle.wald_interval(wide)[places], strict=True)
    spans = [
        enclosing(centre, ends if np.isfinite(ends).all() else [ends, wald])
        for centre, ends, wald in boxes
    ]
    x, y = np.meshgrid(*[np.linspace(*span, MESH) for span in spans], indexing="ij")
    if abs(rho) > NARROW:
        squeeze = min(3 * math.sqrt(max(1 - rho**2, 1e-8)), 1)
        y = value[1] + rho * sd[1] / sd[0] * (x - value[0]) + squeeze * (y - value[1])
    height = _on_mesh(lambda points: log_likelihood(points[:, np.argsort(places)]), x, y)
    return x, y, 2 * (log_likelihood(mle.value[None]) - height)


def _on_mesh(function: Callable[[Array], Array], x: Array, y: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.array([function(row) for row in np.stack([x, y], axis=-1)])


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
    pair: Mapping[str, str],
    truth: Mapping[str, float] | Sequence[float] | None,
    level: float,
) -> Axes:
    colour = colour_of(estimate.kind)
    (x, x_ends), (y, y_ends) = ((estimate[n].value, estimate[n].interval(level)) for n in pair)
    words = f"{CENTRES[estimate.kind]}, {percent(level)} intervals"
    cross = [*x_ends, np.nan, x, x], [y, y, np.nan, *y_ends]
    ax.plot(*cross, color=colour, linewidth=2.5, solid_capstyle="butt", label=words)
    ax.plot(x, y, "o", color=colour, markerfacecolor="white")
    if truth is not None:
        ax.plot(*_true_point(truth, pair), "*", color=INK, markersize=11, label="truth")
    label(ax, *pair.values())
    legend(ax)
    return ax


def _true_point(truth: Mapping[str, Any] | Sequence[float], pair: Mapping[str, str]) -> Array:
    point: Any = truth
    if isinstance(truth, Mapping):
        flat = {
            name: value
            for variable, values in truth.items()
            for name, value in zip(
                flat_names(variable, np.shape(values)), np.ravel(values), strict=True
            )
        }
        point = [flat[own] for name, shown in pair.items() for own in {name, shown} & set(flat)]
    if np.shape(point) != (2,):
        raise InputError(f"truth must give one value each to {' and '.join(pair.values())}")
    return np.asarray(point, dtype=float)
