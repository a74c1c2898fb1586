"""Numbers, vectors and matrices. Every refusal names the argument, the place and the cause."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bothways.errors import InputError

type Array = NDArray[np.float64]

EPSILON = float(np.finfo(float).eps)
SYMMETRY_TOLERANCE = 1e-10
# The square of a number beyond this, or below its inverse, is lost to floating point.
LARGEST_SCALE = 1e150


def numbers(name: str, given: Any) -> Array:
    """A finite float copy of `given`, of any shape."""
    if np.ma.is_masked(given):
        raise InputError(f"{name} has masked values; leave those rows out")
    try:
        raw = np.asarray(given)
        if given is None or raw.dtype.kind in "cmM":
            raise TypeError(f"it is {'None' if given is None else f'of type {raw.dtype}'}")
        array = np.array(raw, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold real numbers: {error}") from None
    require(name, array, np.isfinite(array), "must be finite")
    return array


def require(name: str, array: NDArray[Any], holds: Any, rule: str) -> None:
    """Refuse `array` at the first place where `holds` is false."""
    if not np.all(holds):
        place = tuple(int(i) for i in np.argwhere(~np.asarray(holds))[0])
        where = f"{name}[{', '.join(map(str, place))}]" if place else "it"
        raise InputError(f"{name} {rule}, but {where} is {array[place]:.10g}")


def number(name: str, given: Any) -> float:
    array = numbers(name, given)
    if array.size != 1:
        raise InputError(f"{name} must be one number, but it has shape {array.shape}")
    return float(array.item())


def positive(name: str, given: Any) -> float:
    value = number(name, given)
    require(name, np.array(value), value > 0, "must be positive")
    return value


def whole(name: str, given: Any, least: int = 0) -> int:
    value = number(name, given)
    if not value.is_integer() or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, but it is {given}")
    return int(given) if isinstance(given, int) else int(value)


def vector(name: str, given: Any, least: int = 1) -> Array:
    """Shape (n,). A single number and a column (n, 1) are taken as vectors."""
    array = np.atleast_1d(numbers(name, given))
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, but it has shape {array.shape}")
    if len(array) < least:
        raise InputError(f"{name} has too few values: {len(array)}, where {least} are needed")
    return array


def two_numbers(name: str, given: Any, meaning: str) -> Array:
    array = numbers(name, given)
    if array.shape != (2,):
        raise InputError(f"{name} must be two numbers, {meaning}, but it has shape {array.shape}")
    return array


def same_length(**vectors: Array) -> None:
    if len({len(array) for array in vectors.values()}) > 1:
        lengths = " and ".join(f"{name} has {len(array)}" for name, array in vectors.items())
        raise InputError(f"lengths differ: {lengths}")


def squarable[T: (float, Array)](name: str, array: T, *, noise_known: bool = False) -> T:
    """`array`, unless its largest size is one whose variance floating point cannot hold.

    With known noise the values set no scale, so they may be as small as they like.
    """
    size = np.abs(array).max(initial=noise_known)
    if size and not 1 / LARGEST_SCALE <= size <= LARGEST_SCALE:
        raise InputError(
            f"{name} reaches {size:.3g}, and the square of that is out of the range of floating "
            "point: change its unit"
        )
    return array


def per_point(name: str, given: Any, n: int) -> Array:
    """Positive values, given as one number or one for each of `n` points."""
    if isinstance(given, float) or numbers(name, given).ndim == 0:
        return np.full(n, squarable(name, positive(name, given)))
    array = vector(name, given)
    if len(array) != n:
        raise InputError(
            f"{name} must be one number or one per point, but its length is {len(array)} "
            f"and there are {n} points"
        )
    require(name, array, array > 0, "must be positive")
    squarable(name, array.min())
    return squarable(name, array)


def counts(name: str, given: Any) -> Array:
    array = vector(name, given)
    require(name, array, array >= 0, "must not be negative")
    require(name, array, array == np.round(array), "must be whole numbers")
    return array


def covariance(name: str, given: Any, size: int) -> Array:
    """A symmetric positive definite matrix, judged on its correlations so that units cancel."""
    matrix = np.atleast_2d(numbers(name, given))
    if matrix.shape != (size, size):
        raise InputError(f"{name} must have shape ({size}, {size}), but it has {np.shape(given)}")
    off_diagonal = ~np.eye(size, dtype=bool)
    require(name, matrix, off_diagonal | (matrix > 0), "must be positive definite")
    sd = np.sqrt(np.diag(matrix))
    correlation = matrix / sd / sd[:, None]
    lopsided = np.argwhere(np.abs(correlation - correlation.T) > SYMMETRY_TOLERANCE)
    if len(lopsided):
        i, j = lopsided[0]
        raise InputError(
            f"{name} must be symmetric, but {name}[{i}, {j}] is {matrix[i, j]:.12g} "
            f"and {name}[{j}, {i}] is {matrix[j, i]:.12g}"
        )
    try:
        # The shift refuses a singular matrix that rounding has left barely positive.
        np.linalg.cholesky(correlation - 4 * size * EPSILON * np.eye(size))
    except np.linalg.LinAlgError:
        raise InputError(
            f"{name} must be positive definite, but it is singular or gives some combination "
            "a negative variance"
        ) from None
    return (matrix + matrix.T) / 2


def random_generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else whole("seed", seed))
