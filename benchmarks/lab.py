"""Many small fits beside a loop over lmfit, and the time that errors on x take.

    python benchmarks/lab.py [--groups 200] [--exact-only]

lmfit is started at the true values, and bothways is given no start. Times are CPU times. The
targets: no longer than lmfit on the exact side, no compile after the first group's both ways, and
a time for each row that does not grow with the rows.
"""

import argparse
import sys

import lmfit
import numpy as np
import pandas as pd
from _timing import cpu_time, header, quiet, row, versions

import bothways as bw

POINTS, SIGMA, BOTH_WAYS = 50, 0.05, 5
T = np.linspace(0, 10, POINTS)


def decay(t, A, tau, c):
    return A * np.exp(-t / tau) + c


def peak(t, A, m, s, c):
    return A * np.exp(-((t - m) ** 2) / (2 * s**2)) + c


# Each group's true values are drawn from these ranges.
CURVES = {
    "A*exp(-t/tau)+c": (decay, {"A": (2, 5), "tau": (1, 3), "c": (0.5, 1.5)}),
    "A*exp(-(t-m)^2/(2*s^2))+c": (peak, {"A": (2, 5), "m": (2, 8), "s": (0.4, 1), "c": (0.5, 1.5)}),
}


def simulated(formula, groups):
    (function, ranges), rng = CURVES[formula], np.random.default_rng(1)
    truths = [{name: rng.uniform(*own) for name, own in ranges.items()} for _ in range(groups)]
    y = np.concatenate([rng.normal(function(T, **own), SIGMA) for own in truths])
    runs = np.repeat(range(groups), POINTS)
    return pd.DataFrame({"run": runs, "t": np.tile(T, groups), "U": y}), truths


def fitted(formula, table, **options):
    return bw.fit("curve", table, formula=formula, y="U", sigma=SIGMA, **options)


def beside_lmfit(formula, groups):
    (table, truths), model = simulated(formula, groups), lmfit.Model(CURVES[formula][0])

    def ours():
        fits = fitted(formula, table, by="run", exact_only=True)
        return np.array([[own.frequentist.value, own.frequentist.sd] for own in fits.values()])

    def theirs():
        found = []
        for run, rows in table.groupby("run"):
            y, t = rows["U"].to_numpy(), rows["t"].to_numpy()
            fit = model.fit(y, t=t, weights=1 / SIGMA, scale_covar=False, **truths[run])
            found.append(np.transpose([(own.value, own.stderr) for own in fit.params.values()]))
        return np.array(found)

    (our_time, found), (their_time, expected) = cpu_time(ours), cpu_time(theirs)
    if not (apart := np.max(np.abs(found - expected) / expected[:, 1:])) < 0.01:
        sys.exit(f"the fits differ by {apart:.2g} errors")
    ratio = f"{our_time / their_time:.2f}"
    row(f"`{formula}`", f"{our_time:.2f} s", f"{their_time:.2f} s", ratio, f"{apart:.0e} errors")


def both_ways(formula):
    from numba.core import event

    table = simulated(formula, 1 + BOTH_WAYS)[0]
    for words, rows in ("the first group", "run==0"), (f"{BOTH_WAYS} more", "run>0"):
        with event.install_recorder("numba:compile") as compiles:
            seconds, fits = cpu_time(
                lambda rows=rows: fitted(formula, table, by="run", where=rows, seed=1), runs=1
            )
        count = sum(own.is_start for _, own in compiles.buffer)
        agreed = sum(own.verdict == "agree" for own in fits.values())
        row(words, f"{seconds / len(fits):.1f} s", count, f"{agreed} of {len(fits)}")


def errors_on_x(formula, rows):
    rng, t = np.random.default_rng(1), np.linspace(0, 10, rows)
    y = rng.normal(decay(t, 3.1, 2.2, 0.9), SIGMA)
    table = pd.DataFrame({"t": rng.normal(t, 0.03), "U": y})
    seconds, _ = cpu_time(lambda: fitted(formula, table, x_sigma=0.03, exact_only=True), runs=1)
    row(f"{rows:,}", f"{seconds:.2f} s", f"{1e6 * seconds / rows:.0f} µs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=200)
    parser.add_argument("--exact-only", action="store_true")
    arguments, first = parser.parse_args(), next(iter(CURVES))
    quiet()
    print(versions("bothways", "lmfit"))
    size = f"{arguments.groups} groups of {POINTS} points"
    header(size, "`bw.fit`, no starts", "lmfit, from the truth", "ratio", "largest difference")
    for formula in CURVES:
        beside_lmfit(formula, arguments.groups)
    header("rows with errors on x", "time", "for each row")
    for rows in 3000, 30_000, 300_000:
        errors_on_x(first, rows)
    if not arguments.exact_only:
        header("both ways", "for each group", "functions compiled", "agree")
        both_ways(first)


if __name__ == "__main__":
    main()
