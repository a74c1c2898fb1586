"""How often `--versus` rejects a rival that is true. A valid p-value is at most α in a share α.

python benchmarks/rivals.py [--experiments 100]
"""

import argparse

import numpy as np
import pandas as pd
from _timing import header, quiet, row

import bothways as bw

T, SIGMA, LEVELS = np.linspace(0, 8, 20), 0.05, (0.05, 0.2, 0.5)
DECAY = 3 * np.exp(-T / 2.1)
# The true curve, the fit, its rival, and the errors that the fit is told of.
CASES = {
    "nested": (DECAY, "A*exp(-t/tau)+c", "A*exp(-t/tau)", None),
    "not nested": (DECAY + 1, "a/(1+t/b)+c", "A*exp(-t/tau)+c", None),
    "a peak anywhere": (1 + 0 * T, "c+A*exp(-(t-m)^2/0.3)", "c", SIGMA),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=100)
    count, rng = parser.parse_args().experiments, np.random.default_rng(1)
    quiet()
    header(f"{count} experiments", "errors", *(f"p ≤ {level}" for level in LEVELS))
    for name, (truth, formula, rival, sigma) in CASES.items():
        options = {"formula": formula, "versus": rival, "sigma": sigma, "exact_only": True}
        tables = (pd.DataFrame({"t": T, "U": rng.normal(truth, SIGMA)}) for _ in range(count))
        fits = (bw.fit("curve", own, y="U", seed=i, **options) for i, own in enumerate(tables))
        found = np.array([own.versus.p_value for own in fits])
        shares = (f"{np.mean(found <= level):.0%}" for level in LEVELS)
        row(name, "given" if sigma else "estimated", *shares)


if __name__ == "__main__":
    main()
