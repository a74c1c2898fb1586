"""Input of the signal problems: complex readings, a pulse, and a series that recalls its past."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bothways.errors import InputError
from bothways.validate.arrays import (
    SYMMETRY_TOLERANCE,
    Array,
    covariance,
    numbers,
    positive,
    require,
    same_length,
    squarable,
    vector,
)
from bothways.validate.linear import design_arguments
from bothways.validate.readings import readings

type Complex = NDArray[np.complex128]

# A direction this near to −π, in radians, is +π but for rounding.
ON_THE_CUT = 1e-9
# Times the noise: wide enough not to pull at a pulse, yet it keeps a gap in t from taking all.
AMPLITUDE_SD = 1000
# In widths: the longest record, whose every peak is visited, and the sparsest that shows a pulse.
LONGEST_RECORD, WIDEST_STEP = 1e5, 5


@dataclass(frozen=True, eq=False)
class ComplexRegression:
    """Checked arguments. Every variance is a total: that of the real part plus the imaginary's."""

    design: Complex
    y: Complex
    sigma: Array | None
    noise_cov: Complex | None
    prior_mean: Complex | None = None
    prior_cov: Complex | None = None

    @property
    def phase_centre(self) -> Array:
        """Each phase is quoted within π of this, so that its jump of 2π is far from the fit.

        It is a convention, like an origin of time, so both sides share it and a rough fit will do.
        """
        rows = _whitened(self.design, self.y, self.sigma, self.noise_cov)
        if self.prior_mean is not None:
            eye = np.eye(len(self.prior_mean))
            rows = np.vstack([rows, _whitened(eye, self.prior_mean, None, self.prior_cov)])
        sizes = np.abs(rows[:, :-1]).max(axis=0)
        angle = np.angle(np.linalg.lstsq(rows[:, :-1] / (sizes + (sizes == 0)), rows[:, -1])[0])
        return np.where(angle < ON_THE_CUT - np.pi, np.pi, angle)


def complex_arguments(
    design: Any, y: Any, sigma: Any, noise_cov: Any, prior_mean: Any, prior_cov: Any
) -> ComplexRegression:
    """A one-dimensional design is one column, and one number as `prior_cov` serves every column."""
    if (sigma is None) == (noise_cov is None):
        raise InputError("give the noise as one of sigma and noise_cov")
    matrix, values = _complex("design", design), _complex("y", y)
    n, k = len(np.atleast_1d(values)), matrix.shape[1] if matrix.ndim > 1 else 1
    mean = None if prior_mean is None else _complex("prior_mean", prior_mean)
    # Shapes and sizes follow the rules of the real model.
    prior = None if mean is None else abs(mean), None if prior_cov is None else np.eye(k)
    real = design_arguments(abs(matrix), abs(values), 1.0 if sigma is None else sigma, None, *prior)
    squarable("design", real.x)
    given = ComplexRegression(
        matrix.reshape(n, k),
        values.reshape(n),
        sigma=None if sigma is None else np.full(n, real.sigma),
        noise_cov=None if noise_cov is None else _hermitian("noise_cov", noise_cov, n),
    )
    if prior_cov is None:
        return given
    centre = np.resize(0j if mean is None else mean, k)
    return replace(given, prior_mean=centre, prior_cov=_hermitian("prior_cov", prior_cov, k))


def pulse_input(
    t: Any, y: Any, sigma: Any, width: Any, amplitude_sd: Any
) -> tuple[Array, Array, Array, float, float]:
    times, (values, errors) = vector("t", t), readings(y, sigma)
    same_length(t=times, y=values)
    width, steps = squarable("width", positive("width", width)), np.diff(np.unique(times))
    if len(steps) < 2:
        raise InputError(f"t has too few different values: {len(steps) + 1}, where 3 are needed")
    if np.median(steps) > WIDEST_STEP * width:
        raise InputError(
            f"width is {width:g}, but t has steps of {np.median(steps):g}, so the pulse could fall "
            f"between the readings: most steps must be within {WIDEST_STEP} widths"
        )
    if not np.ptp(times) <= LONGEST_RECORD * width:
        raise InputError(
            f"t spans {np.ptp(times) / width:.3g} widths, and at most {LONGEST_RECORD:,.0f} can be "
            "searched: cut the record into pieces"
        )
    spread = AMPLITUDE_SD * np.median(errors) if amplitude_sd is None else amplitude_sd
    return times, values, errors, width, squarable("amplitude_sd", positive("amplitude_sd", spread))


def series(y: Any) -> Array:
    """A first value, and two steps or more."""
    return squarable("y", vector("y", y, least=3))


def data_sets(y: Any, n: int) -> Array:
    return _data_sets(numbers("y", y), n)


def complex_data_sets(y: Any, n: int) -> Complex:
    return _data_sets(_complex("y", y), n)


def real_form(matrix: Any) -> Array:
    """The real matrix that acts on real parts and then imaginary ones as `matrix` does on both."""
    return np.block([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]])


def _data_sets[T: (Array, Complex)](rows: T, n: int) -> T:
    if rows.ndim != 2 or rows.shape[1] != n or not len(rows):
        raise InputError(
            f"y must have a row of {n} readings for each data set, but it has shape {rows.shape}"
        )
    squarable("y", np.abs(rows), noise_known=True)
    return rows


def _complex(name: str, given: Any) -> Complex:
    try:
        array = np.asarray(given)
        array = array.astype(complex) if array.dtype.kind in "cO" and given is not None else array
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold real or complex numbers: {error}") from None
    if array.dtype.kind != "c" or np.ma.is_masked(given):
        return numbers(name, given).astype(complex)
    require(name, array, np.isfinite(array), "must be finite")
    return array


def _hermitian(name: str, given: Any, size: int) -> Any:
    matrix = _complex(name, given)
    matrix = matrix * np.eye(size) if matrix.ndim == 0 else np.atleast_2d(matrix)
    if matrix.shape != (size, size):
        raise InputError(
            f"{name} must be one number or have shape ({size}, {size}), but it has "
            f"{np.shape(given)}"
        )
    sd = np.sqrt(abs(np.diag(matrix)))
    is_mirrored = abs(matrix - matrix.conj().T) <= SYMMETRY_TOLERANCE * np.outer(sd, sd)
    require(name, matrix, is_mirrored, "must be Hermitian, equal to its conjugate transpose")
    matrix = (matrix + matrix.conj().T) / 2
    covariance(name, real_form(matrix), 2 * size)
    return matrix


def _whitened(design: Any, y: Complex, sigma: Any, cov: Complex | None) -> Any:
    rows = np.column_stack([design, y])
    return rows / sigma[:, None] if cov is None else np.linalg.solve(np.linalg.cholesky(cov), rows)
