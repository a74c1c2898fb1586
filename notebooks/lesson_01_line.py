# mypy: allow-untyped-defs, no-check-untyped-defs

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="A line and its errors")

with app.setup:
    import marimo as mo
    import numpy as np

    import bothways as bw
    from bothways.teaching import bench, linear_study, page, with_error


@app.cell
def _():
    page.opening("line")


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    We have $n = 11$ points $y_i = a + b\,x_i + \text{noise}$, where the noise is Gaussian with a
    known standard deviation (sd) $\sigma$. Least squares picks the intercept $a$ and slope $b$ that
    minimise $\chi^2 = \sum_i (y_i - a - b\,x_i)^2/\sigma^2$. Set both derivatives to zero, and
    write $S_{xx} = \sum_i (x_i - \bar x)^2$:

    $$\hat b = \frac{\sum_i (x_i - \bar x)\,y_i}{S_{xx}}, \qquad \hat a = \bar y - \hat b\,\bar x.$$

    The mean height $\bar y$ and the slope $\hat b$ are independent, with variances $\sigma^2/n$ and
    $\sigma^2/S_{xx}$. The prediction at any $x$ is $\hat y = \bar y + \hat b\,(x - \bar x)$, so

    $$\operatorname{Var}\hat y
    = \frac{\sigma^2}{n} + \frac{\sigma^2 (x - \bar x)^2}{S_{xx}}
    = \operatorname{Var}\hat a + x^2 \operatorname{Var}\hat b + 2x \operatorname{Cov}(\hat a, \hat
    b).$$

    The last term is the one that gets forgotten. The covariance is $-\bar x\,\sigma^2/S_{xx}$: the
    line pivots about the middle of the data, so a slope that is too steep comes with an intercept
    that is too low, and near the data the two errors cancel.

    ## Move the data, and watch the band

    The shaded band is $\hat y$ ± one sd, which holds 68.27% of a Gaussian. The dashed band is what
    you get by forgetting the covariance. To see which is right, we make 2,000 new data sets from
    the fitted line and refit each. Thirty of those fits are drawn in grey, and the histogram has
    all their predictions. (The keys say MLE, for maximum likelihood estimate. Here that is the same
    thing as least squares.)

    The first table sets each school's answer side by side; lessons 2 and 4 explain the Bayesian
    columns. In the second, each ± is the error that comes from making only 2,000 refits.
    """)


@app.cell
def _():
    experiment = page.controls(
        sigma=page.slider("noise σ", 0.05, 1, 0.05, 0.3),
        centre=page.slider("middle of the data", 0, 4, 0.1, 2.5),
        width=page.slider("width of the data", 0.2, 4, 0.1, 1),
        at=page.slider("predict at x", 0, 5, 0.1, 0.5),
    )
    sample, kept = bench.button(), bench.Bench()
    page.beside(experiment, sample)
    return experiment, kept, sample


@app.cell
def _(experiment):
    # The example's own scatter about its line, stretched to the chosen σ and range.
    _example, _set = bw.examples.get("straight-line").exact(), experiment.value
    _scatter = (_example.y - _example.predict(_example.x).value) / _example.sigma
    _x = _set["centre"] + _set["width"] * np.linspace(-0.5, 0.5, 11)
    _y = _example.predict(_x).value + _set["sigma"] * _scatter
    data = bench.floats(x=_x, y=_y, sigma=_set["sigma"])
    exact = bw.analytic.line(**data)
    return data, exact


@app.cell
def _(exact, experiment):
    _at, _truth = experiment.value["at"], dict(zip(exact.mle.names, exact.mle.value, strict=True))
    _refits = linear_study(exact, _truth, combinations={"prediction": [1, _at]}, seed=1)
    _grid = np.linspace(min(0, exact.x[0]), max(5, exact.x[-1]), 80)
    _curves = _refits.estimates[:30, :2] @ [_grid**0, _grid]
    _there = exact.predict([_at])

    _axes = page.axes(2, height=3.6, width_ratios=(3, 2))
    _band = exact.predict(_grid)
    bw.plots.band(
        exact.x, exact.y, _band, sigma=exact.sigma, uncorrelated=True, curves=_curves, ax=_axes[0]
    )
    _axes[0].plot(_at, _there.value, "o", color=bw.plots.FREQUENTIST, mfc="white", zorder=4)
    bw.plots.estimates(_refits, "prediction", ax=_axes[1]).set_xlabel(f"prediction at x = {_at:g}")
    _ignored = f"{_there.sd_uncorrelated[0]:.3f}"
    mo.vstack(
        [
            page.picture(_axes, "The data, the fitted line and its band, and refitted predictions"),
            page.answers(exact),
            page.table(
                ("", "from the formula", "over 2,000 refits"),
                (
                    f"prediction at x = {_at:g}",
                    f"{_there.value[0]:.3f}",
                    with_error(_refits.mean[2], _refits.mean_error[2], digits=2),
                ),
                (
                    "its sd",
                    f"{_there.sd[0]:.3f}",
                    with_error(_refits.spread[2], _refits.spread_error[2], digits=2),
                ),
                ("its sd if the correlation is ignored", _ignored, ""),
            ),
        ]
    )


@app.cell
def _(data, exact, experiment, kept, sample):
    def _draw(solution, draws):
        return bw.plots.both_ways(solution, draws, axes=page.axes(2, height=3))

    _settings = {name: value for name, value in experiment.value.items() if name != "at"}
    kept.show(sample.value, _settings, lambda: bench.checked(line_model(**data), exact, _draw))


@app.cell(hide_code=True)
def _():
    mo.md(r"""
    The band is the error of the *line*. A new measurement would also carry its own noise, and
    scatter by $\sqrt{\operatorname{Var}\hat y + \sigma^2}$. Far from the data the band also takes
    on trust that the truth is still straight, which these points cannot tell you.

    ## The same problem in PyMC

    The green button runs this model: two parameters with flat priors, and a `pm.Normal` for the
    observed values. PyMC knows none of the formulas above. It finds the best fit numerically, and
    draws samples from the *posterior*: the probability of each intercept and slope, given the data.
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
    ## What each school claims

    **The frequentist:** the true line is fixed, and the band moves from one data set to the next.
    At any one $x$, bands made this way hold the true value in 68% of experiments. That says nothing
    of whether this one does, nor that a band holds the whole line at once.

    **The Bayesian:** given these data and a flat prior, the true value at $x$ is in this very band
    with probability 68%. That is a statement of belief, and it rests on the prior as well as on the
    model.

    For a line with Gaussian noise and a flat prior, the two bands are the same to the last digit.

    ## Three mistakes

    - **Drawing ± the variance.** With the starting settings the sd at $x = 2.5$ is 0.090. Leave out
      the square root and the band is ± 0.008, eleven times too narrow.
    - **The sums formula.** Textbooks write $n S_{xx}$ as $n\sum x^2 - (\sum x)^2$. If $x$ is Unix
      time, about $1.7 \times 10^9$ seconds, rounding wipes out the difference and can make it
      negative. Subtract $\bar x$ first.
    - **Testing at one convenient place.** At $x = 5$ the prediction's sd is 0.721, the same as the
      intercept's, because 0 and 5 are equally far from the data. A program that wrongly gives the
      intercept's error everywhere passes that test.

    ## Exercises

    Reload the page to get the starting settings back.

    **1.** Where is the band narrowest, and how wide is it there?

    /// details | Answer
    At the middle of the data, $x = \bar x = 2.5$, where the slope's error has no lever. The sd
    there is that of a mean: $\sigma/\sqrt{n} = 0.3/\sqrt{11} = 0.090$. Ignoring the correlation
    gives 1.015.
    ///

    **2.** You want to halve the slope's error. Is it cheaper to take more points or to spread them
    out?

    /// details | Answer
    The error is $\sigma/\sqrt{S_{xx}}$. Doubling the width takes it from 0.286 to 0.143 with the
    same 11 points. To do as well over the old range you would have to measure every point four
    times.
    ///

    **3.** Find a setting at which the dashed band is right everywhere.

    /// details | Answer
    Put the middle of the data at 0. The covariance is proportional to $\bar x$, so it vanishes.
    This is why people fit $a + b\,(x - \bar x)$: the two errors can then be quoted separately.
    ///
    """)


@app.cell
def _():
    page.links("line")


if __name__ == "__main__":
    app.run()
