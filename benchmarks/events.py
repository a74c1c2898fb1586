"""An unbinned fit of many events, beside iminuit.

    python benchmarks/events.py [--events 1000000]

iminuit has a normalised density in NumPy and the true values as its start, and runs MIGRAD and
HESSE. bothways has the bare formula and no start. Times are CPU times. The target: no slower.
"""

import argparse

import numpy as np
import pandas as pd
from _timing import cpu_time, header, quiet, row, versions
from iminuit import Minuit, cost

import bothways as bw

LOW, HIGH = 0.5, 10.0


def decay(x, tau):
    return np.exp(-x / tau) / (tau * (np.exp(-LOW / tau) - np.exp(-HIGH / tau)))


def peak(x, f, mu, s, tau):
    gauss = np.exp(-0.5 * ((x - mu) / s) ** 2) / (s * np.sqrt(2 * np.pi))
    return f * gauss + (1 - f) * decay(x, tau)


def events(count, share, rng):
    top, bottom = np.exp(-np.array([LOW, HIGH]) / 2.2)
    x = -2.2 * np.log(rng.uniform(bottom, top, count))
    return np.where(rng.random(count) < share, rng.normal(4.3, 0.27, count), x)


def main(count):
    quiet()
    print(versions("bothways", "iminuit"))
    header(f"{count:,} events", "bothways", "iminuit", "ratio", "largest difference")
    cases = {
        "exp(-x/tau)": (decay, {"tau": 2.2}),
        "S*exp(-(x-mu)^2/(2*s^2))+B*exp(-x/tau)": (
            peak,
            {"f": 0.1, "mu": 4.3, "s": 0.27, "tau": 2.2},
        ),
    }
    for formula, (density, truth) in cases.items():
        x = events(count, truth.get("f", 0), np.random.default_rng(1))
        options = {"formula": formula, "range": (LOW, HIGH), "extended": "f" in truth}

        def ours(x=x, options=options):
            return bw.fit("density", pd.DataFrame({"x": x}), exact_only=True, **options).frequentist

        def theirs(x=x, density=density, truth=truth):
            return Minuit(cost.UnbinnedNLL(x, density), **truth).migrad().hesse()

        (own, fit), (peer, other) = cpu_time(ours), cpu_time(theirs)
        shared = [name for name in truth if name in fit.names]
        gap = max(abs(fit[name].value - other.values[name]) / fit[name].sd for name in shared)
        row(f"`{formula}`", f"{own:.2f} s", f"{peer:.2f} s", f"{peer / own:.1f}", f"{gap:.3f} sd")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--events", type=int, default=1_000_000)
    main(parser.parse_args().events)
