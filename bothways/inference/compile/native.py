"""Compiled loops that serve every model, by calling its kernel through a pointer.

A kernel is `int kernel(double *point, double *gradient, double *log_density, int64 *table)`. It
returns 0 on success. The table holds the addresses and shapes of one data set.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bothways.inference.compile.disk_cache import survive_damaged_files
from bothways.inference.compile.structure import COMPILING

survive_damaged_files()

DOUBLES = types.CPointer(types.float64)
KERNEL = types.int64(DOUBLES, DOUBLES, DOUBLES, types.CPointer(types.int64))


def _pointer(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return types.voidptr(address), generate


def _call_kernel(context: Any, kernel: Any, point: Any, gradient: Any, out: Any, table: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(ir.IntType(64), [cgutils.voidptr_t] * 4)
        function = builder.inttoptr(arguments[0], shape.as_pointer())
        return builder.call(
            function, [builder.inttoptr(a, cgutils.voidptr_t) for a in arguments[1:]]
        )

    return types.int64(kernel, point, gradient, out, table), generate


pointer = intrinsic(_pointer)
call_kernel = intrinsic(_call_kernel)


def _evaluate_all(kernel: int, points: Any, rows: Any, tables: Any, cost: Any, slope: Any) -> None:
    size = points.shape[1]
    for i in range(len(points)):
        failed = call_kernel(
            kernel,
            points.ctypes.data + 8 * size * i,
            slope.ctypes.data + 8 * size * i,
            cost.ctypes.data + 8 * i,
            tables.ctypes.data + 8 * tables.shape[1] * rows[i],
        )
        cost[i] = np.nan if failed else -cost[i]
        for j in range(size):
            slope[i, j] = np.nan if failed else -slope[i, j]


# Fills in minus the log density, and its gradient, at each point for that point's data set.
evaluate_all = numba.njit(cache=True, nogil=True)(_evaluate_all)


# Sums may be reordered, but infinities and NaN keep their meaning.
ARITHMETIC = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def loop(function: Callable[..., Any]) -> Any:
    """Compiled to be called from Python. It allocates nothing, and so counts no references."""
    return numba.njit(cache=True, nogil=True, _nrt=False, **ARITHMETIC)(function)


def inner(function: Callable[..., Any]) -> Any:
    """Compiled to be called from a `loop` alone, which halves the time to compile it."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(_nrt=False, **wrappers, **ARITHMETIC)(function)


@cache
def as_kernel(function: Callable[..., Any]) -> Any:
    with COMPILING:
        return numba.cfunc(KERNEL, cache=True, **ARITHMETIC)(function)


def whitened(z: Any, gradient: Any, out: Any, table: Any) -> int:
    """Another kernel at centre + basis·z. The basis is dense for m coordinates, then diagonal."""
    k, m = table[2], table[3]
    centre = numba.carray(pointer(table[4]), k, np.float64)
    basis = numba.carray(pointer(table[5]), (m, m), np.float64)
    scale = numba.carray(pointer(table[6]), k - m, np.float64)
    work = np.empty(2 * k + 1)
    for i in range(m):
        shift = 0.0
        for j in range(m):
            shift += basis[i, j] * z[j]
        work[i] = shift
    for i in range(k - m):
        work[m + i] = scale[i] * z[m + i]
    for i in range(k):
        work[i] += centre[i]
        gradient[i] = 0.0
    address = work.ctypes.data
    if call_kernel(table[0], address, address + 8 * k, address + 16 * k, table[1]):
        return 1
    for i in range(m):
        slope = work[k + i]
        for j in range(m):
            gradient[j] += basis[i, j] * slope
    for i in range(k - m):
        gradient[m + i] = scale[i] * work[k + m + i]
    out[0] = work[2 * k]
    return 0
