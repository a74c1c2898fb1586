"""Whether the chains mixed well enough to be believed. This needs no exact answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from bothways.diagnostics.divergences import describe_divergences
from bothways.diagnostics.draws import Draws, read_draws
from bothways.diagnostics.mixing import SHORTEST_CHAIN, autocorrelation_time, batches, halves, r_hat
from bothways.results import Array, Block, Heading, Result, Table
from bothways.results.rounding import listed, plain, to_error

MOST_R_HAT = 1.01
LEAST_EFFECTIVE_SIZE = 400
MOST_DIVERGENT_SHARE = 0.005


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnostics(Result):
    """The arrays follow `names`, and are NaN where they cannot be computed.

    `problems` are the sentences that make a verdict inconclusive; `remarks` are milder.
    """

    names: list[str]
    r_hat: Array
    ess_bulk: Array
    ess_tail: Array
    divergences: int
    problems: tuple[str, ...]
    remarks: tuple[str, ...]

    @property
    def reliable(self) -> bool:
        return not self.problems

    @property
    def notes(self) -> tuple[str, ...]:
        return self.problems + self.remarks

    def blocks(self) -> list[Block]:
        columns = zip(self.names, self.r_hat, self.ess_bulk, self.ess_tail, strict=True)
        rows = [
            (name, to_error(ratio, 0.1), to_error(bulk, 100), to_error(tail, 100))
            for name, ratio, bulk, tail in columns
        ]
        header = ("parameter", "R-hat", "bulk effective size", "tail effective size")
        return [Heading("Sampler diagnostics"), Table(header, rows), *self.notes]


def diagnose(draws: Any, names: Sequence[str] | None = None) -> Diagnostics:
    """Rank-normalised split R-hat, bulk and tail effective sizes, and divergences."""
    read = draws if isinstance(draws, Draws) else read_draws(draws, names)
    k, chains, length = read.values.shape
    finite = np.isfinite(read.values).all(axis=(1, 2))
    still = (read.values == read.values[..., :1]).all(axis=2) & (length >= SHORTEST_CHAIN)
    measures = np.full((3, k), np.nan)
    usable = np.flatnonzero(finite & ~still.all(axis=1))
    if length >= SHORTEST_CHAIN and len(usable):
        for batch in batches(read.values):
            if len(own := usable[batch]):
                measures[:, own] = _measure(read.values[own])
    ratio, bulk, tail = measures

    def among(where: Any) -> str:
        return listed([name for name, hit in zip(read.names, where, strict=True) if hit])

    problems, remarks = list[str](), list[str]()
    if not finite.all():
        problems.append(f"Some draws of {among(~finite)} are NaN or infinite.")
    if length < SHORTEST_CHAIN:
        problems.append(
            f"The draws were read as {chains:,} chain(s) of only {length} each, too short to "
            "judge. Their shape should be (chain, draw, …)."
        )
    # The data may leave no doubt of a discrete value.
    still[[name.partition("[")[0] in read.enumerated for name in read.names]] = False
    if still.any():
        problems.append(f"A chain is stuck: {among(still.any(axis=1))} never moved in it.")
    if (high := ratio > MOST_R_HAT).any():
        problems.append(
            f"The chains have not mixed: R-hat is above {MOST_R_HAT} for {among(high)}, "
            f"at worst {plain(np.nanmax(ratio), 4)}."
        )
    if (low := np.minimum(bulk, tail) < LEAST_EFFECTIVE_SIZE).any():
        problems.append(
            f"There are too few effective draws of {among(low)}: at worst "
            f"{int(np.nanmin(bulk))} in the bulk and {int(np.nanmin(tail))} in the tails, where "
            f"{LEAST_EFFECTIVE_SIZE} are needed. Take more draws."
        )
    if read.divergences:
        are_many = read.divergences > MOST_DIVERGENT_SHARE * read.count
        (problems if are_many else remarks).append(describe_divergences(read))
    if chains == 1:
        remarks.append("There is only one chain, so R-hat compares its two halves.")
    return Diagnostics(
        names=read.names,
        r_hat=ratio,
        ess_bulk=bulk,
        ess_tail=tail,
        divergences=read.divergences,
        problems=tuple(problems),
        remarks=tuple(remarks),
    )


def _measure(values: Array) -> Array:
    split = halves(values)
    low, median, high = _quantiles(values, np.array([0.05, 0.5, 0.95]))
    scores = _rank_scores(split)
    ratio = np.fmax(r_hat(scores), r_hat(_rank_scores(np.abs(split - median))))
    times, _ = autocorrelation_time(np.stack([scores, split <= low, split <= high]))
    bulk, *tails = split[0].size / times
    return np.array([ratio, bulk, np.minimum(*tails)])


def _quantiles(values: Array, levels: Array) -> Array:
    """NumPy's own take five times as long as a whole sort."""
    ordered = np.sort(values.reshape(len(values), -1))
    share, place = np.modf(levels * (ordered.shape[1] - 1))
    below, above = ordered[:, place.astype(int)], ordered[:, place.astype(int) + 1]
    return np.asarray((below + share * (above - below)).T[..., None, None])


def _rank_scores(series: Array) -> Array:
    """Normal scores of the ranks over all chains; ties share their average rank."""
    count = series[0].size
    firsts = count * np.arange(len(series))[:, None]
    order = (np.argsort(series.reshape(len(series), -1)) + firsts).ravel()
    ordered = series.take(order)
    is_edge = np.ones(len(order) + 1, dtype=bool)
    is_edge[1:-1], is_edge[::count] = ordered[1:] != ordered[:-1], True
    edges = np.flatnonzero(is_edge)
    half_ranks = np.repeat(edges[:-1] + edges[1:], np.diff(edges)).reshape(-1, count)
    ordered[order] = _scores_by_half_rank(count).take(half_ranks - (2 * firsts + 1)).ravel()
    return np.asarray(ordered.reshape(series.shape))


@lru_cache(maxsize=1)
def _scores_by_half_rank(count: int) -> Array:
    return np.asarray(ndtri((np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4)))
