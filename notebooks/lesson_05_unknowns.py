# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="More unknowns than data")

with app.setup:
    from functools import partial

    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, gaussian, linear_study, page, plain, with_error

    EXAMPLE = bw.examples.get("correlated-observations")
    SHAPE = np.array(EXAMPLE.arguments()["prior_cov"])
    WIDTHS = [0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5]
    LABELS = ["α₁", "α₂", "α₃"]


@app.cell
def _():
    page.opening("unknowns")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    One instrument measures $\alpha_1 + \alpha_3$, and another $\alpha_1 + \alpha_2$. In matrices,
    $y = H\alpha + \text{noise}$, where the noise has covariance $R$:

    $$H = \begin{pmatrix} 1 & 0 & 1 \\ 1 & 1 & 0 \end{pmatrix}, \quad
    R = \begin{pmatrix} 2 & 1 \\ 1 & 1 \end{pmatrix}, \qquad
    \mu = \begin{pmatrix} m \\ 0 \\ 0 \end{pmatrix}, \quad
    A = s^2 \begin{pmatrix} 2 & 1 & 0 \\ 1 & 2 & 1 \\ 0 & 1 & 1 \end{pmatrix}.$$

    Add any amount to $\alpha_1$ and take it from both of the others, and neither observation
    changes. The likelihood has a level ridge and no peak, so **there is no MLE**. Now add a
    Gaussian prior with the mean $\mu$ and covariance $A$ above. As in lesson 4, inverse variances
    add, and the posterior is a Gaussian with covariance $P$ and peak $\hat\alpha$:

    $$P = \left(H^\mathsf{T} R^{-1} H + A^{-1}\right)^{-1}, \qquad
    \hat\alpha = \mu + K\,(y - H\mu), \qquad K = P H^\mathsf{T} R^{-1}.$$

    The **gain** $K$ says how far each unknown moves when an observation surprises you by one unit.
    The same rule can be written $\hat\alpha = Ky + \text{offset}$.

    ## A posterior without an MLE

    Move the observations: the posteriors shift, but their widths and the gain do not. Then widen
    the prior. In lesson 4 the posterior settled on the likelihood. Here it just keeps spreading, as
    the numbers on the axes show. Python counts from 0, so $\alpha_1$ is `alpha[0]` in the tables,
    and $y_1$ is `y[0]`.
    """)


@app.cell
def _():
    experiment = page.controls(
        first=page.slider("observation y₁", -4, 4, 0.5, 2),
        second=page.slider("observation y₂", -4, 4, 0.5, 1),
        mean=page.slider("prior mean of α₁, m", -3, 3, 0.5, 1),
        width=page.steps("prior scale, s", WIDTHS, 1),
    )
    sample, kept = bench.button(), bench.Bench()
    page.beside(experiment, sample)
    return experiment, kept, sample


@app.cell
def _(experiment):
    _set = experiment.value
    _changed = {
        "y": [_set["first"], _set["second"]],
        "prior_mean": [_set["mean"], 0, 0],
        "prior_cov": _set["width"] ** 2 * SHAPE,
    }
    data = bench.floats(**EXAMPLE.arguments() | _changed)
    exact, _axes = bw.analytic.linear_gaussian(**data), page.axes(3, height=2.5)
    _means, _sds = data["prior_mean"], np.sqrt(np.diag(data["prior_cov"]))
    for _i, _ax in enumerate(_axes):
        _prior = partial(gaussian, mean=_means[_i], sd=_sds[_i])
        _ends = [*exact.posterior.interval(0.999)[_i], *_means[_i] + _sds[_i] * np.array([-3, 3])]
        bw.plots.marginal(exact, _i, prior=_prior, limits=(min(_ends), max(_ends)), ax=_ax)
        _ax.set_xlabel(LABELS[_i])
    mo.vstack(
        [
            page.picture(_axes, "The prior and the posterior of each of the three unknowns"),
            page.answers(exact),
            page.shown(exact.extras()),
        ]
    )
    return data, exact


@app.cell
def _(data, exact, experiment, kept, sample):
    def _draw(solution, draws):
        return bw.plots.both_ways(solution, draws, axes=page.axes(3, height=2.5))

    kept.show(
        sample.value, experiment.value, lambda: bench.checked(linear_model(**data), exact, _draw)
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The same problem in PyMC

    The green button runs this model, in which `design` is $H$ and `@` multiplies matrices. PyMC too
    should find that there is no MLE.
    """)


@app.function
def linear_model(design, y, noise_cov, prior_mean, prior_cov):
    import pymc as pm

    with pm.Model() as model:
        alpha = pm.MvNormal("alpha", prior_mean, prior_cov)
        pm.MvNormal("y", design @ alpha, noise_cov, observed=y)
    return model


@app.cell
def _():
    page.source(linear_model)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## How good is the estimate?

    Two numbers are easy to confuse. The **spread** is how much the estimates scatter among
    themselves. The **mean squared error** (MSE) is the average of $(\hat\alpha - \alpha)^2$, their
    distance from the truth. Each has a Cramér–Rao bound, for a different kind of repetition.

    - **One fixed truth.** No *unbiased* estimator has a covariance below
      $(H^\mathsf{T} R^{-1} H)^{-1}$. Here that inverse does not exist, and nor does an unbiased
      estimator. The MAP has the small covariance $KRK^\mathsf{T}$, and pays with the bias
      $(KH - I)(\alpha - \mu)$.
    - **A new truth from the prior in each run.** No estimator at all has an MSE below the diagonal
      of $P$. This is the Bayesian bound, and the MAP attains it. Its own covariance is $A - P$.

    Here are 10,000 runs with the starting prior, $m = s = 1$.
    """)


@app.cell
def _():
    repeats = page.controls(
        truth=page.choice(
            "the truth is",
            {"drawn from the prior": "prior", "fixed at (2, −1, 1)": {"alpha": [2, -1, 1]}},
        ),
    )
    repeats
    return (repeats,)


@app.cell
def _(repeats):
    _study = linear_study(EXAMPLE.exact(), repeats.value["truth"], n=10_000, seed=0)
    _axes = bw.plots.runs(_study, shown=30, axes=page.axes(rows=3, height=4.2, sharex=True))
    for _ax, _label in zip(_axes, LABELS, strict=True):
        _ax.set_ylabel(_label)
    _rows = []
    for _name, _words in {"bias": "bias", "spread": "spread", "mse": "MSE"}.items():
        _found, _errors = getattr(_study, _name), getattr(_study, f"{_name}_error")
        for _i, _expected in enumerate(np.round(_study.expected(_name), 3)):
            _simulated = with_error(_found[_i], _errors[_i], digits=1)
            _rows.append((f"{_words} of {LABELS[_i]}", _simulated, plain(_expected)))
    _bounds = ", ".join(map(plain, np.round(_study.theory.bound, 3)))
    _bound = f"is {_bounds}." if _study.from_prior else "does not apply at a fixed truth."
    mo.vstack(
        [
            page.picture(_axes, "The truth and the MAP of each unknown in the first 30 runs"),
            page.table(("", "in 10,000 runs", "in theory"), *_rows),
            page.shown([f"The Bayesian bound on the three MSEs {_bound}"]),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Each ± is the error that comes from making only 10,000 runs. So the simulated numbers land on
    either side of theory, and sometimes a little under the bound.

    ## A mistake

    It is tempting to read the diagonal of $P$ as a floor on the MAP's spread. With the starting
    settings $P_{33} = 0.8$, yet the spread of $\hat\alpha_3$ is 0.447, well below
    $\sqrt{0.8} = 0.894$. Nothing is broken: $P$ bounds the squared *error*, averaged over the
    prior. An estimator that ignored the data altogether would have no spread at all.

    ## What each school claims

    **The frequentist:** these data measure two combinations of the unknowns, and I will give you
    those with errors. Of the third they say nothing, and I will not pretend otherwise. If you must
    have three numbers I can add a penalty, which gives the same formula, but the result is biased.

    **The Bayesian:** you did know something about the third, and the posterior combines that with
    the data. It does not claim that all three were *measured*. Along the ridge the answer comes
    from the prior, however many times the two observations are repeated.

    ## Exercises

    Reload the page to get the starting settings back.

    **1.** Does $\alpha_2 - \alpha_3$ have an MLE?

    /// details | Answer
    Yes. It does not change along the ridge, and $y_2 - y_1$ measures it, with variance
    $R_{11} + R_{22} - 2R_{12} = 1$. For $y = (2, 1)$ it is $-1 \pm 1$, with no prior needed.
    ///

    **2.** $y_1$ measures $\alpha_1 + \alpha_3$. Why does raising it *lower* the estimate of
    $\alpha_1$?

    /// details | Answer
    The gain is $-0.1$. If $y_1$ rises while $y_2$ stays put, part of the rise is probably noise.
    The noise is correlated, so $y_2$ is probably too high as well, and $\alpha_1 + \alpha_2$ is
    lower than you thought. Here that outweighs the direct effect.
    ///

    **3.** With truths drawn from the prior, add the MAP's squared spread to its MSE. What do you
    get?

    /// details | Answer
    The prior's variance, since $(A - P) + P = A$. For $\alpha_3$ that is $0.447^2 + 0.8 = 1$. The
    truth's variation splits into a part that the estimate follows and a part that it misses, so
    here a *larger* spread means a better estimate.
    ///
    """)


@app.cell
def _():
    page.links("unknowns")


if __name__ == "__main__":
    app.run()
