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

    The first panel below has the **profile** of $\sigma$: the rise in $-2\ln L$ as $\sigma$ moves,
    with $\mu$ refitted at every step. If it were the dashed parabola, it would rise by exactly 1 at
    one sd from the MLE. In a small sample it is lopsided.

    ## Student's t, twice

    The curvature error of $\mu$ treats $\hat\sigma$ as if it were exact, so in a small sample it is
    too short. Both schools mend this, by different routes. A Bayesian multiplies the likelihood by
    a prior, here flat in $\mu$ and $1/\sigma$ in $\sigma$, and adds up over every $\sigma$:

    $$p(\mu \mid y) \propto \int_0^\infty L(\mu, \sigma)\,\frac{d\sigma}{\sigma}
    \propto \left(1 + \frac{t^2}{n - 1}\right)^{-n/2},
    \qquad t = \frac{\mu - \bar y}{\sqrt{S/(n(n - 1))}}.$$

    That is Student's $t$ on $n - 1$ degrees of freedom. A frequentist holds $\mu$ fixed, lets the
    data vary, and finds that the same $t$ has the same distribution. So for any data set the two
    intervals for $\mu$, the bars in the second panel, are identical. The profile likelihood happens
    to have the same shape too, and is drawn on top of the posterior.

    ## Take more readings

    As the sample grows, the profile turns into the parabola, and the interval from the curvature
    catches up with Student's. The first table has the numbers to quote, in which $S$ is divided by
    $n - 1$. The second has the MLE.
    """)


@app.cell
def _():
    experiment = page.controls(
        size=page.steps("sample size n", SIZES, 10),
        mu=page.slider("true μ", 4, 6, 0.1, 5),
        sigma=page.slider("true σ", 0.25, 1.5, 0.05, 0.75),
    )
    sample, kept = bench.button(), bench.Bench()
    page.beside(experiment, sample)
    return experiment, kept, sample


@app.cell
def _(experiment):
    _set = experiment.value
    data = {"y": _set["mu"] + _set["sigma"] * NOISE[: _set["size"]]}
    exact = bw.analytic.gaussian(**data)
    _axes, _mle = page.axes(2, height=3.1), exact.mle
    bw.plots.profile(profile_and_slice(exact, "sigma")[0], estimate=_mle, ax=_axes[0])
    _axes[0].axvline(_set["sigma"], color="black", linewidth=1, label="truth")
    page.widen(_axes[0], x=_set["sigma"])
    bw.plots.marginal(exact, "mu", truth=_set["mu"], ax=_axes[1])
    mo.vstack(
        [
            page.picture(_axes, "The profile likelihood of sigma, and the posterior of mu"),
            page.answers(exact),
            page.table(
                ("from the curvature alone", "MLE ± sd", "68.27% interval"),
                *zip(
                    _mle.names,
                    map(with_error, _mle.value, _mle.sd),
                    map(span, *_mle.wald_interval().T),
                    strict=True,
                ),
            ),
        ]
    )
    return data, exact


@app.cell
def _(data, exact, experiment, kept, sample):
    def _draw(solution, draws):
        return bw.plots.both_ways(solution, draws, axes=page.axes(2, height=3))

    kept.show(
        sample.value, experiment.value, lambda: bench.checked(sample_model(**data), exact, _draw)
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The same problem in PyMC

    The green button runs this model. `pm.Potential` adds a term to the log density: here
    $-\ln\sigma$, for the prior $1/\sigma$. In the button's table, the frequentist answers marked
    "exact" and "PyMC" are the MLE and its profile interval, found in two ways.
    """)


@app.function
def sample_model(y):
    import pymc as pm

    with pm.Model() as model:
        mu = pm.Flat("mu")
        sigma = pm.HalfFlat("sigma")
        pm.Potential("prior_sigma", -pm.math.log(sigma))
        pm.Normal("y", mu, sigma, observed=y)
    return model


@app.cell
def _():
    page.source(sample_model)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The MLE of the variance is too low

    The readings sit closer to their own mean than to the true one, so $S$ comes out small. In fact
    $S/\sigma^2$ follows a $\chi^2$ distribution on $n - 1$ degrees of freedom, and on average

    $$\operatorname{E}[\hat\sigma^2] = \frac{n - 1}{n}\,\sigma^2.$$

    An estimator that is off on average is **biased**. Dividing $S$ by $n - 1$ removes this bias.
    Here are 4,000 experiments at each of three sizes, with a true variance of 1. The table also
    counts how often each interval holds the true $\mu$, where 68.27% is promised. Each ± is the
    error that comes from making only 4,000.
    """)


@app.cell
def _():
    _axes, _rows = page.axes(3, height=2.6), []
    for _ax, _size in zip(_axes, [4, 10, 40], strict=True):
        _study = sample_study(_size, mu=5, sigma=1, seed=1)
        bw.plots.estimates(_study, "variance", density=variance_density(_size, 1), ax=_ax)
        _ax.axvline(_study.mean[1], color=bw.plots.FREQUENTIST, ls="--", label="their average")
        _ax.set(xlim=(0, 3.5), title=f"n = {_size}")
        _within = np.mean(abs(_study.pulls[:, 0]) <= 1)
        _rows.append(
            (
                f"n = {_size}",
                with_error(_study.mean[1], _study.mean_error[1], digits=1),
                f"{_study.expected('mean')[1]:.3f}",
                page.share(_within, _study.n),
                page.share(_study.coverage[0], _study.n),
            )
        )
    _header = (
        "",
        "average MLE of the variance",
        "in theory, (n − 1)/n",
        "the curvature's interval holds μ",
        "Student's interval holds μ",
    )
    mo.vstack(
        [
            page.picture(_axes, "Histograms of estimates of the variance, which lean low"),
            page.table(_header, *_rows),
        ]
    )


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
    In 55% of experiments, not 68%: see $n = 4$ in the last table. Student's interval is wider by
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
