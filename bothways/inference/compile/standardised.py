"""A kernel in which each group effect is measured from its conditional mean, in conditional sd.

Effect i has a prior of precision p about the location a, and data of precision w·q that point to
h/q. The coordinate u stands for

    θ = (p·a + w·h) / (p + w·q) + u / √(p + w·q).

ln p, ln w, a and h are linear in earlier coordinates: four rows of one sparse matrix. Where the
model is written non-centred, its own coordinate is θ·√p, up to a constant. The map is triangular
and its Jacobian is counted, so the posterior is the same whatever these numbers are.
"""

import math
from typing import Any

import numba
import numpy as np

from bothways.inference.compile.native import call_kernel, pointer

PRIOR_EXPONENT, DATA_EXPONENT, LOCATION, PULL, ROWS_EACH = range(5)
# A running product of precisions is added to the logarithm before it can overflow.
HUGE = 1e100


def standardised(u: Any, gradient: Any, out: Any, table: Any) -> int:
    """With no kernel in the table, it gives the model's point and the log Jacobian instead.

    The matrix reads the m outer coordinates, the n effects, and ln sigmoid of the `bounded` ones.
    """
    m, n, b = table[2], table[3], table[4]
    k = m + n
    order = numba.carray(pointer(table[5]), k, np.int64)
    bounded = numba.carray(pointer(table[6]), b, np.int64)
    starts = numba.carray(pointer(table[7]), ROWS_EACH * n + 1, np.int64)
    columns = numba.carray(pointer(table[8]), starts[ROWS_EACH * n], np.int64)
    entries = numba.carray(pointer(table[9]), starts[ROWS_EACH * n], np.float64)
    constants = numba.carray(pointer(table[10]), ROWS_EACH * n, np.float64)
    # For each effect: p at an exponent of 0, q, and 1 if it is written non-centred.
    given = numba.carray(pointer(table[11]), (n, 3), np.float64)
    work = np.empty(4 * k + 2 * b + 9 * n + 1)
    address = work.ctypes.data
    point, slope, logp = work[:k], work[k : 2 * k], work[2 * k : 2 * k + 1]
    inputs, pulled = work[2 * k + 1 : 3 * k + b + 1], work[3 * k + b + 1 : 4 * k + 2 * b + 1]
    rows, kept = work[len(work) - 9 * n :], work[len(work) - 5 * n :]

    for j in range(m):
        inputs[j] = point[order[j]] = u[j]
    for j in range(b):
        inputs[k + j] = -math.log1p(math.exp(-u[bounded[j]]))
    log_jacobian, product = 0.0, 1.0
    prior_exponent, root, data_exponent, w = 0.0, 1.0, 0.0, 1.0
    for i in range(n):
        first = ROWS_EACH * i
        for row in range(first, first + ROWS_EACH):
            total = constants[row]
            for entry in range(starts[row], starts[row + 1]):
                total += entries[entry] * inputs[columns[entry]]
            rows[row] = total
        # Neighbours mostly share their scales.
        if rows[first + PRIOR_EXPONENT] != prior_exponent:
            prior_exponent = rows[first + PRIOR_EXPONENT]
            root = math.exp(prior_exponent / 2)
        if rows[first + DATA_EXPONENT] != data_exponent:
            data_exponent = rows[first + DATA_EXPONENT]
            w = math.exp(data_exponent)
        p = given[i, 0] * root * root
        sd = 1 / math.sqrt(p + w * given[i, 1])
        mean = (p * rows[first + LOCATION] + w * rows[first + PULL]) * sd * sd
        factor = root if given[i, 2] else 1.0
        inputs[m + i] = mean + sd * u[m + i]
        point[order[m + i]] = factor * inputs[m + i]
        kept[5 * i], kept[5 * i + 1], kept[5 * i + 2] = p, w, sd
        kept[5 * i + 3], kept[5 * i + 4] = mean, factor
        product *= sd * factor
        if not 1 / HUGE < product < HUGE:
            log_jacobian, product = log_jacobian + math.log(product), 1.0
    log_jacobian += math.log(product)

    if not table[0]:
        for j in range(k):
            gradient[j] = point[j]
        out[0] = log_jacobian
        return 0
    if call_kernel(table[0], address, address + 8 * k, address + 16 * k, table[1]):
        return 1

    for j in range(k + b):
        pulled[j] = slope[order[j]] if j < m else 0.0
    for i in range(n - 1, -1, -1):
        first, own = ROWS_EACH * i, order[m + i]
        p, w, sd, mean = kept[5 * i], kept[5 * i + 1], kept[5 * i + 2], kept[5 * i + 3]
        by_effect = pulled[m + i] + slope[own] * kept[5 * i + 4]
        gradient[m + i] = by_effect * sd
        by_sum = by_effect * sd * sd
        by_precision = -(1 + by_effect * sd * u[m + i]) * sd * sd / 2
        by_factor = given[i, 2] * (1 + slope[own] * point[own]) / 2
        location, pull, q = rows[first + LOCATION], rows[first + PULL], given[i, 1]
        rows[first + PRIOR_EXPONENT] = p * (by_sum * (location - mean) + by_precision) + by_factor
        rows[first + DATA_EXPONENT] = w * (by_sum * (pull - q * mean) + q * by_precision)
        rows[first + LOCATION], rows[first + PULL] = by_sum * p, by_sum * w
        for row in range(first, first + ROWS_EACH):
            for entry in range(starts[row], starts[row + 1]):
                pulled[columns[entry]] += entries[entry] * rows[row]
    for j in range(b):
        pulled[bounded[j]] += pulled[k + j] / (1 + math.exp(u[bounded[j]]))
    for j in range(m):
        gradient[j] = pulled[j]
    out[0] = logp[0] + log_jacobian
    return 0
