"""The marginal MLE of a random intercept with its errors, beside statsmodels and lme4."""

import shutil
import statistics
import subprocess
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pymc as pm
from _timing import header, quiet, row, timed, versions
from statsmodels.regression.mixed_linear_model import MixedLM

import bothways as bw

ROWS_A_GROUP = 8
# Groups, and the data sets that are timed at that size: by us, and by MixedLM, which is slow.
SIZES = {50: (21, 21), 500: (7, 7), 5_000: (5, 3), 50_000: (3, 1)}
LME4 = """
suppressMessages(library(lme4))
d <- read.csv(commandArgs(TRUE)[1])
fit <- function(column) {
  d$y <- d[[column]]
  start <- Sys.time()
  vcov(lmer(y ~ x + (1 | group), d, REML = FALSE))
  as.numeric(Sys.time() - start, units = "secs")
}
cat(median(sapply(3:ncol(d), fit)[-1]))
"""


def simulated(groups, sets):
    rng = np.random.default_rng(groups)
    group = np.repeat(np.arange(groups), ROWS_A_GROUP)
    x = rng.normal(size=len(group))
    effects = rng.normal(0, 0.8, (sets, groups))
    return group, x, rng.normal(3.1 + 0.6 * x + effects[:, group], 1.3)


def random_intercept(group, x, y):
    with pm.Model() as model:
        mu, slope = pm.Normal("mu", 0, 10), pm.Normal("slope", 0, 10)
        tau, sigma = pm.HalfNormal("tau", 2), pm.HalfNormal("sigma", 2)
        a = pm.Normal("a", mu, tau, shape=len(set(group)))
        pm.Normal("readings", a[group] + slope * x, sigma, observed=pm.Data("y", y))
    return model


def ours(model, y):
    pm.set_data({"y": y}, model=model)
    fit = bw.mle(model)
    return fit.value[:2], fit.sd[:2], fit.log_density


def statsmodels(group, x, y):
    fit = MixedLM(y, np.column_stack([np.ones(len(x)), x]), group).fit(reml=False)
    return fit.fe_params, fit.bse_fe, fit.llf


def lme4(group, x, ys):
    """The median time without the first, or None where there is no lme4."""
    if not (rscript := shutil.which("Rscript")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "fit.R"), Path(folder, "data.csv")
        script.write_text(LME4)
        names = ",".join(["group", "x", *(f"y{i}" for i in range(len(ys)))])
        np.savetxt(table, np.vstack([group, x, ys]).T, delimiter=",", header=names, comments="")
        run = subprocess.run([rscript, script, table], capture_output=True, text=True, check=False)
    return None if run.returncode else float(run.stdout)


def peak_memory(group, x, y):
    model = random_intercept(group, x, y)
    tracemalloc.start()
    ours(model, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def milliseconds(seconds):
    return "" if seconds is None else f"{1e3 * seconds:,.{int(seconds < 0.1)}f} ms"


def main():
    quiet()
    print(versions("pymc", "statsmodels"))
    header(
        "groups", "first call", "`bw.mle`", "MixedLM", "ratio", "lme4", "ratio", "our peak memory"
    )
    for groups, (runs, peer_runs) in SIZES.items():
        group, x, ys = simulated(groups, runs + 1)
        model = random_intercept(group, x, ys[0])
        first, _ = timed(lambda: ours(model, ys[0]))  # noqa: B023
        times, peer_times = [], []
        for y in ys[1:]:
            own, (value, sd, height) = timed(lambda: ours(model, y))  # noqa: B023
            times.append(own)
            if len(times) > peer_runs:
                continue
            other, theirs = timed(lambda: statsmodels(group, x, y))  # noqa: B023
            np.testing.assert_allclose([value, sd], theirs[:2], rtol=2e-3)
            np.testing.assert_array_less(theirs[2], height + 1e-6)
            peer_times.append(other)
        own, other = statistics.median(times), statistics.median(peer_times)
        in_r = lme4(group, x, ys[: peer_runs + 1])
        row(
            f"{groups:,}",
            f"{first:.2f} s",
            milliseconds(own),
            milliseconds(other),
            f"{other / own:.1f}",
            milliseconds(in_r),
            f"{in_r / own:.1f}" if in_r else "",
            f"{peak_memory(group, x, ys[0]) / 1e6:.0f} MB",
        )


if __name__ == "__main__":
    main()
