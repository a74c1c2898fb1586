# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Adding a prior")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, gaussian, page, prior_path


@app.cell
def _():
    page.opening("prior")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Two sensors read the same quantity $\alpha$. Each has noise of sd $\sigma = 1$, and since they
    share a power supply their noise has a correlation $\rho$. By symmetry the MLE, which is also
    the least-squares estimate, is the plain average:

    $$\bar y = \frac{y_1 + y_2}{2}, \qquad \text{with variance} \quad
    v = \frac{\sigma^2 (1 + \rho)}{2}.$$

    Before reading them you expected $\alpha$ to be about $m$, give or take $s$. That is your
    **prior**. Bayes' theorem says that the **posterior** is the prior times the likelihood,
    rescaled to area 1:

    $$p(\alpha \mid y) \propto
    \exp\left[-\frac{(\alpha - m)^2}{2s^2}\right] \exp\left[-\frac{(\alpha - \bar
    y)^2}{2v}\right].$$

    Complete the square, and this is another Gaussian. Its peak is the **MAP** (maximum a
    posteriori) estimate, which for a Gaussian is also the posterior mean:

    $$\hat\alpha = m + w\,(\bar y - m), \qquad w = \frac{s^2}{s^2 + v}, \qquad
    \frac{1}{\text{posterior variance}} = \frac{1}{s^2} + \frac{1}{v}.$$

    So you move the fraction $w$ of the way from what you expected to what you measured. The prior
    acts just like one more reading, $m \pm s$.

    ## From the prior to the data

    Widen the prior, and watch the MAP slide from the prior's mean to the MLE. The table calls our
    one unknown `alpha[0]`.
    """)


@app.cell
def _():
    experiment = page.controls(
        width=page.steps("prior sd, s", [0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10], 1),
        mean=page.slider("prior mean, m", -3, 3, 0.1, 0),
        rho=page.slider("correlation ρ", -0.9, 0.9, 0.1, 0.5),
        first=page.slider("reading y₁", -3, 3, 0.1, 1.2),
        second=page.slider("reading y₂", -3, 3, 0.1, 0.9),
    )
    sample, kept = bench.button(), bench.Bench()
    page.beside(experiment, sample)
    return experiment, kept, sample


@app.cell
def _(experiment):
    _set = experiment.value
    data = bench.floats(
        y=[_set["first"], _set["second"]], noise_cov=[[1, _set["rho"]], [_set["rho"], 1]]
    )
    exact = bw.analytic.linear_gaussian(
        [[1], [1]], **data, prior_mean=[_set["mean"]], prior_cov=[[_set["width"] ** 2]]
    )
    return data, exact


@app.cell
def _(exact, experiment):
    _mean, _width = experiment.value["mean"], experiment.value["width"]
    _axes, _widths = page.axes(2, height=3.3, width_ratios=(5, 4)), np.geomspace(0.1, 10, 100)
    _likely = [*exact.mle.interval(0.999)[0], *exact.posterior.interval(0.999)[0]]
    _limits = min(-4, *_likely), max(4, *_likely)
    bw.plots.marginal(
        exact, prior=lambda x: gaussian(x, _mean, _width), limits=_limits, ax=_axes[0]
    ).set_xlabel("α")
    _curves = {
        "MAP": (prior_path(exact, _widths), bw.plots.BAYESIAN),
        "MLE": (exact.mle.value, bw.plots.FREQUENTIST),
        "prior mean": (_mean, "grey"),
    }
    bw.plots.sweep(
        _widths,
        _curves,
        at=_width,
        log=True,
        x_label="prior sd, s",
        y_label="estimate",
        ax=_axes[1],
    )
    page.widen(_axes[1], y=[_mean - 0.5, _mean + 0.5])
    mo.vstack(
        [
            page.picture(
                _axes, "Prior, likelihood and posterior, and the MAP against the prior's sd"
            ),
            page.answers(exact),
            page.table(
                ("", "of the prior", "of the MLE"),
                ("weight in the MAP", f"{1 - exact.gain.sum():.3f}", f"{exact.gain.sum():.3f}"),
            ),
        ]
    )


@app.cell
def _(data, exact, experiment, kept, sample):
    _draw = bench.marginal(0)

    def _work():
        prior = bench.floats(m=experiment.value["mean"], s=experiment.value["width"])
        return bench.checked(sensors_model(**data, **prior), exact, _draw)

    kept.show(sample.value, experiment.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The same problem in PyMC

    The green button runs this model. One line is the prior, and one the likelihood. Both readings
    have the mean $\alpha$, and since their noise is correlated they come from one `pm.MvNormal`, a
    Gaussian in several dimensions.
    """)


@app.function
def sensors_model(y, noise_cov, m, s):
    import pymc as pm

    with pm.Model() as model:
        alpha = pm.Normal("alpha", m, s, shape=1)
        pm.MvNormal("y", alpha * np.ones(2), noise_cov, observed=y)
    return model


@app.cell
def _():
    page.source(sensors_model)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What each school claims

    **The Bayesian:** if the prior describes what you knew, the posterior describes what you know
    now, and ignoring the prior throws information away. Bayes' theorem does not say that the prior
    was a good one. State it, and show how much the answer depends on it.

    **The frequentist:** the MLE reports what these readings say by themselves, so that readers with
    different expectations can all use it. It does not claim to be your best guess. If $m \pm s$
    came from an earlier measurement, a frequentist would combine the two, with exactly the weights
    above. The quarrel is only about priors that are judgements.

    ## Exercises

    Reload the page to get the starting settings back.

    **1.** Set $\rho = 0$. Which prior sd puts the MAP halfway between the prior's mean and the MLE?

    /// details | Answer
    Halfway means $w = \frac12$, so $s = \sqrt v = 1/\sqrt2 = 0.71$: a prior exactly as precise as
    the data. At the slider's 0.7 the MLE's weight is 0.495.
    ///

    **2.** Would you rather have $\rho = 0.9$ or $\rho = -0.9$?

    /// details | Answer
    Negative. The two errors then nearly cancel in the average, and the MLE's sd is 0.224. At
    $\rho = 0.9$ the second sensor nearly repeats the first one's error, and the sd is 0.975, hardly
    better than one reading.
    ///

    **3.** From the starting settings, make the prior confident and wrong: $m = -3$ and $s = 0.3$.
    Does the posterior's width warn you?

    /// details | Answer
    No. The posterior is $-2.566 \pm 0.283$, as narrow as if prior and data agreed, because its
    variance does not depend on the readings. You have to look for the conflict yourself. The gap
    $\bar y - m$ should be about $\sqrt{s^2 + v} = 0.92$ in size, and it is 4.05, or 4.4 sd. Doubt
    the prior or the sensors before you believe their compromise.
    ///
    """)


@app.cell
def _():
    page.links("prior")


if __name__ == "__main__":
    app.run()
