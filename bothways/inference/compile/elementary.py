"""exp, log and their kin in plain arithmetic, so that a loop over data takes several at a time.

A call to the C library's keeps a whole loop from being vectorised. These agree with it to a few
units in the last place, and treat zero, infinity and NaN as it does. Near their zeros, ln Γ and ψ
have the error that they have elsewhere, which is all that a sum of them needs.
"""

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from pytensor import scalar
from pytensor.graph.rewriting.basic import dfs_rewriter, node_rewriter
from pytensor.link.numba.dispatch import basic as dispatch
from pytensor.tensor.elemwise import Elemwise

# ln 2 in two parts. The first has so few digits that its product with an exponent is exact.
LN2_HIGH, LN2_LOW = 2977044471 / 2**32, 1.9082149292705877e-10
# Adding this rounds to a whole number, and leaves it in the last bits.
ROUNDER = 1.5 * 2.0**52
# Beyond this, exp is zero or infinite.
EXP_RANGE = 750.0
# Taylor's series, highest power first, of (eʳ − 1 − r)/r² and of (2·artanh(s) − 2s)/s³ in s².
EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, 1, -1))
LOG_SERIES = tuple(2 / n for n in range(21, 1, -2))
# The same of sin(πr)/r in r², and Stirling's of ln Γ and of ψ in 1/z², which need z ≥ SHIFT.
SINE_SERIES = tuple((-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(21, 0, -2))
BERNOULLI = (43867 / 798, -3617 / 510, 7 / 6, -691 / 2730, 5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6)
PSI_SERIES = tuple(b / (18 - 2 * i) for i, b in enumerate(BERNOULLI))
GAMMA_SERIES, SHIFT = tuple(c / (17 - 2 * i) for i, c in enumerate(PSI_SERIES)), 8
STIRLING = (math.log(2 * math.pi) - 1) / 2
SMALLEST_NORMAL, ROOT_HALF = 2.0**-1022, math.sqrt(0.5)


def inlined(function: Callable[..., Any]) -> Any:
    """Compiled with no reordering, which would lose the low parts."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return numba.njit(fastmath={"contract"}, forceinline=True, **options)(function)


def _reinterpreted(to: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(to))

    return intrinsic(lambda context, x: (to(x), generate))


def _polynomial(context: Any, series: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, *rest = (builder.extract_value(arguments[0], i) for i in range(len(series)))
        for coefficient in rest:
            total = builder.fadd(builder.fmul(total, arguments[1]), coefficient)
        return total

    return x(series, x), generate


def _product_error(context: Any, a: Any, b: Any, product: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments[:2], builder.fneg(arguments[2]))

    return a(a, b, product), generate


bits_of, from_bits = _reinterpreted(numba.int64), _reinterpreted(numba.float64)
polynomial, product_error = intrinsic(_polynomial), intrinsic(_product_error)


@inlined
def _exp_of_sum(x: Any, small: Any) -> Any:
    if abs(x) > EXP_RANGE:
        x, small = math.copysign(EXP_RANGE, x), 0.0
    rounded = x * (1 / (LN2_HIGH + LN2_LOW)) + ROUNDER
    twos, power = rounded - ROUNDER, bits_of(rounded) - bits_of(ROUNDER)
    r = (x - twos * LN2_HIGH) + (small - twos * LN2_LOW)
    mantissa = 1 + (r + r * r * polynomial(EXP_SERIES, r))
    # In two factors, since the whole power of two may be out of range where the result is not.
    half = power >> 1
    return mantissa * from_bits((half + 1023) << 52) * from_bits((power - half + 1023) << 52)


@inlined
def _log_in_parts(x: Any, small: Any) -> Any:
    """ln x + `small` as an exact multiple of LN2_HIGH, and the rest."""
    is_tiny = x < SMALLEST_NORMAL
    bits = bits_of(x * (2.0**54 if is_tiny else 1.0))
    power = (bits - bits_of(ROOT_HALF)) >> 52
    f = from_bits(bits - (power << 52)) - 1
    twos = from_bits(bits_of(ROUNDER) + power) - ROUNDER - (54.0 if is_tiny else 0.0)
    s, half_square = f / (2 + f), f * f / 2
    rest = s * (half_square + s * s * polynomial(LOG_SERIES, s * s)) + (twos * LN2_LOW + small)
    outside = -np.inf if x == 0 else (np.nan if x < 0 else x)
    return twos * LN2_HIGH, f - (half_square - rest) if (x > 0) & (x < np.inf) else outside


@inlined
def exp(x: Any) -> Any:
    return _exp_of_sum(x, 0.0)


@inlined
def log(x: Any) -> Any:
    whole, rest = _log_in_parts(x, 0.0)
    return whole + rest


@inlined
def log1p(x: Any) -> Any:
    total = 1 + x
    whole, rest = _log_in_parts(total, (x - (total - 1)) / total)
    return whole + rest


@inlined
def sigmoid(x: Any) -> Any:
    lesser = exp(-abs(x))
    return (1.0 if x >= 0 else lesser) / (1 + lesser)


@inlined
def softplus(x: Any) -> Any:
    return (x if x > 0 else 0.0) + log1p(exp(-abs(x)))


@inlined
def power(x: Any, y: Any) -> Any:
    """Its error grows with |y|, as that from the rounding of x itself does."""
    whole, rest = _log_in_parts(abs(x), 0.0)
    logarithm = whole + rest
    product = y * logarithm
    size = _exp_of_sum(
        product, product_error(y, logarithm, product) + y * (rest - (logarithm - whole))
    )
    is_whole = np.floor(y) == y
    size = 1.0 if (y == 0) | (x == 1) | ((x == -1) & is_whole) else size
    signed = math.copysign(size, x) if is_whole & (np.floor(y / 2) != y / 2) else size
    return signed if is_whole | (x >= 0) | (x == -np.inf) else np.nan


@inlined
def _sin_pi(r: Any) -> Any:
    """For |r| ≤ ½."""
    return r * polynomial(SINE_SERIES, r * r)


@inlined
def _shifted(x: Any) -> Any:
    """z ≥ SHIFT, and Γ(z)/Γ(w) with its derivative, where w is x or its reflection 1 − x."""
    w = x if x > 0 else 1 - x
    # Eight factors, in pairs from the two ends: w(w + 7), (w + 1)(w + 6), …
    a = w * (w + 7)
    outer, inner = a * (a + 12), (a + 6) * (a + 10)
    slope = (2 * w + 7) * ((2 * a + 12) * inner + (2 * a + 16) * outer)
    is_low = w < SHIFT
    return w + SHIFT if is_low else w, outer * inner if is_low else 1.0, slope if is_low else 0.0


@inlined
def gammaln(x: Any) -> Any:
    z, product, _ = _shifted(x)
    stirling = (z - 0.5) * (log(z) - 1) + STIRLING + polynomial(GAMMA_SERIES, 1 / (z * z)) / z
    reflection = abs(_sin_pi(x - np.rint(x))) / math.pi
    ratio = log(product if x > 0 else reflection / product)
    found = stirling - ratio if x > 0 else -stirling - ratio
    return np.inf if ((x <= 0) & (x == np.rint(x))) | (abs(x) == np.inf) else found


@inlined
def psi(x: Any) -> Any:
    z, product, slope = _shifted(x)
    inverse, r = 1 / z, x - np.rint(x)
    series = inverse * (0.5 + inverse * polynomial(PSI_SERIES, inverse * inverse))
    reflection = 0.0 if x > 0 else math.pi * _sin_pi(0.5 - abs(r)) / _sin_pi(r)
    return np.nan if (x < 0) & (r == 0) else log(z) - series - slope / product - reflection


GAMMAS = {scalar.gammaln: gammaln, scalar.psi: psi}
FUNCTIONS = {
    **GAMMAS,
    scalar.exp: exp,
    scalar.log: log,
    scalar.log1p: log1p,
    scalar.sigmoid: sigmoid,
    scalar.softplus: softplus,
    scalar.pow: power,
}


class Inlined(scalar.ScalarOp):  # type: ignore[misc]
    """One of the `FUNCTIONS`, in double precision."""

    __props__ = ("original",)

    def __init__(self, original: Any) -> None:
        self.original, self.nin, self.name = original, original.nin, f"inlined_{original}"

    def impl(self, *inputs: Any) -> Any:
        return self.original.impl(*inputs)

    def c_code(self, *arguments: Any) -> Any:
        """PyTensor fuses only the steps that have some."""
        return self.original.c_code(*arguments)


def _funcify(op: Inlined, **_: Any) -> tuple[Any, str]:
    # Kernels on disk hold this code, so their key must change with it.
    key = sha256(Path(__file__).read_bytes() + op.name.encode()).hexdigest()
    return FUNCTIONS[op.original], key


def _inline(graph: Any, node: Any) -> Any:
    doubles = all(variable.dtype == "float64" for variable in node.inputs)
    # ln Γ(y + n) − ln Γ(n) must vanish at y = 0, so the single number takes the same steps.
    is_wanted = node.op.scalar_op in GAMMAS or not all(node.outputs[0].broadcastable)
    if doubles and node.op.scalar_op in FUNCTIONS and is_wanted:
        return [Elemwise(Inlined(node.op.scalar_op))(*node.inputs)]
    return None


dispatch.register_funcify_and_cache_key(Inlined)(_funcify)
# A rewrite and its place: after those that simplify, and before loops are fused.
INLINING = dfs_rewriter(node_rewriter([Elemwise])(_inline), name="inline_elementary"), 48.9


@contextmanager
def callers_inlined() -> Iterator[None]:
    """PyTensor wraps a loop's body in functions, which LLVM would find too long to inline."""
    plain = dispatch.numba_njit

    def njit(*functions: Any, **options: Any) -> Any:
        for function in filter(inspect.isfunction, functions):
            called = map(function.__globals__.get, function.__code__.co_names)
            if any(getattr(own, "targetoptions", {}).get("forceinline") for own in called):
                options["forceinline"] = True
        return plain(*functions, **options)

    dispatch.numba_njit = njit
    try:
        yield
    finally:
        dispatch.numba_njit = plain
