"""The table of samplers by examples, or with a number, our sampler on that many seeds.

python benchmarks/samplers.py [SEEDS] [EXAMPLE ...]
"""

import sys
from collections import Counter

from _timing import header, quiet, row

import bothways as bw
from bothways.comparison.drawing import SAMPLERS


def table(names: list[str]) -> None:
    header("example", *SAMPLERS)
    for name in names:
        row(name, *(bw.bench(sampler, name, seed=1).verdicts[name] for sampler in SAMPLERS))


def seeds(names: list[str], count: int) -> None:
    header("example", f"verdicts on {count} seeds")
    for name in names:
        found = Counter(bw.bench(names=name, seed=seed).verdicts[name] for seed in range(count))
        row(name, ", ".join(f"{times} {verdict}" for verdict, times in found.items()))


if __name__ == "__main__":
    quiet()
    counts = [int(word) for word in sys.argv[1:] if word.isdigit()]
    chosen = [word for word in sys.argv[1:] if not word.isdigit()] or list(bw.examples.EXAMPLES)
    seeds(chosen, *counts) if counts else table(chosen)
