# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Maximum likelihood")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import (
        bench,
        page,
        profile_and_slice,
        sample_study,
        span,
        variance_density,
        with_error,
    )

    SIZES = [4, 5, 7, 10, 15, 20, 40, 80, 160]
    NOISE = np.random.default_rng(4).standard_normal(max(SIZES))


@app.cell
def _():
    page.opening("likelihood")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Suppose that $n$ readings come from a Gaussian of unknown mean $\mu$ and sd $\sigma$. The
    **likelihood** $L(\mu, \sigma)$ is the probability density of the readings that you got, read as
    a function of the parameters. With $S = \sum_i (y_i - \bar y)^2$, and dropping a constant,

    $$-2 \ln L = 2n \ln\sigma + \frac{S + n\,(\bar y - \mu)^2}{\sigma^2}.$$

    The **maximum likelihood estimate** (MLE) is where this is lowest. A sharp minimum means that
    nearby values fit much worse, so the curvature there gives the error:

    $$\hat\mu = \bar y, \quad \hat\sigma = \sqrt{S/n}, \qquad
    \operatorname{sd}(\hat\mu) = \left(-\frac{\partial^2 \ln L}{\partial\mu^2}\right)^{-1/2}
    = \frac{\hat\sigma}{\sqrt n}, \quad
    \operatorname{sd}(\hat\sigma) = \frac{\hat\sigma}{\sqrt{2n}}.$$

    ## Curvature as the error

    Each solid curve is a **profile**: the rise in $-2\ln L$ as one parameter moves, with the other
    refitted at every step. If it were the dashed parabola, it would rise by exactly 1 at one sd
    from the MLE. See how lopsided it is for $\sigma$ in a small sample, and how it turns into the
    parabola as the sample grows.
    """)


@app.cell
def _():
    experiment = page.controls(
        size=page.steps("sample size n", SIZES, 10),
        mu=page.slider("true μ", 4, 6, 0.1, 5),
        sigma=page.slider("true σ", 0.25, 1.5, 0.05, 0.75),
    )
    experiment
    return (experiment,)


@app.cell
def _(experiment):
    _set = experiment.value
    _fit = bw.analytic.gaussian(_set["mu"] + _set["sigma"] * NOISE[: _set["size"]])
    _axes = page.axes(2)
    for _ax, _name, _limits in zip(_axes, ["mu", "sigma"], [(2.5, 7.5), (0, 3)], strict=True):
        bw.plots.profile(profile_and_slice(_fit, _name)[0], estimate=_fit.mle, ax=_ax)
        _ax.axvline(_set[_name], color="black", linewidth=1, label="truth")
        _ax.set_xlim(_limits)
    _columns = zip(_fit.mle.names, _fit.mle.value, _fit.mle.sd, _fit.mle.interval(), strict=True)
    mo.vstack(
        [
            page.picture(_axes, "The profile likelihoods of mu and sigma, beside their parabolas"),
            page.table(
                ("", "truth", "MLE ± sd from the curvature", "where the rise is below 1"),
                *[
                    (name, f"{_set[name]:g}", with_error(value, sd), span(*ends, sd))
                    for name, value, sd, ends in _columns
                ],
            ),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The MLE of the variance is too low

    The readings sit closer to their own mean than to the true one, so $S$ comes out small. In fact
    $S/\sigma^2$ follows a $\chi^2$ distribution on $n - 1$ degrees of freedom, and on average

    $$\operatorname{E}[\hat\sigma^2] = \frac{n - 1}{n}\,\sigma^2.$$

    An estimator that is off on average is **biased**. Dividing $S$ by $n - 1$ removes this bias.
    Here are 4,000 experiments, each with a true variance of 1.
    """)


@app.cell
def _():
    repeats = page.controls(size=page.steps("sample size n", SIZES, 10))
    repeats
    return (repeats,)


@app.cell
def _(repeats):
    _size = repeats.value["size"]
    _study = sample_study(_size, mu=5, sigma=1, seed=1)
    _ax = page.axes(height=2.9)
    bw.plots.estimates(_study, "variance", density=variance_density(_size, 1), ax=_ax)
    _ax.axvline(_study.mean[1], color=bw.plots.FREQUENTIST, linestyle="--", label="their average")
    _ax.set_xlim(0, 3)
    mo.vstack(
        [
            page.picture(_ax, "A histogram of estimates of the variance, which lean low"),
            page.table(
                ("", "in 4,000 experiments", "should be"),
                (
                    "average MLE of the variance",
                    with_error(_study.mean[1], _study.mean_error[1], digits=1),
                    f"{_study.expected('mean')[1]:.3f}",
                ),
                (
                    "true μ within one curvature sd of the MLE",
                    f"{np.mean(abs(_study.pulls[:, 0]) <= 1):.1%}",
                    "68.3% only for large n",
                ),
                ("true μ in Student's t interval (below)", f"{_study.coverage[0]:.1%}", "68.3%"),
            ),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Student's t, twice

    The curvature error treats $\hat\sigma$ as if it were exact, so in a small sample it is too
    short. Both schools mend this, by different routes. A Bayesian multiplies the likelihood by a
    prior, here flat in $\mu$ and $1/\sigma$ in $\sigma$, and adds up over every $\sigma$:

    $$p(\mu \mid y) \propto \int_0^\infty L(\mu, \sigma)\,\frac{d\sigma}{\sigma}
    \propto \left(1 + \frac{t^2}{n - 1}\right)^{-n/2},
    \qquad t = \frac{\mu - \bar y}{\sqrt{S/(n(n - 1))}}.$$

    That is Student's $t$ on $n - 1$ degrees of freedom. A frequentist holds $\mu$ fixed, lets the
    data vary, and finds that the same $t$ has the same distribution. So for any data set the two
    intervals for $\mu$, the bars under the curve, are identical. The profile likelihood happens to
    have the same shape too, and is drawn on top of the posterior. The truth here is $\mu = 5$ and
    $\sigma = 0.75$.
    """)


@app.cell
def _():
    few = page.controls(size=page.steps("sample size n", SIZES, 10))
    few
    return (few,)


@app.cell
def _(few):
    data = {"y": 5 + 0.75 * NOISE[: few.value["size"]]}
    _exact = bw.analytic.gaussian(**data)
    _ax = bw.plots.marginal(_exact, "mu", truth=5, limits=(2.5, 7.5), ax=page.axes(height=3.2))
    mo.vstack(
        [
            page.picture(_ax, "The posterior of mu, with the confidence and credible intervals"),
            page.table(
                ("68.27% interval for μ", ""),
                ("from the curvature", span(*_exact.mle.wald_interval()[0])),
                ("confidence, from Student's t", span(*_exact.least_squares.interval()[0])),
                ("credible, from the posterior", span(*_exact.posterior.interval()[0])),
            ),
        ]
    )
    return (data,)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The same problem in PyMC

    `pm.Potential` adds a term to the log density: here $-\ln\sigma$, for the prior $1/\sigma$. The
    button samples the data of the last figure.
    """)


@app.cell
def _():
    page.source("gaussian")


@app.cell
def _():
    sample, kept = bench.button(), bench.Bench()
    sample
    return kept, sample


@app.cell
def _(data, few, kept, sample):
    def _draw(solution, draws):
        return bw.plots.both_ways(solution, draws, axes=page.axes(2))

    kept.show(sample.value, few.value, lambda: bench.compared("gaussian", data, _draw))


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What each school claims

    **The frequentist:** the $t$ interval holds the true $\mu$ in 68% of experiments, whatever $\mu$
    and $\sigma$ are. The likelihood is not a probability for $\mu$, and the MLE is not promised to
    be unbiased; its error bar from the curvature is right only for large samples.

    **The Bayesian:** given these readings, $\mu$ is in the interval with probability 68%. The prior
    $1/\sigma$ says that every order of magnitude is equally likely. It is a convention, and another
    prior would break the exact match, most of all when $n$ is small.

    ## Exercises

    **1.** With $n = 10$, how low is the MLE of the variance on average? When is it within 1%?

    /// details | Answer
    It is low by the fraction $1/n$: 10% at $n = 10$, and 1% at $n = 100$. Its scatter is about
    $\sqrt{2/n}$, or 45% and 14%, so in any one experiment the bias is the smaller worry.
    ///

    **2.** You quote $\bar y \pm \hat\sigma/\sqrt n$ from four readings. How often does that hold
    the truth?

    /// details | Answer
    In 55% of experiments, not 68%: set $n = 4$ in the second figure. Student's interval is wider by
    a factor of 1.38. Of that, $\sqrt{4/3} = 1.15$ comes from dividing by $n - 1$, and 1.20 from the
    heavy tails of $t$.
    ///

    **3.** $S/(n - 1)$ is unbiased for $\sigma^2$. Is its square root unbiased for $\sigma$?

    /// details | Answer
    No. The square root bends downwards, so the average of the root is below the root of the
    average: by 8% at $n = 4$. Being unbiased does not survive a change of parameter. Being the MLE
    does: the MLE of $\sigma$ is the root of the MLE of $\sigma^2$.
    ///
    """)


@app.cell
def _():
    page.links("likelihood")


if __name__ == "__main__":
    app.run()
