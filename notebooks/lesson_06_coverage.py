# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="Confidence or credibility")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, linear_study, page, performance

    SENSORS = bw.examples.get("two-sensors")
    NO_PRIOR = SENSORS.exact(prior_mean=None, prior_cov=None)
    WIDTHS = [0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5]


@app.cell
def _():
    page.opening("coverage")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    Take the two sensors of lesson 4. Their average $\bar y$ has variance $v = 0.75$, and the prior
    has mean 0 and sd $s$. With $w = s^2/(s^2 + v)$, the two 68.27% intervals are

    $$\text{confidence:} \quad \bar y \pm \sqrt v, \qquad\qquad
    \text{credible:} \quad w\,\bar y \pm \sqrt{w v}.$$

    The **coverage** of an interval is the share of repeated experiments in which it holds the
    truth. The MLE's error, $\bar y - \alpha$, is pure noise, so the first interval covers 68.27%
    whatever $\alpha$ is. The MAP's error has two parts:

    $$w\,\bar y - \alpha = \underbrace{-(1 - w)\,\alpha}_{\text{bias}}
    \;+\; \underbrace{w\,(\bar y - \alpha)}_{\text{reduced noise}}.$$

    So its coverage depends on $\alpha$. But if $\alpha$ is itself drawn from the prior each time,
    the error has mean 0 and variance $(1 - w)^2 s^2 + w^2 v = w v$, just what the credible interval
    claims.

    ## Two ladders

    Each rung is the interval from one experiment, and both ladders use the same readings. A black
    rung misses the truth. Start with the fixed truth, and move it towards the prior's mean and away
    again. Then let the truth be drawn anew each time: with $c = 0$ and $s = 1$ the prior is
    *right*, and otherwise it is wrong.
    """)


@app.cell
def _():
    experiment = page.controls(
        scatter=page.choice("the truth is", {"fixed at c": 0, "drawn from c ± 1 each time": 1}),
        centre=page.slider("the truth's centre, c", -3, 3, 0.25, 2),
        width=page.steps("prior sd, s", WIDTHS, 1),
    )
    sample, kept = bench.button("Repeat and sample with PyMC"), bench.Bench()
    page.beside(experiment, sample)
    return experiment, kept, sample


@app.cell
def _(experiment):
    _set = experiment.value
    _schools = {
        "confidence interval": NO_PRIOR,
        "credible interval": SENSORS.exact(prior_cov=[[_set["width"] ** 2]]),
    }
    _axes, _columns = page.axes(2, height=3.4), []
    for _ax, (_name, _solution) in zip(_axes, _schools.items(), strict=True):
        _study = linear_study(
            _solution, {"alpha": _set["centre"]}, scatter=_set["scatter"], n=10_000, seed=1
        )
        bw.plots.ladder(_study, shown=40, ax=_ax)
        _ax.set(ylabel="α − truth" if _set["scatter"] else "α", xlabel="experiment")
        _ax.set_title(_name, y=1)
        for _line, _words in zip(_ax.lines, [f"{_name} covers", "misses", "truth"], strict=True):
            _line.set_label(_words)
        _exact = performance(_solution, _set["centre"], _set["scatter"])
        _shares = page.share(_study.coverage[0], _study.n), f"{_exact.coverage.item():.1%}"
        _errors = _solution.map.sd, _exact.bias, _exact.mse
        _columns.append((*_shares, *(f"{round(own.item(), 3) + 0:.3f}" for own in _errors)))
    _both = [*_axes[0].get_ylim(), *_axes[1].get_ylim()]
    for _ax in _axes:
        page.widen(_ax, y=_both)
    _labels = "covers in 10,000 experiments", "covers exactly", "half-width", "bias", "MSE"
    mo.vstack(
        [
            page.picture(_axes, "Forty confidence intervals and forty credible intervals"),
            page.table(("", *_schools), *zip(_labels, *_columns, strict=True)),
        ]
    )


@app.cell
def _(experiment, kept, sample):
    _draw = bench.marginal(0)

    def _work():
        centre, scatter, width = (experiment.value[name] for name in ("centre", "scatter", "width"))
        data = {name: SENSORS.arguments()[name] for name in ("y", "noise_cov")}
        model = sensors_model(**bench.floats(**data, m=0, s=width))
        exact = SENSORS.exact(prior_cov=[[width**2]])
        study = bw.repeat(
            model,
            "prior" if scatter else {"alpha": [centre]},
            source=sensors_model(**bench.floats(**data, m=centre, s=1)),
            estimator="map",
            intervals="wald",
            n=2000,
            seed=bench.new_seed(),
        )
        expected = performance(exact, centre, scatter).coverage.item()
        shares = page.share(study.coverage[0], study.n), f"{expected:.1%}"
        header = ("", "in PyMC's 2,000 experiments", "exactly")
        coverage = page.table(header, ("the credible interval covers", *shares))
        return [coverage, *bench.checked(model, exact, _draw)]

    kept.show(sample.value, experiment.value, _work)


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The same problem in PyMC

    The ladders came from the formulas. The green button has PyMC simulate 2,000 experiments at the
    ladders' settings and fit each with this model, whose MAP and curvature give the credible
    interval. It also samples the posterior of one pair of readings, $y = (1.2, 0.9)$.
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
    ## Trading bias for variance

    The mean squared error is the squared bias plus the variance. At a fixed truth,

    $$\text{MSE of the MLE} = v, \qquad \text{MSE of the MAP} = (1 - w)^2 \alpha^2 + w^2 v.$$

    The prior is a bet. Near its mean you win, with smaller errors and more coverage than promised.
    Far from it you lose both. Narrowing the prior raises the stakes, as its three widths show.
    """)


@app.cell
def _():
    _truths, _axes = np.linspace(-4, 4, 161), page.axes(2, height=3.2)
    _rules = {"MLE and confidence interval": (NO_PRIOR, bw.plots.FREQUENTIST)}
    for _width in 1, 0.5, 3:
        _solution = SENSORS.exact(prior_cov=[[_width**2]])
        _rules[f"MAP and credible interval, s = {_width}"] = _solution, bw.plots.BAYESIAN
    for _ax, _name, _words in zip(_axes, ["coverage", "mse"], ["coverage", "MSE"], strict=True):
        _curves = {
            label: (getattr(performance(solution, _truths), _name)[:, 0], colour)
            for label, (solution, colour) in _rules.items()
        }
        _level = 0.6827 if _name == "coverage" else None
        bw.plots.sweep(_truths, _curves, level=_level, x_label="true α", y_label=_words, ax=_ax)
    _axes[1].set_ylim(0, 3)
    page.picture(_axes, "Coverage and mean squared error against the truth, for both schools")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## What each school claims

    **The frequentist** promises 68% *for every truth*, averaged over the data that you might have
    got. The promise needs no prior. It is not about the interval in your hand: among the
    experiments that gave readings like yours, the share that cover may be quite different.

    **The Bayesian** promises 68% *for every data set*, averaged over the truths that might have
    made it. The promise is about the interval in your hand, and holds if truths do come from the
    prior. It is not about any one fixed truth.

    Each keeps its own promise, and fails a test that it never set itself.

    ## Exercises

    **1.** With $s = 1$, for which fixed truths does the MAP have the smaller MSE?

    /// details | Answer
    Solve $(1 - w)^2\alpha^2 + w^2 v < v$ to get $\alpha^2 < 2s^2 + v$, so $|\alpha| < 1.66$. Truths
    drawn from the prior land there 90% of the time, and over all of them the MSE is 0.429 against
    the MLE's 0.750.
    ///

    **2.** Draw the truths from $0 \pm 1$. Which is worse, a prior that is about three times too
    narrow or one three times too wide?

    /// details | Answer
    Too narrow, by far. With $s = 0.3$ the credible interval covers 24.8%. With $s = 3$ it covers
    70.0%, and has become nearly the confidence interval. When in doubt, widen the prior.
    ///

    **3.** Truths are drawn from $0 \pm 1$, and you read $\bar y = 3$. How often does the confidence
    interval cover, among the experiments that gave that reading?

    /// details | Answer
    Only 26% of the time. Among those experiments the truth follows the posterior,
    $1.714 \pm 0.655$, and the interval runs from 2.134 to 3.866. A reading so far out is mostly a
    moderate truth plus lucky noise. Readings near 0 cover more than 68%, which restores the
    average.
    ///
    """)


@app.cell
def _():
    page.links("coverage")


if __name__ == "__main__":
    app.run()
