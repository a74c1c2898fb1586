"""Hamiltonian Monte Carlo on any kernel whose coordinates are about one sd long.

A step is a leapfrog step with the drift sin h and the kicks tan(h/2). That is reversible and keeps
volume like any other, and on a standard normal it is an exact rotation by h, however long. A step
whose energy error is large is split, and is used only if the way back would be split alike.

A phase is one row of the work array: position, momentum, gradient, log density, energy.
"""

import math
from typing import Any

import numpy as np

from bothways.inference.compile.native import call_kernel, inner, loop

# The statistics of a draw.
LOGP, ENERGY, ERROR, ACCEPTANCE, STEP, STEPS, DEPTH, DIVERGING, CUT_SHORT, COLUMNS = range(10)
DEEPEST = 10
# Rows of the work array. Those from CORNERS on hold the first phase of each open subtree.
CURRENT, LEFT, RIGHT, NEXT, BACK, PICKED, TALLY, CORNERS = range(8)
ROWS = CORNERS + DEEPEST
SMOOTH, SPLIT, IRREVERSIBLE, DIVERGED = range(4)
# A step is halved, at most so many times, until its energy error is below this.
HALVINGS, TOLERATED = 6, 2.0
DIVERGENT = 1000.0
# Near π the kicks grow without limit.
LONGEST_STEP = 1.75
# Steps vary by this share either way, so that no trajectory keeps returning to its start.
JITTER = 0.15


@inner
def _uniform(seed: Any) -> Any:
    """SplitMix64, on an array that holds its state."""
    seed[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = seed[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inner
def _copy(source: Any, target: Any) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inner
def _leap(kernel: int, table: int, start: Any, end: Any, length: float, halvings: int) -> Any:
    """The energy error, infinite if the density is not finite on the way."""
    k, address = len(start) // 3, end.ctypes.data
    h = length / (1 << halvings)
    drift, kick = math.sin(h), math.tan(h / 2)
    _copy(start, end)
    for _ in range(1 << halvings):
        for i in range(k):
            end[k + i] += kick * end[2 * k + i]
            end[i] += drift * end[k + i]
        failed = call_kernel(kernel, address, address + 16 * k, address + 24 * k, table)
        square = 0.0
        for i in range(k):
            end[k + i] += kick * end[2 * k + i]
            square += end[k + i] * end[k + i]
        end[-1] = square / 2 - end[-2]
        if failed or not math.isfinite(end[-1]):
            return math.inf
    return abs(end[-1] - start[-1])


@inner
def _step(kernel: int, table: int, work: Any, phase: Any, length: float) -> int:
    """Moves `phase`, and says how that went."""
    halvings, error = 0, 0.0
    for halvings in range(HALVINGS + 1):
        error = _leap(kernel, table, phase, work[NEXT], length, halvings)
        work[TALLY, 0] += 1 << halvings
        if error < TOLERATED:
            break
    if error > DIVERGENT:
        return DIVERGED
    for fewer in range(halvings):
        work[TALLY, 0] += 1 << fewer
        if _leap(kernel, table, work[NEXT], work[BACK], -length, fewer) < TOLERATED:
            return IRREVERSIBLE
    _copy(work[NEXT], phase)
    return SPLIT if halvings else SMOOTH


@inner
def _turned(first: Any, last: Any, direction: float) -> bool:
    k = len(first) // 3
    at_first = at_last = 0.0
    for i in range(k):
        span = direction * (last[i] - first[i])
        at_first += span * first[k + i]
        at_last += span * last[k + i]
    return at_first < 0 or at_last < 0


@inner
def _fixed(kernel: int, table: int, work: Any, seed: Any, h: float, steps: int, out: Any) -> None:
    """So many steps, and Metropolis's test of where they end."""
    current, end = work[CURRENT], work[RIGHT]
    _copy(current, end)
    for _ in range(steps):
        outcome = _step(kernel, table, work, end, h)
        if outcome >= IRREVERSIBLE:
            out[DIVERGING] = outcome == DIVERGED
            return
    out[ACCEPTANCE] = math.exp(min(current[-1] - end[-1], 0.0))
    if _uniform(seed) < out[ACCEPTANCE]:
        _copy(end, current)


@inner
def _no_u_turn(
    kernel: int, table: int, work: Any, seed: Any, h: float, deepest: int, out: Any
) -> None:
    """NUTS: the trajectory doubles until it turns back, and a phase is drawn from along it."""
    current = work[CURRENT]
    _copy(current, work[LEFT])
    _copy(current, work[RIGHT])
    energy, weight, leaves = current[-1], 1.0, 0
    for depth in range(deepest):
        direction = 1.0 if _uniform(seed) < 0.5 else -1.0
        end, added = work[RIGHT if direction > 0 else LEFT], 0.0
        for leaf in range(1 << depth):
            outcome = _step(kernel, table, work, end, direction * h)
            own = math.exp(min(energy - end[-1], 500.0))
            leaves += 1
            out[ACCEPTANCE] += ((outcome == SMOOTH) * min(own, 1.0) - out[ACCEPTANCE]) / leaves
            if outcome >= IRREVERSIBLE:
                out[DIVERGING] = outcome == DIVERGED
                return
            added += own
            if _uniform(seed) * added < own:
                _copy(end, work[PICKED])
            for level in range(depth):
                last = (2 << level) - 1
                if leaf & last == 0:
                    _copy(end, work[CORNERS + level])
                elif leaf & last == last and _turned(work[CORNERS + level], end, direction):
                    return
        if _uniform(seed) * weight < added:
            _copy(work[PICKED], current)
        weight += added
        out[DEPTH] = depth + 1
        if _turned(work[LEFT], work[RIGHT], 1.0):
            return
    out[CUT_SHORT] = 1.0


@loop
def advance(
    kernel: int,
    table: int,
    work: Any,
    seed: Any,
    settings: tuple[float, int, int, float, float],
    draws: Any,
    statistics: Any,
    stop: Any,
) -> None:
    """Run a chain from the position in `work`. `draws` holds momenta, which give way to positions.

    With no fixed number of `steps` it is NUTS. At a `rate` above 0, the step is tuned towards an
    acceptance of `wanted`. It gives up as soon as `stop` is set.
    """
    step, steps, deepest, wanted, rate = settings
    k, current = draws.shape[1], work[CURRENT]
    address = current.ctypes.data
    call_kernel(kernel, address, address + 16 * k, address + 24 * k, table)
    for draw in range(len(draws)):
        if stop[0]:
            return
        out, energy = statistics[draw], -current[-2]
        for i in range(k):
            current[k + i] = draws[draw, i]
            energy += draws[draw, i] * draws[draw, i] / 2
        current[-1], work[TALLY, 0] = energy, 0.0
        h = step * (1 + JITTER * (2 * _uniform(seed) - 1))
        if steps:
            _fixed(kernel, table, work, seed, h, steps, out)
        else:
            _no_u_turn(kernel, table, work, seed, h, deepest, out)
        for i in range(k):
            draws[draw, i] = current[i]
        out[LOGP], out[ENERGY], out[ERROR] = current[-2], current[-1], current[-1] - energy
        out[STEP], out[STEPS] = step, work[TALLY, 0]
        step = min(step * math.exp(rate * (out[ACCEPTANCE] - wanted)), LONGEST_STEP)
