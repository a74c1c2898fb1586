"""L-BFGS on any kernel: a quick look at where many starts lead, with no measure of curvature."""

import math
from typing import Any

from bothways.inference.compile.native import call_kernel, inner, loop

MEMORY = 8
# Rows of the work array: pairs of a step and its change of slope, then those named.
SLOPE, DIRECTION, TRIAL, TRIAL_SLOPE, ROWS = range(2 * MEMORY, 2 * MEMORY + 5)
# It has arrived when the next step promises less than this, in log density.
LEAST_GAIN = 1e-5
SHORTENINGS = 30


@inner
def _dot(first: Any, second: Any) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@inner
def _combine(target: Any, first: Any, factor: float, second: Any) -> None:
    for i in range(len(target)):
        target[i] = first[i] + factor * second[i]


@inner
def _height(kernel: int, table: int, point: Any, slope: Any, out: Any) -> Any:
    failed = call_kernel(kernel, point.ctypes.data, slope.ctypes.data, out.ctypes.data, table)
    return -math.inf if failed or not math.isfinite(out[0] + _dot(slope, slope)) else out[0]


@loop
def climb(
    kernel: int, table: int, point: Any, work: Any, numbers: Any, iterations: int, home: float
) -> tuple[float, bool]:
    """Move `point` uphill. Returns its log density, and whether it reached a peak.

    It stops early within the distance `home` of the origin. `numbers` has MEMORY + 1 places.
    """
    slope, direction, trial, ahead = work[SLOPE], work[DIRECTION], work[TRIAL], work[TRIAL_SLOPE]
    height = _height(kernel, table, point, slope, numbers)
    reach, pairs = 1 / math.sqrt(1 + _dot(slope, slope)), 0
    for _ in range(iterations):
        if height == -math.inf or _dot(point, point) < home * home:
            break
        _combine(direction, slope, 0.0, slope)
        oldest = max(pairs - MEMORY, 0)
        for pair in range(pairs - 1, oldest - 1, -1):
            step, change = work[2 * (pair % MEMORY)], work[2 * (pair % MEMORY) + 1]
            numbers[1 + pair - oldest] = _dot(step, direction) / _dot(step, change)
            _combine(direction, direction, -numbers[1 + pair - oldest], change)
        for i in range(len(point)):
            direction[i] *= reach
        for pair in range(oldest, pairs):
            step, change = work[2 * (pair % MEMORY)], work[2 * (pair % MEMORY) + 1]
            back = _dot(change, direction) / _dot(step, change)
            _combine(direction, direction, numbers[1 + pair - oldest] - back, step)
        promise, length, reached = _dot(slope, direction), 1.0, -math.inf
        if promise < LEAST_GAIN and _dot(slope, slope) < 1:
            return height, True
        for _ in range(SHORTENINGS):
            _combine(trial, point, length, direction)
            reached = _height(kernel, table, trial, ahead, numbers)
            if reached > height + 1e-4 * length * promise:
                break
            length /= 4
        if not reached > height:
            break
        _combine(slope, slope, -1.0, ahead)
        if _dot(direction, slope) > 0.05 * promise:
            step, change = work[2 * (pairs % MEMORY)], work[2 * (pairs % MEMORY) + 1]
            _combine(step, trial, -1.0, point)
            _combine(change, slope, 0.0, slope)
            reach, pairs = _dot(step, change) / _dot(change, change), pairs + 1
        else:
            # The slope has hardly eased, so what was learned makes the steps too short.
            reach, pairs = (
                4 * length * math.sqrt(_dot(direction, direction) / _dot(ahead, ahead)),
                0,
            )
        _combine(point, trial, 0.0, trial)
        _combine(slope, ahead, 0.0, ahead)
        height = reached
    return height, False
