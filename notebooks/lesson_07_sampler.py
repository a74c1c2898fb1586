# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Can the sampler be trusted?")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, diagnose, draws_against_exact, faulty_draws, page

    LINE = bw.examples.get("straight-line")


@app.cell
def _():
    page.opening("sampler")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Most posteriors have no formula, so we explore them with a **sampler**: a random walk, or
    *chain*, built to visit each region as often as the posterior says. Averages over its $N$ draws
    stand in for integrals. Each draw resembles the one before, with a correlation $\rho_k$ after
    $k$ steps, so they are worth only $N_\text{eff}$ independent ones, the **effective sample
    size**:

    $$N_\text{eff} = \frac{N}{1 + 2\sum_{k \ge 1} \rho_k}, \qquad
    \text{Monte Carlo error of the mean} = \frac{\text{posterior sd}}{\sqrt{N_\text{eff}}}.$$

    We run four chains. $\hat R$ compares their joint spread with the spread of each, and is close
    to 1 if they have all explored the same ground. Those two diagnostics need no exact answer. For
    the line of lesson 1 we do have one, so we can go further, and give one of three verdicts:

    - **inconclusive**: $\hat R$ is above 1.01, $N_\text{eff}$ is below 400, or over 0.5% of the
      steps broke down numerically (*diverged*). The Monte Carlo errors themselves cannot then be
      trusted.
    - **disagree**: the chains look healthy, but some mean, width, quantile or correlation is
      further from the exact one than its Monte Carlo error allows.
    - **agree**: the chains look healthy, and every comparison passes.

    ## Plant a fault

    These draws come straight from the exact posterior, so they are perfect until you spoil them.
    Add draws, and watch the histogram close on the curve. Then try each fault. Which can you see by
    eye? Each ± in the first table is a Monte Carlo error.
    """)


@app.cell
def _():
    planted = page.controls(
        draws=page.steps("draws per chain", [25, 50, 150, 250, 500, 1000, 2000], 1000),
        fault=page.choice(
            "fault",
            {
                "none": "none",
                "shifted by 0.15 sd": "shifted",
                "15% too narrow": "narrow",
                "correlation lost": "shuffled",
                "sticky: moves once in 50 steps": "sticky",
            },
        ),
    )
    planted
    return (planted,)


@app.cell
def _(planted):
    _exact = LINE.exact()
    _draws = faulty_draws(_exact.posterior, **planted.value, seed=1)
    _axes = page.axes(3, height=2.8)
    bw.plots.sampler(_draws, _exact.posterior, "slope", against="intercept", axes=_axes)
    mo.vstack(
        [
            page.verdict(bw.check(_draws, _exact)),
            page.picture(
                _axes, "The chains, their histogram under the exact density, and their pairs"
            ),
            page.shown([draws_against_exact(_draws, _exact.posterior)]),
            page.shown(diagnose(_draws).blocks()[:2]),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Try real samplers

    Now PyMC does the work, on this model, with 1,000 draws in each chain.
    """)


@app.function
def line_model(x, y, sigma):
    import pymc as pm

    with pm.Model() as model:
        intercept = pm.Flat("intercept")
        slope = pm.Flat("slope")
        pm.Normal("y", intercept + slope * x, sigma, observed=y)
    return model


@app.cell
def _():
    page.source(line_model)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    The posterior is a thin ridge, since intercept and slope have a correlation of −0.992. Moving
    the origin of $x$ leaves the slope's posterior exactly as it is, but changes how thin the ridge
    is.

    - **HMC**, Hamiltonian Monte Carlo, follows the gradient, like a puck sliding over the
      posterior. PyMC's NUTS is one kind. This library first rescales the parameters by the model's
      own curvature, which makes the ridge round.
    - **Metropolis** proposes a random step in one parameter at a time, and accepts or refuses it.
      It is given five times the draws.
    - **ADVI** does not walk. It fits a Gaussian with no correlations, and draws from that.

    The last two are PyMC's own, and take several seconds at every press. You can also plant a fault
    in the model, by giving PyMC the wrong σ.
    """)


@app.cell
def _():
    trial = page.controls(
        sampler=page.choice(
            "sampler", {"HMC, rescaled": "bothways", "Metropolis": "metropolis", "ADVI": "advi"}
        ),
        shift=page.choice(
            "x is", {"as measured, 2 to 3": 0, "centred on 0": -2.5, "Unix time: add 1.7e9": 1.7e9}
        ),
        sigma=page.choice("PyMC's σ is", {"right: 0.3": 0.3, "wrong: 0.25": 0.25}),
    )
    sample, kept = bench.button(), bench.Bench()
    page.beside(trial, sample)
    return kept, sample, trial


@app.cell
def _(kept, sample, trial):
    def _draw(solution, draws):
        axes = page.axes(3, height=2.8)
        return bw.plots.sampler(draws, solution.posterior, "slope", against="intercept", axes=axes)

    def _work():
        settings = trial.value
        x = np.add(LINE.arguments()["x"], settings["shift"])
        model = line_model(**bench.floats(x=x, y=LINE.arguments()["y"], sigma=settings["sigma"]))
        return bench.checked(model, LINE.exact(x=x), _draw, sampler=settings["sampler"])

    kept.show(sample.value, trial.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What each school claims

    **The Bayesian** claims that the posterior follows from the model and the data. A sampler only
    approximates it, with an error that more draws reduce. More draws never narrow the posterior
    itself; that takes more data.

    **The frequentist** supplies the check. A sampler is a repeatable random experiment, and the
    verdict is a significance test on it. Like any test it can miss a small fault, and it raises a
    rare false alarm. So *agree* means that no fault was found at this precision. It does not mean
    that a straight line is the right model for your data.

    ## Exercises

    **1.** With 1,000 draws in each chain, which planted faults do $\hat R$ and $N_\text{eff}$
    notice?

    /// details | Answer
    Only the sticky chains, which are the one case that is *not* wrong, only slow. Shifted, narrow
    and uncorrelated draws mix perfectly. The diagnostics ask whether the chains agree with one
    another, not whether they are right.
    ///

    **2.** How many independent draws would reveal a shift of 0.01 sd, at four Monte Carlo errors?

    /// details | Answer
    You need $4/\sqrt{N_\text{eff}} = 0.01$, so 160,000. With 4,000 the smallest shift that you can
    see that way is 0.06 sd. Each further digit costs a hundred times the draws.
    ///

    **3.** Run ADVI on $x$ as measured. Why is it wrong, and what mends it?

    /// details | Answer
    A Gaussian with no correlation can only fit inside the ridge, so its sd is about that of a slice
    (lesson 3): $0.286\sqrt{1 - 0.992^2} = 0.036$, eight times too small. Centring $x$ removes the
    correlation, and the width comes out within about 10%. The verdict may still be *disagree*,
    because 4,000 draws can see an error of that size. Centring helps Metropolis for the same
    reason.
    ///
    """)


@app.cell
def _():
    page.links("sampler")


if __name__ == "__main__":
    app.run()
