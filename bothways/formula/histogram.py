"""A density as a curve through a histogram: for a rough start, and for the test of a rival."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bothways.errors import InputError
from bothways.formula.curve import Curve
from bothways.formula.descent import descend
from bothways.formula.events import NORMALISED, Sample
from bothways.formula.likelihood import Density, Likelihood
from bothways.formula.panels import first_panels
from bothways.formula.priors import POSITIVE
from bothways.formula.search import Start, find_start
from bothways.formula.tree import GROUP, Call, Tree, in_group, names_in, substitute, sum_of, walk
from bothways.results import Array

FEWEST_BINS, MOST_BINS, FINER = 3, 200, 3
ROUGH_GAIN, STEPS, RUNAWAY = 1e-4, 60, 100.0
MOST_RANKED = 10_000  # events: enough to tell which start is the better
WIDTH = "`width"
MARGIN = 0.1  # of the events' span: how far a fine histogram goes towards an infinite end
SLIVER = 1e-3  # of its neighbour's width: an empty bin at each end keeps the curve positive there


def density_start(curve: Curve, search: bool, seed: int) -> Start:
    """The largest group settles what is shared."""
    found = Start({name: own.value for name, own in curve.measured.items()})
    for sample in sorted(curve.samples, key=lambda own: -len(own.x)):
        own = _start_of(curve, sample, found.values, search, seed)
        found = Start(own.values | found.values, found.notes or own.notes, found.kept or own.kept)
    return replace(found, values={name: found.values[name] for name in curve.names})


def _start_of(
    curve: Curve, sample: Sample, held: dict[str, float], search: bool, seed: int
) -> Start:
    names = [name for name in names_in(sample.tree) if name in curve.names]
    some = sample.x[:: -(len(sample.x) // -MOST_RANKED)]
    density = Density(sample, names, first_panels(sample))
    alone = replace(curve, names=names, measured={})
    # The events are thinned, so each stands for several.
    seen = some, np.full(len(some), len(sample.x) / len(some))

    def outlook(start: Start) -> tuple[bool, float, Start]:
        """Whether it leads nowhere, as into a spike on one event, and if not to what cost."""
        point = np.array([start.values[name] for name in names])
        likelihood = Likelihood(alone, [density], [seen], point)
        end = descend(likelihood, point, alone.bounds, ROUGH_GAIN / len(curve.y), STEPS)
        if not end.settled and (gone := np.abs(end.point) > RUNAWAY * np.abs(point)).any():
            # The tau of exp(-t/tau) can change its sign only through infinity.
            turned = np.clip(np.where(gone, -point, point), *alone.bounds.T)
            other = descend(likelihood, turned, alone.bounds, ROUGH_GAIN / len(curve.y), STEPS)
            if other.settled:
                end, start = other, replace(start, values=dict(zip(names, turned, strict=True)))
        return not end.settled, likelihood.terms(end.point if end.settled else point)[0], start

    tried = []
    for edges in _binnings(sample, some):
        try:
            start = find_start(_histogram(curve, sample, held, edges), search=search, seed=seed)
        except InputError:
            continue
        tried.append(replace(start, values=_with_yields(curve, density, start.values | held)))
    if all(name in curve.start | held for name in names):
        tried.append(Start(curve.start | held, kept=not search))
    _, cost, best = min(map(outlook, tried), key=lambda own: own[:2], default=(0, np.inf, None))
    if best is None or np.isinf(cost):
        raise InputError(
            f"a density must be positive and finite from {sample.events}, and the formula was not "
            "for any values tried: check it against the range, or give --start"
        )
    return replace(best, values={name: float(best.values[name]) for name in names})


def _binnings(sample: Sample, some: Array) -> Iterator[Array]:
    """Even bins, finer ones for a weak peak, and bins of even counts for a long tail."""
    count = int(np.clip(np.sqrt(2 * len(some)), FEWEST_BINS, MOST_BINS))
    low, high = sample.span(np.ptp(sample.x) / count or 1.0)
    yield np.linspace(low, high, count + 1)
    if FINER * count <= MOST_BINS:
        yield np.linspace(low, high, FINER * count + 1)
    yield np.unique([low, *np.quantile(some, np.linspace(0, 1, count + 1)[1:-1]), high])


def _histogram(curve: Curve, sample: Sample, held: dict[str, float], edges: Array) -> Curve:
    """The counts as a curve, in which a height of each shape takes the place of its yield."""
    heights = [Call("*", (area, shape)) for area, shape in sample.shapes.items()]
    tree = substitute(Call("*", (WIDTH, sum_of(heights))), held)
    names = [name for name in names_in(tree) if name not in (WIDTH, sample.column)]
    widths = np.diff(edges)
    first, last = SLIVER * widths[[0, -1]]
    centres = np.r_[edges[0] + first, edges[:-1] + widths / 2, edges[-1] - last]
    return replace(
        curve,
        tree=tree,
        columns={sample.column: centres, WIDTH: np.r_[first, widths, last]},
        y=np.r_[0.0, np.histogram(sample.x, edges)[0], 0.0],
        names=names,
        poisson=True,
        priors={name: curve.priors.get(name, POSITIVE) for name in names},
        start={name: own for name, own in curve.start.items() if name in names},
        measured={},
        groups=(),
        events=None,
    )


def as_counts(fits: list[tuple[Curve, Array]]) -> list[Curve]:
    """Densities of the same events, each with a point, as Poisson curves that start there.

    The bins suit the first, whose means are exact. Each shape keeps the area that it has at the
    point, so a yield is linear. If there are no yields, each group's total is a parameter.
    """
    each = [[Density.near(own, fit.names, point) for own in fit.samples] for fit, point in fits]
    x, y, widths = np.hstack([_fine_bins(own, fits[0][1]) for own in each[0]])
    group, curves = np.repeat(np.arange(len(each[0])), MOST_BINS), []
    scales: dict[Tree, tuple[str, Array]] = {}
    for (curve, point), densities in zip(fits, each, strict=True):
        areas = [
            {shape: own.areas(point).values[area] for area, shape in own.sample.shapes.items()}
            for own in densities
        ]
        columns, parts = {curve.samples[0].column: x}, {}
        for part in (n for n in walk(curve.tree) if isinstance(n, Call) and n.op == NORMALISED):
            area = np.array([own[in_group(part.args[0], i)] for i, own in enumerate(areas)])
            name, scale = scales.setdefault(part, (f"{WIDTH}{len(scales)}", widths / area[group]))
            columns[name], parts[part] = scale, Call("*", (name, part.args[0]))
        tree, totals = substitute(curve.tree, parts), {}
        if not curve.samples[0].events.extended:
            totals = {f"`total{i}": float(len(own.x)) for i, own in enumerate(curve.samples)}
            total = Call("pick", (GROUP, *totals)) if curve.groups else next(iter(totals))
            tree = Call("*", (total, tree))
        counted = replace(
            curve,
            tree=tree,
            columns=columns | ({GROUP: group.astype(float)} if curve.groups else {}),
            y=y,
            names=[*totals, *curve.names],
            poisson=True,
            priors=curve.priors | dict.fromkeys(totals, POSITIVE),
            start=totals | dict(zip(curve.names, point, strict=True)),
            events=None,
        )
        curves.append(counted)
    return curves


def _fine_bins(density: Density, point: Array) -> Array:
    """Their centres, counts, and the widths by which the density at the centres gives the means.

    Half are spread evenly and half as the density is, so that a narrow peak of its has some.
    """
    x, areas = density.sample.x, density.areas(point)
    low, high = density.sample.span(MARGIN * np.ptp(x))
    grid = np.unique(np.clip(density.edges, low, high))
    below = np.cumsum(np.r_[0, density.in_bins(areas, grid)[0]])
    shares = below / below[-1] + (grid - low) / (high - low)
    edges = np.interp(np.linspace(0, 2, MOST_BINS + 1), shares, grid)
    centres = edges[:-1] + np.diff(edges) / 2
    widths = density.in_bins(areas, edges)[0] / density.rate(areas, centres)[0]
    widths = np.where(np.isfinite(widths), widths, np.diff(edges))
    return np.array([centres, np.histogram(x, edges)[0], widths])


def _with_yields(curve: Curve, density: Density, found: dict[str, float]) -> dict[str, float]:
    """`found` has each shape's height under the name of its area."""
    sample = density.sample
    with np.errstate(over="ignore", invalid="ignore"):
        _, areas = density.suited_to(np.array([found.get(name, 1.0) for name in density.names]))
    numbers = {shape: found[area] * areas.values[area] for area, shape in sample.shapes.items()}
    yields = {}
    for name, shape in sample.terms:
        if isinstance(name, str):
            yields[name] = float(np.clip(max(numbers[shape], 1.0), *curve.priors[name].support))
    return yields | found
