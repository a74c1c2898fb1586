"""The likelihood of events in NumPy: ln L = Σ count·ln(mean) − total.

Unbinned, the means are the density at the events. Binned, they are its integrals over the bins.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss, legval

from bothways.errors import InputError
from bothways.formula.curve import Curve
from bothways.formula.descent import column_norms, decompose
from bothways.formula.events import Sample, at
from bothways.formula.numeric import linearise, value_of
from bothways.formula.panels import ORDER, corners, gauss_rule, panels
from bothways.formula.tree import Tree
from bothways.results import Array

# More events than this are condensed to two in each of so many cells.
MOST_EVENTS, CELLS = 10_000, 2048
HEADROOM = 20.0  # for each event: how far −2 ln L may fall from where it was first taken
WIGGLE = legval(leggauss(ORDER)[0], np.eye(ORDER)[-1])
MOST_DOUBT = 1e-5  # the rule's error is about the square of this


class Areas(NamedTuple):
    """The parameters' and the areas' `values` by name, and the `slopes` of the areas.

    `doubt` is the share of an area that lies in the highest polynomial which the rule can see.
    """

    values: dict[str, float]
    slopes: Array
    doubt: float


@dataclass(frozen=True, eq=False)
class Density:
    """One sample's density, integrated between `edges`. Its slopes are by `names`."""

    sample: Sample
    names: list[str]
    edges: Array

    @classmethod
    def near(cls, sample: Sample, names: list[str], point: Array) -> "Density":
        return cls(sample, names, panels(sample, dict(zip(names, point, strict=True)), ORDER))

    @cached_property
    def rule(self) -> tuple[Array, Array]:
        return gauss_rule(self.edges, ORDER)

    def areas(self, point: Array) -> Areas:
        (nodes, weights), shapes = self.rule, self.sample.shapes
        values, slopes, doubt = dict(zip(self.names, point, strict=True)), [], 0.0
        for area, shape in shapes.items():
            own = linearise(shape, at(values, self.sample, nodes), self.names, nodes.shape)
            values[area] = np.sum(weights * own[0])
            slopes.append(np.tensordot(weights, own[1]))
            doubt = max(doubt, np.abs(weights * own[0] @ WIGGLE).sum() / abs(values[area]))
        return Areas(values, np.array(slopes), doubt)

    def suited_to(self, point: Array) -> tuple["Density", "Areas"]:
        """With new panels, if the shapes at `point` are too unlike those that these were for."""
        if not (areas := self.areas(point)).doubt > MOST_DOUBT:
            return self, areas
        try:
            other = Density.near(self.sample, self.names, point)
        except InputError:
            return self, areas._replace(values=dict.fromkeys(areas.values, np.nan))
        return other, other.areas(point)

    def rate(self, areas: Areas, x: Array, tree: Tree | None = None) -> tuple[Array, Array]:
        """The density at `x`, or the part of it that `tree` is, and its slopes."""
        sample, k = self.sample, len(self.names)
        tree, names = sample.rate if tree is None else tree, [*self.names, *sample.shapes]
        value, slopes = linearise(tree, at(areas.values, sample, x), names, x.shape)
        return value, slopes[..., :k] + slopes[..., k:] @ areas.slopes

    def in_bins(self, areas: Areas, bins: Array) -> tuple[Array, Array]:
        """Its integrals between these edges, and their slopes."""
        edges = np.union1d(self.edges[(self.edges > bins[0]) & (self.edges < bins[-1])], bins)
        nodes, weights = gauss_rule(edges, ORDER)
        value, slopes = self.rate(areas, nodes)
        firsts = np.searchsorted(edges, bins[:-1])
        each = np.sum(weights * value, axis=1), np.einsum("pn,pnk->pk", weights, slopes)
        return np.add.reduceat(each[0], firsts), np.add.reduceat(each[1], firsts)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """`seen` has each sample's events and their weights."""

    curve: Curve
    densities: list[Density]
    seen: list[tuple[Array, Array]]
    first: Array

    @classmethod
    def near(cls, curve: Curve, point: Array) -> "Likelihood":
        densities = [Density.near(own, curve.names, point) for own in curve.samples]
        seen = [
            (own.x, np.ones(len(own.x)))
            if own.events.whole or own.events.bins or len(own.x) <= MOST_EVENTS
            else _condensed(own.x, density.edges)
            for own, density in zip(curve.samples, densities, strict=True)
        ]
        return cls(curve, densities, seen, point)

    @property
    def is_whole(self) -> bool:
        return sum(len(x) for x, _ in self.seen) == len(self.curve.y)

    @np.errstate(over="ignore", divide="ignore", invalid="ignore")  # the point may be anywhere
    def terms(self, point: Array, barrier: float = 0.0) -> tuple[float, Array, Array]:
        """−ln L, its gradient, and rows whose outer products add up to about its curvature.

        A `barrier` is that fraction of an event at each place where the density might reach zero.
        """
        cost, gradient, rows = 0.0, np.zeros(len(point)), []
        for first, (x, counts) in zip(self.densities, self.seen, strict=True):
            sample, (density, areas) = first.sample, first.suited_to(point)
            if sample.events.bins:
                filled = sample.counts > 0
                mean, slopes = (own[filled] for own in density.in_bins(areas, sample.events.edges))
                counts = sample.counts[filled]
            else:
                mean, slopes = density.rate(areas, x)
            places = corners(first.edges)
            if barrier:
                own, more = density.rate(areas, places)
                mean, slopes = np.r_[mean, own[own != 0]], np.r_[slopes, more[own != 0]]
                counts = np.r_[counts, np.full(len(mean) - len(counts), barrier)]
            elif (value_of(sample.rate, at(areas.values, sample, places)) < 0).any():
                cost = np.inf
            total, pull = linearise(sample.total, areas.values, density.names, ())
            scores = slopes / mean[:, None]
            cost += float(total - counts @ np.log(mean))
            gradient += pull - counts @ scores
            rows.append(np.sqrt(counts)[:, None] * scores)
        misses, slopes = self.curve.constants(point)
        cost, gradient = cost + float(misses @ misses) / 2, gradient + misses @ slopes
        rows.append(slopes)
        return float(np.nan_to_num(cost, nan=np.inf, posinf=np.inf)), gradient, np.vstack(rows)

    def __call__(self, point: Array, barrier: float = 0.0) -> tuple[Array, Array]:
        """As residuals and their Jacobian, for `descend`: the squares sum to −2 ln L + constant.

        The first few carry the gradient and the curvature, and the last makes up the sum.
        """
        cost, gradient, rows = self.terms(point, barrier)
        # A yield that no event tells of has a slope but no curvature, so each slope lends some.
        rows = np.vstack([rows, np.diag(gradient) / np.sqrt(len(self.curve.y))])
        whole = 2 * cost + self._offset
        if not (0 < whole < np.inf and np.isfinite(rows).all()):
            return np.full(1, np.inf), np.zeros((1, len(point)))
        scale = np.maximum(column_norms(rows), np.finfo(float).tiny)
        _, singular, right = decompose(np.linalg.qr(rows / scale, mode="r"))
        pull = right @ (gradient / scale) / singular
        stiffer = max(1.0, float(np.linalg.norm(pull) / np.sqrt(whole / 2)))
        pull, jacobian = pull / stiffer, stiffer * singular[:, None] * right * scale
        return np.append(pull, np.sqrt(whole - pull @ pull)), np.pad(jacobian, ((0, 1), (0, 0)))

    @cached_property
    def _offset(self) -> float:
        return HEADROOM * len(self.curve.y) - 2 * self.terms(self.first)[0]


def _condensed(x: Array, edges: Array) -> tuple[Array, Array]:
    """Two points to a cell, with its events' number, mean and variance. Cells divide the panels."""
    cuts = np.interp(np.linspace(0, len(edges) - 1, CELLS + 1), np.arange(len(edges)), edges)
    x = np.sort(x)
    firsts = np.unique(np.searchsorted(x, cuts[:-1]))
    firsts = firsts[firsts < len(x)]
    counts = np.diff(firsts, append=len(x))
    mean = np.add.reduceat(x, firsts) / counts
    sd = np.sqrt(np.add.reduceat((x - np.repeat(mean, counts)) ** 2, firsts) / counts)
    return np.clip(np.r_[mean - sd, mean + sd], x[0], x[-1]), np.r_[counts, counts] / 2
