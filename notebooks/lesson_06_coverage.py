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
    experiment
    return (experiment,)


@app.cell
def _(experiment):
    _set = experiment.value
    _schools = {
        "confidence interval": NO_PRIOR,
        "credible interval": SENSORS.exact(prior_cov=[[_set["width"] ** 2]]),
    }
    _axes, _rows = page.axes(2, height=3.8), []
    for _ax, (_name, _solution) in zip(_axes, _schools.items(), strict=True):
        _study = linear_study(
            _solution, {"alpha": _set["centre"]}, scatter=_set["scatter"], n=10_000, seed=1
        )
        bw.plots.ladder(_study, shown=40, ax=_ax)
        _ax.set(
            ylim=(-5.5, 5.5), ylabel="α − truth" if _set["scatter"] else "α", xlabel="experiment"
        )
        _ax.set_title(_name, y=1)
        for _line, _words in zip(_ax.lines, [f"{_name} covers", "misses", "truth"], strict=True):
            _line.set_label(_words)
        _exact = performance(_solution, _set["centre"], _set["scatter"])
        _shares = f"{_study.coverage[0]:.1%}", f"{_exact.coverage.item():.1%}"
        _errors = _solution.map.sd, _exact.bias, _exact.mse
        _rows.append((_name, *_shares, *(f"{round(own.item(), 3) + 0:.3f}" for own in _errors)))
    mo.vstack(
        [
            page.picture(_axes, "Forty confidence intervals and forty credible intervals"),
            page.table(
                ("", "covers in 10,000", "covers exactly", "half-width", "bias", "MSE"), *_rows
            ),
        ]
    )


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## Trading bias for variance

    The mean squared error is the squared bias plus the variance. At a fixed truth,

    $$\text{MSE of the MLE} = v, \qquad \text{MSE of the MAP} = (1 - w)^2 \alpha^2 + w^2 v.$$

    The prior is a bet. Near its mean you win, with smaller errors and more coverage than promised.
    Far from it you lose both. Narrowing the prior raises the stakes.
    """)


@app.cell
def _():
    bet = page.controls(width=page.steps("prior sd, s", WIDTHS, 1))
    bet
    return (bet,)


@app.cell
def _(bet):
    _truths, _axes = np.linspace(-4, 4, 161), page.axes(2)
    _mle = performance(NO_PRIOR, _truths)
    _map = performance(SENSORS.exact(prior_cov=[[bet.value["width"] ** 2]]), _truths)
    for _ax, _name, _words in zip(_axes, ["coverage", "mse"], ["coverage", "MSE"], strict=True):
        _curves = {
            "MLE and confidence interval": (getattr(_mle, _name)[:, 0], bw.plots.FREQUENTIST),
            "MAP and credible interval": (getattr(_map, _name)[:, 0], bw.plots.BAYESIAN),
        }
        _level = 0.6827 if _name == "coverage" else None
        bw.plots.sweep(_truths, _curves, level=_level, x_label="true α", y_label=_words, ax=_ax)
    _axes[1].set_ylim(0, 3)
    page.picture(_axes, "Coverage and mean squared error against the truth, for both schools")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    ## The same problem in PyMC

    The ladders came from the formulas. This button has PyMC simulate 2,000 experiments at the
    ladders' settings and fit each with this model, whose MAP and curvature give the credible
    interval. It also samples the posterior of one pair of readings, $y = (1.2, 0.9)$.
    """)


@app.cell
def _():
    page.source("linear_gaussian")


@app.cell
def _():
    sample, kept = bench.button("Repeat and sample with PyMC"), bench.Bench()
    sample
    return kept, sample


@app.cell
def _(experiment, kept, sample):
    def _draw(solution, draws):
        return bw.plots.marginal(solution, 0, draws, ax=page.axes())

    def _work():
        centre, scatter, width = (experiment.value[name] for name in ("centre", "scatter", "width"))
        data = SENSORS.arguments() | {"prior_cov": [[width**2]]}
        study = bw.repeat(
            SENSORS.model(**data),
            "prior" if scatter else {"alpha": [centre]},
            source=SENSORS.model(prior_mean=[centre]),
            estimator="map",
            intervals="wald",
            n=2000,
            seed=bench.new_seed(),
        )
        exact = performance(SENSORS.exact(**data), centre, scatter).coverage.item()
        found = f"{study.coverage[0]:.1%} ± {study.coverage_error[0]:.1%}"
        header = ("", "in PyMC's 2,000 experiments", "exactly")
        coverage = page.table(header, ("the credible interval covers", found, f"{exact:.1%}"))
        return [coverage, *bench.compared("linear_gaussian", data, _draw)]

    kept.show(sample.value, experiment.value, _work)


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
