"""Running the compiled chains, on several threads."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from bothways.cores import usable_cores
from bothways.inference.compile import hamiltonian
from bothways.inference.sampling.coordinates import Compiled
from bothways.results import Array


class Settings(NamedTuple):
    """See `hamiltonian.advance`."""

    step: float
    steps: int = 0
    deepest: int = hamiltonian.DEEPEST
    wanted: float = 0.0
    rate: float = 0.0


class Stretch(NamedTuple):
    """Successive draws (chain, draw, coordinate), their statistics, and what to tell the user."""

    points: Array
    statistics: Array
    notes: tuple[str, ...] = ()


class Chains:
    """Each has a generator of its own, so the draws do not depend on the number of threads."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self.count, self.rng = count, rng
        self._generators = [np.random.default_rng(s) for s in rng.integers(2**63, size=count)]
        self._seeds = rng.integers(2**64, size=(count, 1), dtype=np.uint64)
        self._stop = np.zeros(1, dtype=bool)
        self._threads = ThreadPoolExecutor(min(count, usable_cores()))

    def __enter__(self) -> "Chains":
        return self

    def __exit__(self, *error: object) -> None:
        """Python cannot interrupt compiled code, so after Ctrl-C the chains are asked to stop."""
        self._stop[0] = True
        self._threads.shutdown()

    def run(
        self, kernel: Compiled, starts: Array, settings: Settings, length: int
    ) -> tuple[Array, Array]:
        """Positions (chain, draw, coordinate) and statistics (chain, draw, statistic)."""
        positions = np.empty((self.count, length, starts.shape[1]))
        statistics = np.zeros((self.count, length, hamiltonian.COLUMNS))

        def run_one(chain: int) -> None:
            self.advance(
                chain, kernel, starts[chain], settings, positions[chain], statistics[chain]
            )

        list(self._threads.map(run_one, range(self.count)))
        return positions, statistics

    def advance(
        self,
        chain: int,
        kernel: Compiled,
        start: Array,
        settings: Settings,
        positions: Array,
        statistics: Array,
    ) -> None:
        """Fill in `positions`, and `statistics`, which start as zeros, for one chain."""
        work = np.zeros((hamiltonian.ROWS, 3 * len(start) + 2))
        work[hamiltonian.CURRENT, : len(start)] = start
        self._generators[chain].standard_normal(out=positions)
        address, table, seed = kernel.address, kernel.table.ctypes.data, self._seeds[chain]
        hamiltonian.advance(
            address, table, work, seed, tuple(settings), positions, statistics, self._stop
        )
