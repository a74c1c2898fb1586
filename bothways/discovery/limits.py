"""Structures that would take too long to integrate are refused before anything is compiled."""

import numpy as np

from bothways.discovery.gaussian import shared_ranks
from bothways.discovery.structure import NoStructureError, Structure
from bothways.inference import Block, Graphs, TooManyValuesError, once, require_enumerable

# By the number of continuous outer parameters: about how many values of them are tried, and the
# most numbers that the Gaussian's covariance may take at each.
NODES = (1, 1_000, 10_000, 100_000)
MOST_IN_COVARIANCE = (4_000_000, 100_000, 20_000, 2_000)
# Elements of arrays that are computed, over all nodes. This many take about a minute.
MOST_WORK = 3e10


@once
def require_affordable(structure: Structure) -> None:
    dependence, gaussian = structure.dependence, structure.gaussian
    continuous = structure.outer & (np.arange(len(gaussian)) < structure.layout.continuous)
    counts = [int(continuous[part].sum()) for part in structure.parts]
    gradients, factorising = 1, 0.0
    if size := int(gaussian.sum()):
        widest = (dependence.pattern @ gaussian.astype(float)).max(initial=0)
        if widest**2 > 2 * MOST_IN_COVARIANCE[0]:
            raise _too_large(structure, size)
        sparsity = Block(gaussian, dependence.coupling(gaussian)).sparsity
        shared = np.flatnonzero(gaussian)[sparsity.order[shared_ranks(sparsity)]]
        for part, count in zip(structure.parts, counts, strict=True):
            most = MOST_IN_COVARIANCE[count]
            if gaussian[part].sum() * np.isin(shared, part).sum() > most:
                raise _too_large(structure, int(gaussian[part].sum()))
        gradients, factorising = sparsity.colours + 2, sparsity.work
    nodes = sum(NODES[count] for count in counts)
    if max(counts) and nodes * (gradients * dependence.work + factorising) > MOST_WORK:
        raise NoStructureError(
            f"quadrature over {structure.named(continuous)} would take minutes with so many data"
        )


def require_summable(graphs: Graphs) -> None:
    try:
        require_enumerable(graphs)
    except TooManyValuesError as error:
        # The advice that follows is for the optimisers.
        raise NoStructureError(str(error).partition(": ")[0]) from None


def _too_large(structure: Structure, size: int) -> NoStructureError:
    inner, outer = structure.named(structure.gaussian), structure.named(structure.outer)
    cause = f"its Gaussian of {size:,} closely linked parameters ({inner}) is too large"
    return NoStructureError(cause + f" to solve at every value of {outer}" * bool(outer))
