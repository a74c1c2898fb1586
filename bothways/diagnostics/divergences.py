"""Where a sampler's divergent draws lie, which is where it could not follow the posterior."""

import numpy as np
from scipy.special import ndtri

from bothways.diagnostics.draws import Draws
from bothways.results.rounding import plain

# The odds that divergences which fall anywhere would be said to gather.
BY_CHANCE = 0.01
# The mean and sd of the size of a standard normal.
HALF_NORMAL = np.sqrt(2 / np.pi), np.sqrt(1 - 2 / np.pi)


def describe_divergences(draws: Draws) -> str:
    """Names the parameter in whose ranks the divergent draws stand out most."""
    count = f"{draws.divergences:,} of {draws.count:,} draws diverged"
    harm = "The sampler may have missed part of the posterior"
    if np.shape(draws.diverging) != draws.values.shape[1:]:
        return f"{count}. {harm}."
    values, chosen = draws.points.T, np.flatnonzero(draws.diverging)
    scores = np.empty((len(values), draws.divergences))
    for own, row in zip(scores, values, strict=True):
        below, through = (np.searchsorted(np.sort(row), row[chosen], s) for s in ("left", "right"))
        own[:] = ndtri((below + through) / (2 * len(row)))
    shift = scores.mean(axis=1)
    outward = (np.abs(scores).mean(axis=1) - HALF_NORMAL[0]) / HALF_NORMAL[1]
    # To one side they are outward too, and the side is the more useful to know.
    signs = np.array([-shift, shift, np.where(np.abs(shift) < outward / 3, outward, 0)])
    side, i = np.unravel_index(np.argmax(signs), signs.shape)
    name, typical = draws.names[i], plain(np.median(values[i, chosen]), 3)
    place = (
        f"low values of {name}, around {typical}",
        f"high values of {name}, around {typical}",
        f"both ends of {name}",
    )[side]
    if signs[side, i] * np.sqrt(draws.divergences) > -ndtri(BY_CHANCE / signs.size):
        return f"{count}, and they gather at {place}. {harm} there."
    return f"{count}. No one place is sure, but the likeliest is at {place}. {harm}."
