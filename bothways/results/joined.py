"""An estimate with its Deterministics after its parameters."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bothways.results.estimate import Estimate
from bothways.results.levels import Array
from bothways.results.optimum import Borrowed, PointEstimate
from bothways.results.posterior import Distribution
from bothways.results.sampled import Sampled, resample
from bothways.results.selection import short_derived


def with_derived(estimate: Estimate, owner: Estimate) -> Estimate:
    """`estimate`, then the Deterministics of `owner`, which has the same parameters or more.

    Very long Deterministics stay out of `names`, and can still be had by name.
    """
    if (derived := owner.derived) is None:
        return estimate
    keep = [derived.index(name) for name in short_derived(derived.names)]
    if not keep:
        return estimate
    part = derived.subset([derived.names[i] for i in keep])
    parts = estimate, part
    fields: dict[str, Any] = {
        "kind": estimate.kind,
        "names": [*estimate.names, *part.names],
        "value": np.concatenate([estimate.value, part.value]),
        "ends": lambda level: np.vstack([own.interval(level) for own in parts]),
        "interval_kind": estimate.interval_kind,
        "raised": estimate.raised | part.raised,
        "notes": tuple(dict.fromkeys(estimate.notes + part.notes)),
        "labels": {**estimate.labels, **part.labels},
        "derive": lambda: derived,
    }
    elements: list[tuple[Any, int]] = [(own, i) for own in parts for i in range(len(own.names))]
    if isinstance(derived, Sampled) and derived.parents is not None:
        points = np.hstack([derived.parents, derived.points[:, keep]])
        return Distribution(
            **fields,
            cov=_cov(parts, _correlation(points - points.mean(axis=0), len(estimate.names))),
            marginal=lambda i: elements[i][0].marginal(elements[i][1]),
            generate=partial(resample, points),
        )
    across = np.full((len(estimate.names), len(keep)), np.nan)
    if (factor := owner.subset(estimate.names).factor) is not None and part.factor is not None:
        # A derived quantity may have noise of its own, in further columns.
        factor = np.pad(factor, ((0, 0), (0, part.factor.shape[1] - factor.shape[1])))
        across = _correlation(np.vstack([factor, part.factor]).T, len(estimate.names))
    if all(isinstance(own, PointEstimate) for own in parts):
        return PointEstimate(**fields, cov=_cov(parts, across), profiler=Borrowed(elements))
    return Estimate(**fields, cov=_cov(parts, across))


def has_derived(estimate: Estimate, other: Estimate) -> bool:
    """Whether `estimate` has derived quantities, and among them every one that `other` has."""
    if estimate.derived is None:
        return False
    return other.derived is None or set(other.derived.names) <= set(estimate.derived.names)


def _correlation(columns: Array, split: int) -> Array:
    """Of the first `split` columns with the others; 0 for a column that does not vary."""
    lengths = np.linalg.norm(columns, axis=0)
    unit = columns / np.where(lengths == 0, 1, lengths)
    return np.asarray(unit[:, :split].T @ unit[:, split:])


def _cov(parts: Sequence[Estimate], across: Array) -> Array:
    first, second = parts
    from scipy.linalg import block_diag  # here, so that `list` loads no SciPy

    cov, k = block_diag(first.cov, second.cov), len(first.names)
    with np.errstate(invalid="ignore"):  # an infinite sd beside a constant
        cov[:k, k:] = across * np.outer(first.sd, second.sd)
    cov[k:, :k] = cov[:k, k:].T
    return np.asarray(cov)
