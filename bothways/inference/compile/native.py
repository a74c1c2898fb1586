"""Compiled loops that serve every model, by calling its kernel through a pointer.

A kernel is `int kernel(double *point, double *gradient, double *log_density, int64 *table)`. It
returns 0 on success. The table holds the addresses and shapes of one data set.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bothways.inference.compile.disk_cache import survive_damaged_files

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


def _whitened(size: Any, z_: Any, gradient_: Any, out: Any, context: Any) -> int:
    """The density at centre + basis·z. The context holds addresses, then whether it is dense."""
    k = np.int64(size)
    kernel, table, centre_, basis_, dense = numba.carray(context, 5, np.int64)
    z, gradient = numba.carray(z_, k), numba.carray(gradient_, k)
    centre = numba.carray(pointer(centre_), k, np.float64)
    basis = numba.carray(pointer(basis_), (k, k if dense else 1), np.float64)
    work = np.empty(2 * k + 1)
    for i in range(k):
        shift = 0.0
        if dense:
            for j in range(k):
                shift += basis[i, j] * z[j]
        else:
            shift = basis[i, 0] * z[i]
        work[i] = shift
    for i in range(k):
        work[i] += centre[i]
        gradient[i] = 0.0
    address = work.ctypes.data
    if call_kernel(kernel, address, address + 8 * k, address + 16 * k, table):
        return 1
    for i in range(k):
        if dense:
            for j in range(k):
                gradient[j] += basis[i, j] * work[k + i]
        else:
            gradient[i] = basis[i, 0] * work[k + i]
    out[0] = work[2 * k]
    for i in range(k, 2 * k + 1):
        if not np.isfinite(work[i]):
            return 3  # nutpie takes a positive code as a divergence
    return 0


def _keep_draw(size: Any, kept: Any, z: Any, out: Any, context: Any) -> int:
    for i in range(size):
        out[i] = z[i]
    return 0


@cache
def sampler_callbacks() -> tuple[Any, Any]:
    """The two C functions that nutpie calls: the density, and what to store of a draw."""
    density = types.int64(types.uint64, DOUBLES, DOUBLES, DOUBLES, types.voidptr)
    keep = types.int64(types.uint64, types.uint64, DOUBLES, DOUBLES, types.voidptr)
    return (
        numba.cfunc(density, cache=True, fastmath={"reassoc", "contract"})(_whitened),
        numba.cfunc(keep, cache=True)(_keep_draw),
    )
