"""Arrays held as the sum of two floats, for about 28 digits on every platform."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bothways.results import Array

BLOCK = 8192  # rows at a time, so that the temporaries stay in the cache


@dataclass(frozen=True, eq=False)
class Twofold:
    """The value is hi + lo, and `hi` is that value rounded."""

    hi: Array
    lo: Array

    @classmethod
    def of(cls, values: Array) -> "Twofold":
        return cls(values, np.zeros(values.shape, order="F"))

    @property
    def T(self) -> "Twofold":
        return Twofold(self.hi.T, self.lo.T)

    def __getitem__(self, index: Any) -> "Twofold":
        return Twofold(self.hi[index], self.lo[index])

    def __neg__(self) -> "Twofold":
        return Twofold(-self.hi, -self.lo)

    def __add__(self, other: "Twofold") -> "Twofold":
        total = _two_sum(self.hi, other.hi)
        return _two_sum(total.hi, total.lo + self.lo + other.lo)

    def __matmul__(self, other: "Twofold") -> "Twofold":
        (rows, inner), columns = self.hi.shape, other.hi.shape[1]
        result = Twofold.of(np.zeros((rows, columns), order="F"))
        for top in range(0, rows, BLOCK):
            some = slice(top, top + BLOCK)
            for left in range(0, inner, BLOCK):
                terms = slice(left, left + BLOCK)
                part = _product(self[some, terms], other[terms])
                part = part + result[some] if left else part
                result.hi[some], result.lo[some] = part.hi, part.lo
        return result


def powers(x: Array, degree: int) -> Twofold:
    """Columns 1, x, x², … with the digits that rounding each power would lose (Dekker)."""
    table = Twofold.of(np.ones((len(x), degree + 1), order="F"))
    table.hi[:, 1:2] = x[:, None]
    for power in range(2, degree + 1):
        last = table[:, power - 1]
        (a, b), (c, d), rounded = _halves(last.hi), _halves(x), last.hi * x
        column = _two_sum(rounded, (a * c - rounded) + a * d + b * c + b * d + last.lo * x)
        table.hi[:, power], table.lo[:, power] = column.hi, column.lo
    return table


def power_of_two(values: Array) -> Array:
    """The next power of two above each |value|; 1 for zero. Scaling by it is exact."""
    return np.asarray(np.ldexp(1.0, np.frexp(values)[1]))


def _two_sum(a: Array, b: Array) -> Twofold:
    total = a + b
    from_b = total - a
    return Twofold(total, (a - (total - from_b)) + (b - from_b))


def _halves(values: Array) -> tuple[Array, Array]:
    lifted = values * (2.0**27 + 1)
    head = lifted - (lifted - values)
    return head, values - head


def _product(a: Twofold, b: Twofold) -> Twofold:
    """Ozaki's scheme: cut both into slices so short that BLAS multiplies them exactly."""
    size = np.abs(b.hi).max(axis=1, initial=0)
    unit = power_of_two(size)
    weight = np.where(size > 0, unit, 0)
    bits = (51 - len(unit).bit_length()) // 2
    a1, a2, a3 = _slices((a.hi * weight).T, (a.lo * weight).T, bits)
    b1, b2, b3 = (s.T for s in _slices(b.hi / unit[:, None], b.lo / unit[:, None], bits))
    exact = _two_sum(b1 @ a1, b2 @ a1 + b1 @ a2)
    return _two_sum(exact.hi, exact.lo + b3 @ a1 + (b2 + b3) @ a2 + (b1 + b2 + b3) @ a3).T


def _slices(hi: Array, lo: Array, bits: int) -> tuple[Array, Array, Array]:
    """Each column's leading `bits`, its next `bits`, and the rest."""
    pivot = power_of_two(np.abs(hi).max(axis=0)) * (1.5 * 2.0 ** (52 - bits))
    first = (hi + pivot) - pivot
    rest = hi - first
    pivot *= 2.0**-bits
    second = (rest + pivot) - pivot
    return first, second, (rest - second) + lo
