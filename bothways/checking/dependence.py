"""The parameters together: pairs, the narrow directions between them, and the joint density."""

import math
from collections.abc import Callable

import numpy as np

from bothways.checking.evidence import Expectation, Statistic, Terms, weigh
from bothways.checking.reference import Reference, knots_of, to_scores
from bothways.diagnostics.draws import Draws
from bothways.diagnostics.mixing import batches
from bothways.results import Array, Row

PAIRS_WEIGHED = 10
MEAN_SIZE, SD_OF_SIZE = math.sqrt(2 / math.pi), math.sqrt(1 - 2 / math.pi)

DEPENDENCE = Statistic("dependence", "correlation off by {:.2g}")
NONLINEAR = Statistic("nonlinear dependence", "correlation off by {:.2g}")
RESIDUALS = Statistic("conditional dependence", "correlation off by {:.2g}")
CONDITIONAL_LOCATION = Statistic("conditional location", "shift of {:.2g} sd")
CONDITIONAL_SPREAD = Statistic("conditional spread", "sd off by {:.1%}", 1 / 2)
JOINT = Statistic("joint density", "shift of {:.2g} sd")

type Label = tuple[Statistic, str]


def dependence_rows(
    draws: Draws, reference: Reference, log_density: Array | None, terms: Terms
) -> list[Row]:
    """Five families of rows, which share `terms` equally."""
    names, k, share = draws.names, len(draws.names), terms.shared_by(5)
    shape = (-1, *draws.values.shape[1:])
    with np.errstate(all="ignore"):
        scores, residuals = reference.coordinates.scores(draws.points)
    scores, residuals = scores.reshape(shape), residuals.reshape(shape)
    given = [names[0], f"{names[1]} given {names[0]}"]
    given += [f"{name} given earlier ones" for name in names[2:]]

    rows = _pair_rows(
        np.triu_indices(k, 1),
        lambda i, j: (DEPENDENCE, f"{names[i]} and {names[j]}"),
        scores,
        reference.scores,
        reference.steps,
        share,
    )
    # Sizes show dependence that no correlation does, such as a mean's error growing with σ.
    sized = [*names, *(f"|{name}|" for name in names)]
    first, second = np.triu_indices(2 * k, 1)
    wanted = (second >= k) & (second - first != k)
    rows += _pair_rows(
        (first[wanted], second[wanted]),
        lambda i, j: (NONLINEAR, f"{sized[i]} and {sized[j]}"),
        _with_sizes(scores),
        _with_sizes(reference.scores),
        np.tile(reference.steps, 2),
        share,
    )
    for statistic, measure in (CONDITIONAL_LOCATION, np.asarray), (CONDITIONAL_SPREAD, _scatter):
        for batch in batches(residuals[1:]):
            rows += weigh(
                [(statistic, words) for words in given[1:][batch]],
                measure(residuals[1:][batch]),
                Expectation.of(measure(reference.residual_scores[1:][batch])),
                reference.residual_steps[1:][batch],
                share.shared_by(2 * (k - 1)),
            )
    rows += _pair_rows(
        np.triu_indices(k, 1),
        lambda i, j: (RESIDUALS, f"{names[i]} and {names[j]}"),
        residuals,
        reference.residual_scores,
        reference.residual_steps,
        share,
    )
    if log_density is not None and reference.log_density is not None:
        knots = knots_of(np.nan_to_num(reference.log_density[None]))
        rows += weigh(
            [(JOINT, "all parameters")],
            to_scores(log_density[None], knots).reshape(shape),
            Expectation.of(to_scores(reference.log_density[None], knots)),
            float(np.linalg.norm(reference.residual_steps)),
            share,
        )
    return rows


def _scatter(series: Array) -> Array:
    """Squared distances of each series from its own mean."""
    return np.square(series - series.mean(axis=tuple(range(1, series.ndim)), keepdims=True))


def _with_sizes(scores: Array) -> Array:
    return np.concatenate([scores, (np.abs(scores) - MEAN_SIZE) / SD_OF_SIZE])


def _pair_rows(
    pairs: tuple[np.ndarray, ...],
    label: Callable[[int, int], Label],
    found: Array,
    exact: Array,
    steps: Array,
    terms: Terms,
) -> list[Row]:
    """Screen every pair's mean product with one matrix product, and weigh the most suspect.

    The limits count every pair, so picking the worst of them raises no more false alarms.
    """
    first, second = pairs
    each = terms.shared_by(len(first))
    if len(first) > PAIRS_WEIGHED:
        expected = _mean_products(exact)[pairs]
        variance = np.maximum(_mean_products(exact**2)[pairs] - expected**2, 1e-12)
        offset = _mean_products(found.reshape(len(found), -1))[pairs] - expected
        variance *= 1 / found[0].size + (steps[first] + steps[second]) ** 2
        suspects = np.argpartition(-(offset**2) / variance, PAIRS_WEIGHED)[:PAIRS_WEIGHED]
        first, second = first[suspects], second[suspects]
    return weigh(
        list(map(label, first.tolist(), second.tolist())),
        found[first] * found[second],
        Expectation.of(exact[first] * exact[second]),
        steps[first] + steps[second],
        each,
    )


def _mean_products(series: Array) -> Array:
    return np.asarray(series @ series.T / series.shape[1])
