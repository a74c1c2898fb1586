"""The Voigt profile as one operation whose derivatives are again that operation.

Written out in PyTensor's own operations, its gradient takes a minute to compile.
"""

from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
import numpy as np
from pytensor.gradient import disconnected_type
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key
from pytensor.scalar import ScalarOp
from pytensor.tensor.elemwise import Elemwise

# Weideman's rational series for the Faddeeva function w(z), good to 1e-13 of the peak.
TERMS = 32
REACH = np.sqrt(TERMS / np.sqrt(2))
_ANGLES = np.pi * np.arange(1 - 2 * TERMS, 2 * TERMS) / (2 * TERMS)
_NODES = REACH * np.tan(_ANGLES / 2)
_SAMPLES = np.exp(-(_NODES**2)) * (REACH**2 + _NODES**2) / (2 * TERMS)
WEIGHTS = np.cos(np.outer(np.arange(TERMS, 0, -1), _ANGLES)) @ _SAMPLES
# Beyond so many σ the recurrence for derivatives cancels, and a series in σ² takes over.
WING, WING_TERMS = 10, 16


@numba.vectorize  # type: ignore[untyped-decorator]
def _profile(x: float, sigma: float, gamma: float, order: float, turns: float) -> float:
    """The real part of i^turns times a derivative by x of w((x + iγ)/s) / (s√π), with s = σ√2."""
    place = complex(x, gamma)
    if sigma == 0 and place == 0:
        return np.inf
    if abs(place) > WING * abs(sigma):
        inverse = 1 / place
        found = term = 1j / np.pi * inverse
        for n in range(int(order)):
            found = term = -term * (n + 1) * inverse
        for k in range(2, 2 * WING_TERMS, 2):
            term *= (sigma * inverse) ** 2 * (order + k - 1) * (order + k) / k
            found += term
    else:
        per_width = 1 / (abs(sigma) * np.sqrt(2))
        z, series = place * per_width, 0j
        inverse = 1 / (REACH - 1j * z)
        for weight in WEIGHTS:
            series = series * (REACH + 1j * z) * inverse + weight
        found, last = (series * inverse + 1 / np.sqrt(np.pi)) * inverse, -1j / np.sqrt(np.pi)
        for n in range(int(order)):
            found, last = -2 * (z * found + last), (n + 1) * found
        found *= per_width ** (order + 1) / np.sqrt(np.pi)
    for _ in range(int(turns)):
        found *= 1j
    return float(found.real)


class Profile(ScalarOp):  # type: ignore[misc]
    """It is analytic in x + iγ, and spreads with σ as heat does: ∂/∂σ = σ ∂²/∂x²."""

    name, nin, nfunc_spec = "voigt", 5, (f"{__name__}._profile", 5, 1)

    def impl(self, *arguments: Any) -> Any:
        return _profile(*arguments)

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[True]] * 3 + [[False]] * 2

    def pullback(self, inputs: Any, outputs: Any, gradients: Any) -> list[Any]:
        *place, order, turns = inputs
        slopes = (
            self(*place, order + 1, turns),
            self(*place, order + 2, turns) * place[1],
            self(*place, order + 1, turns + 1),
        )
        return [*(gradients[0] * own for own in slopes), disconnected_type(), disconnected_type()]


# Compiled models are kept on disk under this key, so it must change when the code does.
_KEY = sha256(Path(__file__).read_bytes()).hexdigest()
_compiled = numba.njit(_profile.__wrapped__, error_model="numpy")
register_funcify_and_cache_key(Profile)(lambda op, **_: (_compiled, _KEY))
_elementwise = Elemwise(Profile())


def voigt(x: Any, sigma: Any, gamma: Any) -> Any:
    """Of unit area. `gamma` is the Lorentzian's half-width."""
    return _elementwise(x, sigma, abs(gamma), np.float64(0), np.float64(0))
