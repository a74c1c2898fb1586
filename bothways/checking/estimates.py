"""Comparisons with no sampling in them: point estimates and log densities, to rounding."""

import math

import numpy as np
from numpy.typing import ArrayLike

from bothways.checking.judge import failure_reasons
from bothways.diagnostics.chains import some_of
from bothways.errors import InputError
from bothways.results import Array, Check, Estimate, Row, Verdict

VALUE_TOLERANCE = 1e-6
ERROR_TOLERANCE = 1e-5
INTERVAL_TOLERANCE = 1e-3
DENSITY_TOLERANCE = 1e-6
EPS = float(np.finfo(float).eps)
ROUNDINGS = 4
FLAGS = frozenset({"not_identifiable", "not_converged", "at_bound"})
LABELS = {"mle": "MLE", "map": "MAP", "posterior": "posterior", "least_squares": "least squares"}


def rounding_allowance(estimate: Estimate) -> float:
    """How many sd the rounding of the inputs alone can move an estimate.

    It is 4·eps·Σᵢ (|valueᵢ| + sdᵢ) / (sd of parameter i with the others held fixed).
    """
    usable = np.isfinite(estimate.value) & np.isfinite(estimate.sd) & (estimate.sd > 0)
    if not usable.any():
        return 0.0
    sd = estimate.sd[usable]
    if estimate.factor is not None and np.isfinite(estimate.factor[usable]).any():
        root = np.nan_to_num(estimate.factor[usable]) / sd[:, None]
        _, widths, axes = np.linalg.svd(root.T, full_matrices=False)
    else:
        correlation = np.nan_to_num(estimate.correlation[np.ix_(usable, usable)])
        _, variances, axes = np.linalg.svd(correlation)
        widths = np.sqrt(np.maximum(variances, EPS))
    inflation = np.linalg.norm(axes / np.maximum(widths, EPS)[:, None], axis=0)
    return float(ROUNDINGS * EPS * np.sum((np.abs(estimate.value[usable]) / sd + 1) * inflation))


def check_estimate(found: Estimate, expected: Estimate) -> Check:
    """Hold an MLE or MAP to the exact one. `found` may have more parameters than `expected`."""
    label, names = LABELS[expected.kind], expected.names
    found = found.subset(names)
    flags, exact_flags = found.raised & FLAGS, expected.raised & FLAGS
    if "not_converged" in flags & exact_flags:
        reason = f"Neither side finds a finite {label}, so there is none to compare."
        return Check(verdict="agree", rows=(), reasons=(reason,))
    if "not_converged" in exact_flags and "local_optimum" in found.raised:
        reason = f"Both sides find the density unbounded, so the local {label} is not compared."
        return Check(verdict="agree", rows=(), reasons=(reason,))
    if flags != exact_flags:
        words = [", ".join(sorted(own)) or "no flag" for own in (flags, exact_flags)]
        reason = f"The {label} has {words[0]}, but the exact one has {words[1]}."
        return _mismatch(f"{label} flags", ", ".join(sorted(flags ^ exact_flags)), reason)
    absent = np.isnan(expected.value)
    if (lopsided := np.isnan(found.value) != absent).any():
        which = _listed(names, lopsided)
        return _mismatch(
            f"{label} existence", which, f"The {label} of {which} exists on one side only."
        )

    allowance = rounding_allowance(expected)
    with np.errstate(all="ignore"):
        rows = _estimate_rows(found, expected, allowance)
    reasons = failure_reasons(rows)
    verdict: Verdict = "disagree" if reasons else "agree"
    if absent.any():
        reasons.append(f"The {label} of {_listed(names, absent)} exists on neither side.")
    if allowance > 1:
        verdict = "disagree" if verdict == "disagree" else "inconclusive"
        reasons.append(f"Rounding of the inputs can move the {label} by more than its errors.")
    return Check(verdict=verdict, rows=tuple(rows), reasons=tuple(reasons))


def check_density(found: ArrayLike, expected: ArrayLike, resolution: float = 0.0) -> Check:
    """Two log densities at the same points should differ by one constant.

    `resolution` is the `rounding_allowance` of an estimate near the points.
    """
    found, expected = np.asarray(found, dtype=float), np.asarray(expected, dtype=float)
    if found.shape != expected.shape or found.ndim != 1:
        raise InputError(
            "found and expected must be vectors of log densities at the same points, but they "
            f"have shapes {found.shape} and {expected.shape}"
        )
    finite = np.isfinite(found) & np.isfinite(expected)
    if lopsided := np.count_nonzero(~finite & (found != expected)):
        reason = (
            f"At {lopsided} of {len(found)} points the log density is NaN, or infinite on one "
            "side only: the model does not have the exact posterior's support."
        )
        return _mismatch("density identity", "the support", reason)
    if finite.sum() < 2:
        reason = "The density identity needs two points at which the density is not zero."
        return Check(verdict="inconclusive", rows=(), reasons=(reason,))

    found, expected = found[finite], expected[finite]
    peak = np.argmax(expected)
    drop, exact_drop = found - found[peak], expected - expected[peak]
    size = np.abs(found) + np.abs(expected) + abs(found[peak]) + abs(expected[peak])
    # A log density falls as z²/2, so a rounding of r sd in a residual z changes it by r·z.
    limit = DENSITY_TOLERANCE * (1 - exact_drop) + 100 * EPS * size
    limit += resolution * (2 + np.sqrt(size - exact_drop))
    worst = np.argmax(np.abs(drop - exact_drop) / limit)
    row = Row(
        statistic="density identity",
        parameter=f"{len(found)} points",
        found=float(drop[worst]),
        expected=float(exact_drop[worst]),
        distance=float(drop[worst] - exact_drop[worst]),
        limit=float(limit[worst]),
        unit="in ln p",
    )
    if row.passed:
        return Check(verdict="agree", rows=(row,))
    reason = (
        f"The model's log density departs from the exact one by {abs(row.distance):.2g} beyond a "
        "constant: the two sides do not state the same likelihood and prior."
    )
    return Check(verdict="disagree", rows=(row,), reasons=(reason,))


def _estimate_rows(found: Estimate, expected: Estimate, allowance: float) -> list[Row]:
    label, names = LABELS[expected.kind], expected.names
    present = np.flatnonzero(~np.isnan(expected.value)).tolist()
    if not present:
        return []

    def row(what: str, name: str, pair: tuple[float, float], scale: float, unit: str) -> Row:
        ours, exact = map(float, pair)
        same = ours == exact or (math.isnan(ours) and math.isnan(exact))
        tolerance = {"value": VALUE_TOLERANCE, "interval": INTERVAL_TOLERANCE}
        last_digit = ROUNDINGS * EPS * abs(exact) / scale if math.isfinite(exact) else 0
        return Row(
            statistic=f"{label} {what}",
            parameter=name,
            found=ours,
            expected=exact,
            distance=0.0 if same else float((ours - exact) / scale),
            limit=float(max(tolerance.get(what, ERROR_TOLERANCE), allowance, last_digit)),
            unit=unit,
        )

    sd, exact_sd = found.sd, expected.sd
    scales = {i: _scale(expected, i, exact_sd[i]) for i in present}
    rows = [
        row("value", names[i], (found.value[i], expected.value[i]), *scales[i]) for i in present
    ]
    curved = np.isfinite(sd) & np.isfinite(exact_sd)
    rows += [
        row("error", names[i], (sd[i], exact_sd[i]), scales[i][0], "relative")
        for i in present
        if curved[i] or "at_bound" not in expected.raised
    ]
    keep = np.flatnonzero(curved & (sd > 0) & (exact_sd > 0))
    if len(keep) > 1:
        ours, exact = (own.correlation[np.ix_(keep, keep)] for own in (found, expected))
        gaps = np.nan_to_num(np.abs(ours - exact), nan=np.inf)
        for i in range(1, len(keep)):
            j = np.argmax(gaps[i, :i])
            name = f"{names[keep[j]]} and {names[keep[i]]}"
            rows.append(row("correlation", name, (ours[i, j], exact[i, j]), 1.0, ""))
    if found.interval_kind == expected.interval_kind:
        ends, exact_ends = found.interval(), expected.interval()
        for i in present:
            both = zip(ends[i], exact_ends[i], strict=True)
            sides = [row("interval", names[i], pair, *scales[i]) for pair in both]
            rows.append(max(sides, key=lambda side: side.strain))
    return rows


def _scale(estimate: Estimate, index: int, sd: float) -> tuple[float, str]:
    """The length in which to measure a parameter, and its name."""
    if 0 < sd < math.inf:
        return sd, "sd"
    low, high = estimate.interval()[index]
    if 0 < high - low < math.inf:
        return high - low, "interval widths"
    # A perfect fit has no error at all, and a coefficient of 0 has no size of its own either.
    return abs(estimate.value[index]) + 1e-6 * np.nanmax(np.abs(estimate.value)) or 1.0, "relative"


def _listed(names: list[str], where: Array) -> str:
    return some_of([names[i] for i in np.flatnonzero(where)])


def _mismatch(statistic: str, parameter: str, reason: str) -> Check:
    row = Row(
        statistic=statistic,
        parameter=parameter,
        found=1.0,
        expected=0.0,
        distance=1.0,
        limit=0.5,
        unit="mismatch",
    )
    return Check(verdict="disagree", rows=(row,), reasons=(reason,))
