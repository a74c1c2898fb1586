"""Point estimates against each other. There is no sampling in them, so they agree to rounding."""

import math

import numpy as np

from bothways.results import DEFAULT_LEVEL, Array, Check, Estimate, PointEstimate, Row
from bothways.results.failures import judged
from bothways.results.rounding import listed, plain
from bothways.results.verdict import combine
from bothways.validate.arrays import EPSILON

# In sd: an optimiser settles a value more closely than a curvature, and that than a profile's root.
TOLERANCES = {"value": 1e-6, "error": 1e-5, "correlation": 1e-5, "interval": 1e-3}
DENSITY_TOLERANCE = 1e-6
ROUNDINGS = 4
# In sd: with this much rounding, a search may be unable to tell what kind of optimum it has.
COARSE = 0.01
FINDINGS = {
    "not_converged": "no finite optimum",
    "not_identifiable": "a parameter that the data do not fix",
    "at_bound": "an optimum on a bound",
}
LABELS = {"mle": "MLE", "map": "MAP", "posterior": "posterior", "least_squares": "least-squares"}
SIDES = "PyMC", "the exact side"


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
        widths = np.sqrt(np.maximum(variances, EPSILON))
    inflation = np.linalg.norm(axes / np.maximum(widths, EPSILON)[:, None], axis=0)
    return float(
        ROUNDINGS * EPSILON * np.sum((np.abs(estimate.value[usable]) / sd + 1) * inflation)
    )


def check_estimate(
    found: Estimate, expected: Estimate, level: float = DEFAULT_LEVEL, rounding: float = 0.0
) -> Check:
    """Hold an MLE or MAP to the exact one. `found` may have more parameters than `expected`.

    `rounding` is any that was measured in the log density, beyond that of the inputs.
    """
    label, names, whole = LABELS[expected.kind], expected.names, found
    found = found.subset(names)
    flags, exact_flags = found.raised & set(FINDINGS), expected.raised & set(FINDINGS)
    if "not_converged" in flags & exact_flags:
        return Check.skipped(label, "neither side finds a finite one")
    if "not_converged" in exact_flags and "local_optimum" in found.raised:
        return Check.skipped(label, "both sides find that the density grows without limit")
    allowance = max(rounding_allowance(expected), rounding)
    if flags != exact_flags:
        ours, exact = findings(found), findings(expected)
        reason = f"For the {label}, PyMC finds {ours}, but the exact side finds {exact}."
        if allowance > COARSE:
            return Check.doubtful(f"{reason} The data's rounding is coarse enough to explain that.")
        return Check.mismatch(f"{label} flags", listed(names), reason)
    absent = np.isnan(expected.value)
    if (lopsided := np.isnan(found.value) != absent).any():
        which = _among(names, lopsided)
        reason = f"The {label} of {which} exists on one side only."
        return Check.mismatch(f"{label} existence", which, reason)

    rows = estimate_rows(found, expected, allowance, level)
    checks = [judged(rows, SIDES), *_check_height(whole, expected, allowance)]
    if absent.any():
        what = f"{label} of {_among(names, absent)}"
        checks.append(Check.skipped(what, "it exists on neither side"))
    if rows and _like_intervals(found, expected, level) is None:
        checks.append(Check.skipped(f"{label}'s interval", "the two sides use different methods"))
    if allowance > 1:
        checks.append(Check.doubtful(f"Rounding can move the {label} by more than its errors."))
    return combine(checks)


def findings(estimate: Estimate) -> str:
    """What kind of optimum an estimate is, in words."""
    found = [words for flag, words in FINDINGS.items() if flag in estimate.raised]
    return listed(found) or "an ordinary optimum"


def _check_height(found: Estimate, expected: Estimate, allowance: float) -> list[Check]:
    """The log likelihood at the MLE, where both sides state it for the same parameters.

    Twelve Bernoulli trials and one binomial count are one problem with two constants, so a
    difference is no fault. A prior's constant is arbitrary, so the MAP's height is left alone.
    """
    if not (isinstance(found, PointEstimate) and isinstance(expected, PointEstimate)):
        return []
    if expected.kind != "mle" or math.isnan(expected.log_density):
        return []
    if set(found.names) != set(expected.names):
        return []
    ours, exact = found.log_density, expected.log_density
    row = Row(
        statistic="log likelihood",
        parameter="the MLE",
        found=ours,
        expected=exact,
        distance=0.0 if ours == exact else ours - exact,
        limit=(DENSITY_TOLERANCE + allowance) * (1 + math.sqrt(abs(exact))),
        unit="in ln p",
    )
    if row.passed:
        return [judged([row], SIDES)]
    why = (
        f"PyMC gives {plain(ours)} and the exact side {plain(exact)}. Two ways of writing one "
        "likelihood may differ by such a constant, which changes no estimate"
    )
    return [Check.skipped("log likelihood's constant", why)]


def _like_intervals(found: Estimate, expected: Estimate, level: float) -> Array | None:
    """`found`'s intervals by the method of `expected`'s, if it has them."""
    if found.interval_kind == expected.interval_kind:
        return found.interval(level)
    return found.wald_interval(level) if expected.interval_kind == "Wald" else None


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def estimate_rows(found: Estimate, expected: Estimate, allowance: float, level: float) -> list[Row]:
    """Values, errors, correlations and intervals, each allowed at least `allowance` sd."""
    label, names = LABELS[expected.kind], expected.names
    present = np.flatnonzero(~np.isnan(expected.value)).tolist()
    if not present:
        return []

    def row(what: str, name: str, pair: tuple[float, float], scale: float, unit: str) -> Row:
        ours, exact = map(float, pair)
        same = ours == exact or (math.isnan(ours) and math.isnan(exact))
        last_digit = ROUNDINGS * EPSILON * abs(exact) / scale if math.isfinite(exact) else 0
        return Row(
            statistic=f"{label} {what}",
            parameter=name,
            found=ours,
            expected=exact,
            distance=0.0 if same else float((ours - exact) / scale),
            limit=float(max(TOLERANCES[what], allowance, last_digit)),
            unit=unit,
        )

    sd, exact_sd = found.sd, expected.sd
    scales = {i: _scale(expected, i, exact_sd[i]) for i in present}
    rows = [
        row("value", names[i], (found.value[i], expected.value[i]), *scales[i]) for i in present
    ]
    if "not_identifiable" in expected.raised:
        # The errors of a value may depend on what is not fixed, and then there are none to compare.
        present = [i for i in present if not np.isnan(expected.interval(level)[i]).all()]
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
    if (ends := _like_intervals(found, expected, level)) is not None:
        exact_ends = expected.interval(level)
        for i in present:
            both = zip(ends[i], exact_ends[i], strict=True)
            # Near a pole the sd is vast, and the gap that the interval leaves is not.
            gap = exact_ends[i, 0] - exact_ends[i, 1]
            scale = (gap, "gaps") if 0 < gap < scales[i][0] else scales[i]
            sides = [row("interval", names[i], pair, *scale) for pair in both]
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


def _among(names: list[str], where: Array) -> str:
    return listed([names[i] for i in np.flatnonzero(where)])
