"""The table of samplers by examples, or with a number, our sampler on that many seeds."""

import sys
from collections import Counter

from _timing import header, quiet, row

import bothways as bw
from bothways.comparison.drawing import SAMPLERS


def table() -> None:
    header("example", *SAMPLERS)
    for name in bw.examples.EXAMPLES:
        row(name, *(bw.bench(sampler, name, seed=1).verdicts[name] for sampler in SAMPLERS))


def seeds(count: int) -> None:
    header("example", f"verdicts on {count} seeds")
    for name in bw.examples.EXAMPLES:
        found = Counter(bw.bench(names=name, seed=seed).verdicts[name] for seed in range(count))
        row(name, ", ".join(f"{times} {verdict}" for verdict, times in found.items()))


if __name__ == "__main__":
    quiet()
    seeds(int(sys.argv[1])) if sys.argv[1:] else table()
