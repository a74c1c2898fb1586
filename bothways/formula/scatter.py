"""How rows scatter about a curve: as a Gaussian, or as Student's t, under which outliers are cheap.

A miss is a row's distance from the curve, in errors.
"""

from typing import Any

import numpy as np

from bothways.results import Array

# The usual choice. It costs 5% in the errors if the noise is Gaussian.
STUDENT_DOF = 4
SCALE_ROUNDS, SAME_SCALE = 60, 1e-13


class Scatter:
    """Gaussian. What a row tells of the curve and of the noise is counted in such rows."""

    worth_for_curve = worth_for_noise = 1.0

    def draw(self, rng: np.random.Generator, shape: Any) -> Array:
        return np.asarray(rng.standard_normal(shape))

    def residuals(self, misses: Array, jacobian: Array) -> tuple[Array, Array]:
        """Those whose squares sum to −2 ln L, up to a constant, and their Jacobian."""
        return misses, jacobian

    def scale(self, misses: Array, least: float) -> float:
        """The most likely factor on the errors."""
        return float(np.sqrt(max(np.mean(np.square(misses)), least**2)))


class Student(Scatter):
    worth_for_curve = (STUDENT_DOF + 1) / (STUDENT_DOF + 3)
    worth_for_noise = STUDENT_DOF / (STUDENT_DOF + 3)

    def draw(self, rng: np.random.Generator, shape: Any) -> Array:
        return np.asarray(rng.standard_t(STUDENT_DOF, shape))

    def residuals(self, misses: Array, jacobian: Array) -> tuple[Array, Array]:
        """Signed roots of (ν + 1)·ln(1 + miss²/ν)."""
        u = misses**2 / STUDENT_DOF
        shrink = np.sqrt(np.where(u > 0, np.log1p(u) / u, 1.0) * (STUDENT_DOF + 1) / STUDENT_DOF)
        return misses * shrink, jacobian * (student_weights(misses) / shrink)[:, None]

    def scale(self, misses: Array, least: float) -> float:
        scale = super().scale(misses, least)
        for _ in range(SCALE_ROUNDS):
            last, weights = scale, student_weights(misses / scale)
            scale = super().scale(np.sqrt(weights) * misses, least)
            if abs(scale - last) < SAME_SCALE * last:
                break
        return scale


def student_weights(misses: Array) -> Array:
    """With these, least squares leads where the likelihood of Student's errors does."""
    return (STUDENT_DOF + 1) / (STUDENT_DOF + misses**2)
